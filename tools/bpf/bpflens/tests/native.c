// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads bitfields with libbpf's two macros, but natively, and with the values that the
 * standard input gives in place of relocations. It fails if C itself reads another value.
 * It is compiled with a header that has struct bpflens_bitfields and its list of fields.
 */

#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <stdio.h>
#include <string.h>

/* In the order of enum bpf_field_info_kind. */
static unsigned int info[6];

#define __builtin_preserve_field_info(field, kind)	info[kind]
#define bpf_probe_read_kernel(to, size, from)		memcpy(to, from, size)

#define INITIALIZE(name, field, value)	.field = (value),

struct bpflens_bitfields sample = { BPFLENS_FOR_EACH_BITFIELD(INITIALIZE) };

static void read_info(void)
{
	for (int i = 0; i < 6; i++)
		scanf("%u", &info[i]);
}

static int compare(const char *name, long long native, long long probed, long long direct)
{
	printf("%s %lld %lld %lld\n", name, native, probed, direct);
	return probed != native || direct != native;
}

#define COMPARE(name, field, value)						\
	status |= (read_info(),							\
		   compare(#name, sample.field,					\
			   BPF_CORE_READ_BITFIELD_PROBED(&sample, field),	\
			   BPF_CORE_READ_BITFIELD(&sample, field))),

int main(void)
{
	int status = 0;

	return BPFLENS_FOR_EACH_BITFIELD(COMPARE) status;
}
