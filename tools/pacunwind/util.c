// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <errno.h>
#include <locale.h>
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
	error->is_transient = false;
}

void set_transient_error(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	error->is_transient = true;
}

/* Whether it tells of a shortage, or of trouble with a disk or a file server. */
bool is_transient_errno(int number)
{
	switch (number) {
	case EAGAIN:
	case ECONNABORTED:
	case EINTR:
	case EIO:
	case EMFILE:
	case ENFILE:
	case ENOBUFS:
	case ENOMEM:
	case ENOTCONN:
	case ESTALE:
	case ETIMEDOUT:
		return true;
	default:
		return false;
	}
}

void set_errno_error(struct error *error, const char *prefix)
{
	int number = errno;

	set_error(error, "%s%s", prefix, strerror(number));
	error->is_transient = is_transient_errno(number);
}

void *check_allocation(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return check_allocation(calloc(count ?: 1, size));
}

/*
 * Make room for one more element in an array that has @count, and that only
 * this function has allocated. The capacity doubles, so it need not be stored.
 */
void *xgrow(void *array, size_t count, size_t size)
{
	if (!powerof2(count))
		return array;
	return check_allocation(reallocarray(array, count ? 2 * count : 1, size));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return check_allocation(text);
}

/*
 * A copy of someone else's text that is valid UTF-8 and cannot drive a terminal.
 * As ls does, it shows any other byte as a question mark.
 */
char *printable(const char *text)
{
	char *copy = xasprintf("%s", text), *end = copy + strlen(copy);

	setlocale(LC_CTYPE, "C.UTF-8");
	for (char *next = copy; next < end;) {
		wchar_t character;
		ssize_t length = mbrtowc(&character, next, end - next, &(mbstate_t){});

		if (length > 0 && iswprint(character))
			next += length;
		else
			*next++ = '?';
	}
	return copy;
}

/* As warnx(), for a message that holds someone else's text. */
void warn_printable(const char *format, ...)
{
	char *line, *safe;
	va_list args;

	va_start(args, format);
	if (vasprintf(&line, format, args) < 0)
		line = NULL;
	va_end(args);

	safe = printable(check_allocation(line));
	warnx("%s", safe);
	free(safe);
	free(line);
}

/* The number in kernel.@name. Returns whether there is one. */
bool read_sysctl(const char *name, int *value)
{
	char *path = xasprintf("/proc/sys/kernel/%s", name);
	FILE *file = fopen(path, "re");
	char text[32];
	bool found = file && fgets(text, sizeof(text), file);

	*value = found ? atoi(text) : 0;
	if (file)
		fclose(file);
	free(path);
	return found;
}
