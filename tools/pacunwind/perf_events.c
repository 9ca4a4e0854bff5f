// SPDX-License-Identifier: GPL-2.0-only
/*
 * Adding a call-graph term to each event in a list. The syntax is that of
 * tools/perf/util/parse-events.l and .y. What is wrong is left for perf to refuse.
 */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "perf_events.h"

#define LETTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SPACES		" \t\n"

struct rewriter {
	FILE *out;
	unsigned long depth;	/* or zero */
	unsigned long max_depth;
	unsigned long deepest;	/* of the events' own max-stack terms */
};

/* The slash that opens an event's terms, or what ends an event that has none. */
static const char *find_terms(const char *event)
{
	const char *end = event + strcspn(event, ",{}/");

	/* The slash in mem:ADDRESS/LENGTH opens no terms. */
	if (!strncmp(event, "mem:", 4) && *end == '/' && isdigit((unsigned char)end[1]))
		end += 1 + strcspn(end + 1, ",{}/");
	return end;
}

static size_t event_length(const char *list)
{
	const char *end = find_terms(list);

	if (*end == '/') {
		end = strchrnul(end + 1, '/');
		end += strcspn(end, ",{}");
	}
	return end - list;
}

/* The value of the term @name in @terms, which end at a slash, or NULL. */
static const char *find_term(const char *terms, const char *name)
{
	bool is_quoted = false;

	for (const char *next = terms; *next != '/'; next++) {
		const char *term = next + strspn(next, SPACES);

		is_quoted ^= *next == '\'';
		if (is_quoted || (next != terms && next[-1] != ',') ||
		    strncmp(term, name, strlen(name)))
			continue;

		term += strlen(name);
		term += strspn(term, SPACES);
		if (*term == '=')
			return term + 1;
	}
	return NULL;
}

/*
 * Whether the end of "NAME:WORD" is modifiers, and not the name of a tracepoint.
 * perf decides by the letters alone, and gains new ones, so it is asked. That takes
 * time, which the commonest modifiers are spared.
 */
static bool is_modifiers(const char *word)
{
	struct error error;
	int status = -1;
	char *event;

	if (word[strspn(word, LETTERS)])
		return false;
	if (strlen(word) < 2 && strchr("ukpP", *word))
		return true;

	event = xasprintf("cpu-clock:%s", word);
	free(child_capture((const char *[]){ "perf", "record", "--dry-run", "-e", event, NULL },
			   &status, &error));
	free(event);
	return !status;
}

static void print_terms(struct rewriter *r, bool with_depth)
{
	fputs("call-graph=fp", r->out);
	if (with_depth && r->depth)
		fprintf(r->out, ",max-stack=%lu", r->depth);
}

/* An event's own terms win, as they do over perf's --call-graph. */
static void print_event_with_terms(struct rewriter *r, const char *event, const char *terms)
{
	const char *end = strchr(terms, '/'), *own_depth;

	if (!end) {
		fputs(event, r->out);
		return;
	}

	own_depth = find_term(terms, "max-stack");
	if (own_depth) {
		char *rest;
		unsigned long depth = strtoul(own_depth, &rest, 0);

		r->deepest = MAX(r->deepest, depth);

		/* The kernel would refuse the event. */
		if (depth > r->max_depth) {
			fprintf(r->out, "%.*s%lu", (int)(own_depth - event), event, r->max_depth);
			event = rest;
		}
	}

	fwrite(event, 1, end - event, r->out);
	if (!find_term(terms, "call-graph")) {
		if (terms + strspn(terms, SPACES) != end)
			fputc(',', r->out);
		print_terms(r, !own_depth);
	}
	fputs(end, r->out);
}

static void print_event(struct rewriter *r, char *event)
{
	const char *slash = find_terms(event), *modifiers = "";
	char *colon = strrchr(event, ':'), *end = event + strlen(event);

	if (*slash) {
		print_event_with_terms(r, event, slash + 1);
		return;
	}

	while (end > event && strchr(SPACES, end[-1]))
		*--end = '\0';
	if (colon && is_modifiers(colon + 1 + strspn(colon + 1, SPACES))) {
		*colon = '\0';
		modifiers = colon + 1;
	}

	fprintf(r->out, "%s/", event);
	print_terms(r, true);
	fprintf(r->out, "/%s", modifiers);
}

/*
 * "{cycles:u,pmu/x=1/}:S" becomes "{cycles/TERMS/u,pmu/x=1,TERMS/}:S". A @depth of zero
 * sets no limit. A depth that an event asks for by itself is cut to @max_depth, and
 * @deepest is raised to it.
 */
char *perf_events_add_call_graph(const char *list, unsigned long depth, unsigned long max_depth,
				 unsigned long *deepest)
{
	struct rewriter r = { .depth = depth, .max_depth = max_depth, .deepest = *deepest };
	char *result;
	size_t size;

	r.out = check_allocation(open_memstream(&result, &size));
	while (*(list += strspn(list, SPACES))) {
		size_t length = event_length(list);

		/* A group's name comes before its brace, and its modifiers after. */
		if (length && list[length] != '{') {
			char *event = xasprintf("%.*s", (int)length, list);

			print_event(&r, event);
			free(event);
		} else {
			length = *list == '}' ? strcspn(list, ",") : length + 1;
			fwrite(list, 1, length, r.out);
		}
		list += length;
	}

	*deepest = r.deepest;
	return check_allocation(fclose(r.out) ? NULL : result);
}
