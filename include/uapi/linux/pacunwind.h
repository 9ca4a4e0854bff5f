/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * pacunwind: the table format, and the ioctls of /dev/pacunwind.
 * See Documentation/userspace-api/pacunwind.rst.
 */
#ifndef _UAPI_LINUX_PACUNWIND_H
#define _UAPI_LINUX_PACUNWIND_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PACUNWIND_VERSION		1

#define PACUNWIND_MAX_TABLE_SIZE	(64 << 20)
#define PACUNWIND_MAX_RULES		65536

/* The index has one entry for each bucket of this many bytes of the file. */
#define PACUNWIND_BUCKET_SHIFT		10
#define PACUNWIND_BUCKET_SIZE		(1 << PACUNWIND_BUCKET_SHIFT)

/* What a value is computed from. 0 to 30 are x0 to x30, as in DWARF. */
enum pacunwind_base {
	PACUNWIND_BASE_FP	= 29,
	PACUNWIND_BASE_LR	= 30,
	PACUNWIND_BASE_SP	= 31,
	PACUNWIND_BASE_CFA	= 32,
	PACUNWIND_BASE_LOST	= 33,
};

/**
 * struct pacunwind_value - How to compute one value of the calling frame
 * @offset: Bytes to add to @base.
 * @vg: Multiples of VG, the SVE vector length in 8-byte granules, to add too.
 * @base: An &enum pacunwind_base.
 * @load: 1 if the sum is the address of the value, 0 if it is the value.
 */
struct pacunwind_value {
	__s32	offset;
	__s16	vg;
	__u8	base;
	__u8	load;
};

/**
 * enum pacunwind_kind - What a rule says about its instructions
 * @PACUNWIND_KIND_NONE: Nothing is known of them.
 * @PACUNWIND_KIND_UNSUPPORTED: They have CFI that a rule cannot express.
 * @PACUNWIND_KIND_OUTERMOST: They have no caller.
 * @PACUNWIND_KIND_SIGRETURN: SP points to a signal frame.
 * @PACUNWIND_KIND_CFI: The rule's values come from CFI.
 * @PACUNWIND_KIND_INFERRED: The rule's values were read off the instructions.
 */
enum pacunwind_kind {
	PACUNWIND_KIND_NONE,
	PACUNWIND_KIND_UNSUPPORTED,
	PACUNWIND_KIND_OUTERMOST,
	PACUNWIND_KIND_SIGRETURN,
	PACUNWIND_KIND_CFI,
	PACUNWIND_KIND_INFERRED,
};

/**
 * struct pacunwind_rule - How to get from a frame to its caller
 * @kind: An &enum pacunwind_kind. Unless it is CFI or INFERRED, the other
 *	members are zero.
 * @reserved: Zero.
 * @cfa: The caller's SP. Its base is a register.
 * @ra: The return address. Its base is a register or the CFA.
 * @fp: The caller's x29.
 *
 * A rule does not say whether the return address is signed. Compilers get that
 * wrong, so the kernel strips every one.
 */
struct pacunwind_rule {
	__u8	kind;
	__u8	reserved[3];
	struct pacunwind_value cfa;
	struct pacunwind_value ra;
	struct pacunwind_value fp;
};

/**
 * struct pacunwind_row - Where a rule starts to hold, up to the next row
 * @offset: Bytes from the start of the row's bucket.
 * @rule: The rule's index.
 */
struct pacunwind_row {
	__u16	offset;
	__u16	rule;
};

/**
 * struct pacunwind_header - The start of a table
 * @version: %PACUNWIND_VERSION.
 * @nr_rules: Number of rules.
 * @nr_buckets: Number of buckets.
 * @nr_rows: Number of rows.
 * @start: File offset of the first bucket.
 *
 * Three arrays follow, with no padding::
 *
 *	struct pacunwind_rule	rules[nr_rules];
 *	__u32			index[nr_buckets + 1];
 *	struct pacunwind_row	rows[nr_rows];
 *
 * Bucket N has the rows from index[N] up to index[N + 1], sorted by offset.
 * The first row is at @start.
 */
struct pacunwind_header {
	__u32	version;
	__u32	nr_rules;
	__u32	nr_buckets;
	__u32	nr_rows;
	__aligned_u64 start;
};

/* The table belongs to the system, and outlives the descriptor. */
#define PACUNWIND_PERSIST		(1U << 0)
/* PACUNWIND_IOC_UNLOAD only: every table of the owner. */
#define PACUNWIND_ALL			(1U << 1)

/**
 * struct pacunwind_load - Argument of %PACUNWIND_IOC_LOAD
 * @mapping: An address in the caller's mapping of the file, or of the vDSO.
 * @table: Address of the table.
 * @size: Its size in bytes.
 * @flags: Zero or %PACUNWIND_PERSIST.
 */
struct pacunwind_load {
	__aligned_u64 mapping;
	__aligned_u64 table;
	__u32	size;
	__u32	flags;
};

