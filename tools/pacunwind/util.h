/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_UTIL_H
#define PACUNWIND_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define __always_unused	__attribute__((__unused__))
#define __printf(f, a)	__attribute__((__format__(printf, f, a)))

#define EXIT_USAGE	2

/* Why something failed, for a caller that knows which file to blame. */
struct error {
	char text[256];
	bool is_transient;	/* the file is not to blame, and another try may work */
};

__printf(2, 3) void set_error(struct error *error, const char *format, ...);
__printf(2, 3) void set_transient_error(struct error *error, const char *format, ...);
bool is_transient_errno(int number);
void set_errno_error(struct error *error, const char *prefix);

/* Record a cause, and evaluate to -1. */
#define fail(error, ...)		(set_error(error, __VA_ARGS__), -1)
#define fail_for_now(error, ...)	(set_transient_error(error, __VA_ARGS__), -1)
#define fail_errno(error, prefix)	(set_errno_error(error, prefix), -1)

/* These exit if there is no memory. */
void *check_allocation(void *memory);
void *xcalloc(size_t count, size_t size);
void *xgrow(void *array, size_t count, size_t size);
__printf(1, 2) char *xasprintf(const char *format, ...);
char *printable(const char *text);
__printf(1, 2) void warn_printable(const char *format, ...);

bool read_sysctl(const char *name, int *value);

#endif /* PACUNWIND_UTIL_H */
