// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each instruction does to the state, other than to choose the next one, and the
 * problems that show as it does.
 */

#include <string.h>

#include "machine.h"

void machine_note(struct machine *m, u32 site, enum problem problem, u32 relocation)
{
	if (problem)
		*APPEND(m->paths.sightings, m->paths.nr_sightings) =
			(struct sighting){ site, problem, relocation, m->node };
}

/* The program has done with getting a bitfield out, so it is plain which bits it took. */
void machine_use(struct machine *m, struct value *value)
{
	const struct bitfield_load *load;

	if (value->kind != BITS)
		return;

	load = &m->loads[value->id];
	machine_note(m, load->site,
		     misread_of_bits(&m->job->resolutions[load->relocation], load->offset,
				     load->size, value->number, m->object->is_big_endian),
		     load->relocation);
	*value = (struct value){};
}

/* The source of an ALU or a jump instruction, with any relocation applied. */
struct value machine_operand(struct machine *m, const struct site *site)
{
	struct value value = number(site->insn.imm);

	if (BPF_SRC(site->insn.code) == BPF_X)
		return top_frame(&m->state)->regs[site->insn.src_reg];
	if (site->relocation != NONE) {
		value.number = (s32)m->job->resolutions[site->relocation].value;
		value.id = site->relocation;
	}
	return value;
}

static const struct resolution *resolution_of(const struct machine *m, const struct value *value,
					      enum bpf_core_relo_kind kind)
{
	const struct resolution *r = value->kind == NUMBER && value->id != NONE ?
				     &m->job->resolutions[value->id] : NULL;

	return r && r->kind == kind ? r : NULL;
}

/* An offset that is added to a pointer makes it a field's, whatever it was before. */
static bool points_to_field(const struct machine *m, const struct value *offset,
			    const struct value *base)
{
	return resolution_of(m, offset, BPF_CORE_FIELD_BYTE_OFFSET) && base->kind != CONTEXT &&
	       base->kind != STACK && base->kind != CONSTANTS;
}

static void execute_alu(struct machine *m, const struct site *site)
{
	struct value *dst = &top_frame(&m->state)->regs[site->insn.dst_reg];
	struct value src = machine_operand(m, site);
	bool adds = (site->insn.code & ~BPF_X) == (BPF_ALU64 | BPF_ADD);

	if (dst->kind == BITS && src.kind == NUMBER && follow_bits(&site->insn, dst, src.number))
		return;
	if (BPF_OP(site->insn.code) != BPF_MOV) {
		machine_use(m, dst);
		machine_use(m, &src);
	}

	if (adds && points_to_field(m, &src, dst))
		*dst = (struct value){ .kind = FIELD_ADDRESS, .id = src.id };
	else if (adds && points_to_field(m, dst, &src))
		*dst = (struct value){ .kind = FIELD_ADDRESS, .id = dst->id };
	else
		*dst = compute(&site->insn, *dst, src);
}

static const struct setting *setting_at(const struct constants *constants, u64 offset)
{
	for (size_t i = 0; i < constants->nr_settings; i++) {
		if (offset - constants->settings[i].offset < constants->settings[i].size)
			return &constants->settings[i];
	}
	return NULL;
}

const char *machine_setting_name(const struct machine *m, const struct value *value)
{
	const struct site *site = &m->object->sites[value->id];

	if (site->reference != REFERS_TO_CONSTANTS)
		return site->symbol;
	return setting_at(&m->object->constants[site->index], value->number)->name;
}

static struct value value_of_setting(const struct machine *m, struct value setting)
{
	const char *name = machine_setting_name(m, &setting);

	for (size_t i = m->job->nr_choices; i--;) {
		if (!strcmp(m->job->choices[i].name, name))
			return number(m->job->choices[i].value);
	}
	return setting;
}

static struct value read_constant(const struct machine *m, struct value at, u32 size)
{
	const struct site *site = &m->object->sites[at.id];
	const struct constants *constants;
	u64 offset = site->offset + at.number, n = 0;
	struct value setting = { .kind = SETTING, .id = at.id, .number = offset };

	if (site->reference == REFERS_TO_KCONFIG)
		return value_of_setting(m, setting);

