// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory, errors and output.
 */

#include <err.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "util.h"

void set_error(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

void *check_allocation(void *memory)
{
	if (!memory)
		errx(EXIT_BAD_INPUT, "out of memory");
	return memory;
}

/* @array points to the array's pointer. It doubles at each power of two. */
void *append(void *array, size_t *count, size_t size)
{
	char *elements;

	memcpy(&elements, array, sizeof(elements));
	if (!(*count & (*count - 1)))
		elements = check_allocation(reallocarray(elements, 2 * *count ?: 1, size));
	memcpy(array, &elements, sizeof(elements));
	return memset(elements + (*count)++ * size, 0, size);
}

static __printf(1, 0) char *format_text(const char *format, va_list args)
{
	char *text;

	return check_allocation(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_text(format, args);
	va_end(args);
	return text;
}

/* Names come from files and from other users. Whatever is not a character becomes '?'. */
static char *make_printable(char *text)
{
	for (char *at = text; *at;) {
		wchar_t wide;
		int size = mbtowc(&wide, at, MB_LEN_MAX);

		if (size > 0 && (iswprint(wide) || wide == '\t'))
			at += size;
		else
			*at++ = '?';
	}
	return text;
}

/* One line. */
void print_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_text(format, args);
	va_end(args);
	puts(make_printable(text));
	free(text);
}

json_t *json_text(const char *text)
{
	json_t *json = text ? json_string(text) : json_null();
	char *copy;

	if (json)
		return json;

	copy = make_printable(xasprintf("%s", text));
	json = json_string(copy);
	free(copy);
	return json;
}

/* This takes the reference. */
void print_json(json_t *json, size_t flags)
{
	json_dumpf(check_allocation(json), stdout, flags);
	putchar('\n');
	json_decref(json);
}