/**
 * struct pacunwind_unload - Argument of %PACUNWIND_IOC_UNLOAD
 * @mapping: As in &struct pacunwind_load; zero with %PACUNWIND_ALL.
 * @flags: Any of %PACUNWIND_PERSIST and %PACUNWIND_ALL.
 * @reserved: Zero.
 */
struct pacunwind_unload {
	__aligned_u64 mapping;
	__u32	flags;
	__u32	reserved;
};

/**
 * struct pacunwind_hold - Argument of %PACUNWIND_IOC_HOLD
 * @mapping: As in &struct pacunwind_load.
 * @flags: Zero or %PACUNWIND_PERSIST.
 * @reserved: Zero.
 */
struct pacunwind_hold {
	__aligned_u64 mapping;
	__u32	flags;
	__u32	reserved;
};

/**
 * enum pacunwind_stop - Why a walk ended
 * @PACUNWIND_STOP_OUTERMOST: A table said that the frame has no caller.
 * @PACUNWIND_STOP_CHAIN_END: A frame pointer or return address was null.
 * @PACUNWIND_STOP_DEPTH: The consumer had no room for more.
 * @PACUNWIND_STOP_UNREADABLE: The stack could not be read without a fault.
 * @PACUNWIND_STOP_BAD_ADDRESS: A return address cannot be one.
 * @PACUNWIND_STOP_NO_PROGRESS: The caller's frame is not above the callee's.
 * @PACUNWIND_STOP_LOST_REGISTER: The step needs a register that was not saved.
 * @PACUNWIND_STOP_NO_IMAGE: Exit or execve() has taken the task's program away.
 * @PACUNWIND_NR_STOPS: The number of reasons.
 */
enum pacunwind_stop {
	PACUNWIND_STOP_OUTERMOST,
	PACUNWIND_STOP_CHAIN_END,
	PACUNWIND_STOP_DEPTH,
	PACUNWIND_STOP_UNREADABLE,
	PACUNWIND_STOP_BAD_ADDRESS,
	PACUNWIND_STOP_NO_PROGRESS,
	PACUNWIND_STOP_LOST_REGISTER,
	PACUNWIND_STOP_NO_IMAGE,
	PACUNWIND_NR_STOPS
};

/**
 * struct pacunwind_stats - Result of %PACUNWIND_IOC_STATS
 * @tables: Tables in the kernel now.
 * @bytes: Memory that they take.
 * @max_bytes: The cap on @bytes.
 * @exact: Walks that reached an outermost frame with no frame-pointer step.
 * @table_steps: Frames that were found by a rule.
 * @inferred_steps: Those of @table_steps whose rule was inferred.
 * @signal_steps: Those of @table_steps that crossed a signal frame.
 * @fp_steps: Frames that were guessed by the frame pointer.
 * @no_table: Walks whose first guess was in code that has no table.
 * @stripped: Return addresses that carried a PAC.
 * @stops: Walks, by &enum pacunwind_stop. The spare entries are zero.
 *
 * The counts are for the whole system, since the module was loaded.
 */
struct pacunwind_stats {
	__aligned_u64 tables;
	__aligned_u64 bytes;
	__aligned_u64 max_bytes;
	__aligned_u64 exact;
	__aligned_u64 table_steps;
	__aligned_u64 inferred_steps;
	__aligned_u64 signal_steps;
	__aligned_u64 fp_steps;
	__aligned_u64 no_table;
	__aligned_u64 stripped;
	__aligned_u64 stops[16];
};

/**
 * struct pacunwind_trouble - How often something went wrong in a file
 * @count: In how many walks.
 * @offset: The file offset of the rule that was in use the last time.
 */
struct pacunwind_trouble {
	__aligned_u64 count;
	__aligned_u64 offset;
};

/**
 * struct pacunwind_table_info - Argument of %PACUNWIND_IOC_NEXT_TABLE
 * @id: In, zero or the ID of a table. Out, the ID of the next one.
 * @bytes: The memory that it takes.
 * @guess: Walks whose first frame-pointer step was in its file.
 * @stops: Walks that ended there, by &enum pacunwind_stop. Only the reasons that
 *	can be a file's fault are counted.
 * @path: The file's name, or an empty string if that does not fit.
 */
struct pacunwind_table_info {
	__u32	id;
	__u32	bytes;
	struct pacunwind_trouble guess;
	struct pacunwind_trouble stops[16];
	char	path[4096];
};

#define PACUNWIND_IOC_LOAD	_IOW(0xB9, 0x00, struct pacunwind_load)
#define PACUNWIND_IOC_UNLOAD	_IOW(0xB9, 0x01, struct pacunwind_unload)
#define PACUNWIND_IOC_STATS	_IOR(0xB9, 0x02, struct pacunwind_stats)
#define PACUNWIND_IOC_HOLD	_IOW(0xB9, 0x03, struct pacunwind_hold)
#define PACUNWIND_IOC_SWEEP	_IO(0xB9, 0x04)
#define PACUNWIND_IOC_NEXT_TABLE _IOWR(0xB9, 0x05, struct pacunwind_table_info)

#endif /* _UAPI_LINUX_PACUNWIND_H */