	constants = &m->object->constants[site->index];
	if (setting_at(constants, offset))
		return value_of_setting(m, setting);
	if (offset > constants->bytes.size || size > constants->bytes.size - offset)
		return (struct value){};

	for (u32 i = 0; i < size; i++)
		n = n << 8 | constants->bytes.data[offset +
						   (m->object->is_big_endian ? i : size - 1 - i)];
	return number(n);
}

static void execute_wide(struct machine *m, const struct site *site)
{
	struct value *dst = &top_frame(&m->state)->regs[site->insn.dst_reg];
	u32 index = site - m->object->sites;

	switch (site->reference) {
	case REFERS_TO_NOTHING:
		*dst = number(site->relocation == NONE ?
			      (u32)site->insn.imm | (u64)site[1].insn.imm << 32 :
			      m->job->resolutions[site->relocation].value);
		break;
	case REFERS_TO_CODE:
		*dst = (struct value){ .kind = CODE, .id = site->index };
		break;
	case REFERS_TO_CONSTANTS:
	case REFERS_TO_KCONFIG:
		*dst = (struct value){ .kind = CONSTANTS, .id = index };
		break;
	case REFERS_TO_KSYM:
		/* It may be weak, and the program may ask whether it is there. */
		*dst = value_of_setting(m, (struct value){ .kind = SETTING, .id = index });
		break;
	default:
		*dst = (struct value){};
	}
}

/* A section's name is an optional '?', the type of program, and then options or a target. */
static bool is_of_type(const char *section, const char *type)
{
	size_t length = strlen(type);

	section += *section == '?';
	return !strncmp(section, type, length) && strchr("./", section[length]);
}

/*
 * The program types whose context accesses the kernel does not rewrite. This does not ask
 * libbpf, since the answer would then depend on the version that is installed.
 */
static bool has_plain_context(const char *section)
{
	static const char *const types[] = {
		"kprobe", "kretprobe", "ksyscall", "kretsyscall", "uprobe", "uretprobe", "usdt",
		"tracepoint", "tp", "raw_tracepoint", "raw_tp", "tp_btf",
		"fentry", "fexit", "fmod_ret", "fsession", "iter", "lsm", "lsm_cgroup",
		"struct_ops", "netfilter", "cgroup/dev", "lirc_mode2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (is_of_type(section, types[i]))
			return true;
	}
	return false;
}

static enum problem context_problem(const struct machine *m, const struct value *context)
{
	bool is_relaxed = m->job->relaxes_context;

	if (is_relaxed && is_of_type(m->section, "syscall"))
		return NO_PROBLEM;
	if (context->id)
		return CONTEXT_INDEXED;
	if (is_relaxed && (s64)context->number > 0 && has_plain_context(m->section))
		return NO_PROBLEM;
	return context->number ? CONTEXT_MOVED : NO_PROBLEM;
}

/* The address that a load or a store names. */
static struct value address_of(struct machine *m, const struct site *site, u8 reg)
{
	struct value at = top_frame(&m->state)->regs[reg];
	bool is_relocated = site->relocation != NONE;

	if (at.kind == CONTEXT)
		machine_note(m, m->state.site, context_problem(m, &at), NONE);
	if (is_relocated && at.kind != STACK && at.kind != CONSTANTS)
		return (struct value){ .kind = FIELD_ADDRESS, .id = site->relocation };

	at.number += is_relocated ? m->job->resolutions[site->relocation].value :
				    (u64)site->insn.off;
	return at;
}

static struct value read_bits(struct machine *m, const struct value *at, u32 size)
{
	const struct bitfield_load load = { m->state.site, at->id, at->number, size };
	size_t i = 0;

	while (i < m->nr_loads && (m->loads[i].site != load.site || m->loads[i].size != size ||
				   m->loads[i].relocation != load.relocation ||
				   m->loads[i].offset != load.offset))
		i++;
	if (i == m->nr_loads)
		*APPEND(m->loads, m->nr_loads) = load;
	return (struct value){ .kind = BITS, .id = i, .number = UINT64_MAX >> (64 - 8 * size) };
}

