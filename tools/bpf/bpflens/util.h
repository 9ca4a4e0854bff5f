/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_UTIL_H
#define BPFLENS_UTIL_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define __printf(f, a)	__attribute__((__format__(printf, f, a)))

#define EXIT_FINDINGS	1
#define EXIT_BAD_INPUT	2

/* The address of a new last element of an array that has @count, which goes up. */
#define APPEND(array, count)	({						\
	__auto_type __pointer = &(array);				\
									\
	(typeof(*__pointer))append(__pointer, &(count), sizeof(**__pointer)); \
})

struct bytes {
	u8 *data;
	size_t size;
};

/* Why something failed, for a caller that knows which file to blame. */
struct error {
	char text[256];
};

__printf(2, 3) void set_error(struct error *error, const char *format, ...);

/* Record a cause, and evaluate to -1. */
#define fail(error, ...)	(set_error(error, __VA_ARGS__), -1)

/* These exit if there is no memory. */
void *check_allocation(void *memory);
void *append(void *array, size_t *count, size_t size);
__printf(1, 2) char *xasprintf(const char *format, ...);

__printf(1, 2) void print_text(const char *format, ...);
json_t *json_text(const char *text);
void print_json(json_t *json, size_t flags);

#endif /* BPFLENS_UTIL_H */