/* Check an access of a size that was compiled in. Returns what a load would give. */
static struct value access_field(struct machine *m, const struct value *at, u32 size)
{
	const struct resolution *all = m->job->resolutions, *r = &all[at->id];
	u32 sized = m->state.sized_field;

	/* A program that has chosen this access by the field's size knows what it is doing. */
	if (!r->target.exists || (sized != NONE && !strcmp(all[sized].subject, r->subject)))
		return (struct value){};

	if (r->local.is_bitfield)
		return size && size <= sizeof(u64) ? read_bits(m, at, size) : (struct value){};
	if (!at->number)
		machine_note(m, m->state.site, misread_of_bytes(r, size, m->object->is_big_endian),
			     at->id);
	return (struct value){};
}

static u32 size_of_access(const struct machine *m, const struct site *site)
{
	return (site->relocation == NONE ? 0 : m->job->resolutions[site->relocation].access_size) ?:
	       access_size(&site->insn);
}

/* Returns the slot that holds @at, or NONE. */
static u32 slot_of(const struct machine *m, const struct value *at)
{
	u64 depth = -at->number - 1;

	return at->id < m->state.nr_frames && depth < 8 * STACK_SLOTS ? depth / 8 : NONE;
}

/* A bit for each byte of its slot that an access touches. */
static u8 bytes_of(const struct value *at, u32 size)
{
	return ((1 << size) - 1) << at->number % 8;
}

static struct value read_stack(const struct machine *m, const struct value *at, u32 size)
{
	u32 slot = slot_of(m, at);
	const struct frame *frame;

	if (slot == NONE)
		return (struct value){};

	frame = &m->state.frames[at->id];
	if (!(at->number % 8) && size <= frame->slot_sizes[slot])
		return frame->slots[slot];
	return bytes_of(at, size) & ~frame->slot_zeros[slot] ? (struct value){} : number(0);
}

static void execute_load(struct machine *m, const struct site *site)
{
	struct value at = address_of(m, site, site->insn.src_reg), value = {};
	u32 size = size_of_access(m, site);

	if (at.kind == FIELD_ADDRESS)
		value = access_field(m, &at, size);
	else if (at.kind == CONSTANTS)
		value = read_constant(m, at, size);
	else if (at.kind == STACK)
		value = read_stack(m, &at, size);

	top_frame(&m->state)->regs[site->insn.dst_reg] =
		narrowed(value, size, BPF_MODE(site->insn.code) == BPF_MEMSX);
}

static void write_stack(struct machine *m, const struct value *at, struct value new, u32 size)
{
	u32 slot = slot_of(m, at);
	struct frame *frame;

	if (slot == NONE)
		return;

	frame = &m->state.frames[at->id];
	if (new.kind == NUMBER && !new.number)
		frame->slot_zeros[slot] |= bytes_of(at, size);
	else
		frame->slot_zeros[slot] &= ~bytes_of(at, size);

	if (at->number % 8 || !new.kind)
		new = (struct value){};
	frame->slots[slot] = narrowed(new, size, false);
	frame->slot_sizes[slot] = new.kind ? size : 0;
}

static void execute_store(struct machine *m, const struct site *site)
{
	const struct bpf_insn *insn = &site->insn;
	struct value *regs = top_frame(&m->state)->regs, at = address_of(m, site, insn->dst_reg);
	struct value value = BPF_CLASS(insn->code) == BPF_ST ? number(insn->imm) :
							       regs[insn->src_reg];
	u32 size = size_of_access(m, site);

	machine_use(m, &value);
	if (BPF_MODE(insn->code) == BPF_ATOMIC) {
		value = (struct value){};
		if (insn->imm & BPF_FETCH)
			regs[insn->imm == BPF_CMPXCHG ? BPF_REG_0 : insn->src_reg] = value;
	}

	if (at.kind == FIELD_ADDRESS)
		access_field(m, &at, size);
	else if (at.kind == STACK)
		write_stack(m, &at, value, size);
}

static void clobber_scratch(struct frame *frame)
{
	memset(frame->regs, 0, BPF_REG_6 * sizeof(*frame->regs));
}

/* Any but a jump, a call or an exit. */
void machine_execute(struct machine *m, const struct site *site)
{
	switch (BPF_CLASS(site->insn.code)) {
	case BPF_LD:
		if (is_wide(&site->insn))
			execute_wide(m, site);
		else
			clobber_scratch(top_frame(&m->state));
		break;
	case BPF_LDX:
		execute_load(m, site);
		break;
	case BPF_ST:
	case BPF_STX:
		execute_store(m, site);
		break;
	default:
		execute_alu(m, site);
	}
}

static bool is_probe(const struct site *site)
{
	s32 helper = site->insn.src_reg ? 0 : site->insn.imm;

	return helper == BPF_FUNC_probe_read || helper == BPF_FUNC_probe_read_kernel ||
	       helper == BPF_FUNC_probe_read_user;
}

/* The rest have no arguments, or start with a number. No more helpers are to be added. */
static bool starts_with_pointer(const struct site *site)
{
	switch (site->insn.src_reg ? BPF_FUNC_unspec : site->insn.imm) {
	case BPF_FUNC_unspec:
	case BPF_FUNC_get_current_ancestor_cgroup_id:
	case BPF_FUNC_get_current_cgroup_id:
	case BPF_FUNC_get_current_pid_tgid:
	case BPF_FUNC_get_current_task:
	case BPF_FUNC_get_current_task_btf:
	case BPF_FUNC_get_current_uid_gid:
	case BPF_FUNC_get_ns_current_pid_tgid:
	case BPF_FUNC_get_numa_node_id:
	case BPF_FUNC_get_prandom_u32:
	case BPF_FUNC_get_retval:
	case BPF_FUNC_get_smp_processor_id:
	case BPF_FUNC_jiffies64:
	case BPF_FUNC_ktime_get_boot_ns:
	case BPF_FUNC_ktime_get_coarse_ns:
	case BPF_FUNC_ktime_get_ns:
	case BPF_FUNC_ktime_get_tai_ns:
	case BPF_FUNC_loop:
	case BPF_FUNC_probe_write_user:
	case BPF_FUNC_redirect:
	case BPF_FUNC_redirect_neigh:
	case BPF_FUNC_redirect_peer:
	case BPF_FUNC_send_signal:
	case BPF_FUNC_send_signal_thread:
	case BPF_FUNC_set_retval:
	case BPF_FUNC_sys_bpf:
	case BPF_FUNC_sys_close:
		return false;
	default:
		return true;
	}
}

static void forget_stack(struct machine *m, struct value at, u64 size)
{
	for (u64 left = MIN(size, 8 * STACK_SLOTS), step; left; left -= step, at.number += step) {
		step = MIN(left, 8 - at.number % 8);
		write_stack(m, &at, (struct value){}, step);
	}
}

static bool is_extracted(const struct machine *m, const struct value *bits)
{
	return (u64)__builtin_popcountll(bits->number) <=
	       m->job->resolutions[m->loads[bits->id].relocation].local.bits;
}

/* A helper, a kfunc or a global function. What it is given on the stack may change. */
void machine_call_helper(struct machine *m, const struct site *site)
{
	struct frame *frame = top_frame(&m->state);
	struct value *args = &frame->regs[BPF_REG_1], read = {};

	if (args[0].kind == CONTEXT && starts_with_pointer(site))
		machine_note(m, m->state.site, context_problem(m, &args[0]), NONE);
	if (is_probe(site) && args[2].kind == FIELD_ADDRESS && args[1].kind == NUMBER &&
	    args[1].id == NONE)
		read = access_field(m, &args[2], args[1].number);

	/* A register that is not an argument may hold a bitfield that is half extracted. */
	for (int i = 0; i < (is_probe(site) ? 1 : 5); i++) {
		bool has_size = i < 4 && args[i + 1].kind == NUMBER && args[i + 1].number;

		if (args[i].kind == STACK)
			forget_stack(m, args[i], has_size ? args[i + 1].number : sizeof(u64));
		else if (args[i].kind == BITS && is_extracted(m, &args[i]))
			machine_use(m, &args[i]);
	}

	if (read.kind && args[0].kind == STACK)
		write_stack(m, &args[0], read, args[1].number);
	else
		machine_use(m, &read);
	clobber_scratch(frame);
}
