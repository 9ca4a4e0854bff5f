// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rewriting the options of `perf record` so that it keeps the kernel's stacks.
 *
 * With -g, perf on arm64 also samples LR, and later inserts it as a caller on
 * the theory that the kernel missed one. A stale or signed LR then becomes a
 * false frame. Asked for call graphs event by event, it does not. So -g is taken
 * out, and every event gets a call-graph term.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "perf_args.h"

/* Short options that take a value, and those that take one only if it is attached. */
#define SHORT_WITH_VALUE	"CDFGcejkmoprtu"
#define SHORT_MAYBE_VALUE	"ISz"

#define EVENT_MODIFIERS		"ukhpPGHSDIWebR"

/* --call-graph has no short form. It gets a letter that cannot be typed. */
#define CALL_GRAPH		'\1'

/* The long options that matter here. */
static const struct {
	const char *name;
	char letter;
} long_options[] = {
	{ "all-cpus", 'a' }, { "call-graph", CALL_GRAPH }, { "cgroup", 'G' },
	{ "count", 'c' }, { "cpu", 'C' }, { "event", 'e' }, { "freq", 'F' },
	{ "output", 'o' }, { "pid", 'p' }, { "quiet", 'q' }, { "tid", 't' },
	{ "uid", 'u' },
};

struct parser {
	struct perf_args *args;
	char **next;
	size_t *events;		/* where in args->argv the event lists are */
	size_t nr_events;
	unsigned int max_stack;
	bool wants_all_cpus;
};

static void push(struct perf_args *args, const char *arg)
{
	args->argv = xgrow(args->argv, args->argc, sizeof(*args->argv));
	args->argv[args->argc++] = arg;
}

static bool takes_value(char letter)
{
	return letter == CALL_GRAPH || (letter && strchr(SHORT_WITH_VALUE, letter));
}

/* The length of the first event in a list, less the marks of any group. */
static size_t event_length(const char *list)
{
	/* The slash in mem:ADDRESS/LENGTH opens no terms. */
	bool is_breakpoint = !strncmp(list, "mem:", 4), in_terms = false;
	size_t i;

	for (i = 0; list[i] && (in_terms || !strchr(",{}", list[i])); i++) {
		if (list[i] == '/' && !(is_breakpoint && list[i + 1] >= '0' && list[i + 1] <= '9'))
			in_terms = !in_terms;
	}
	return i;
}

static void print_event(FILE *out, const char *event, const char *terms)
{
	const char *slash = strrchr(event, '/'), *colon = strrchr(event, ':');
	const char *own = strstr(event, "call-graph=");

	if (own) {
		fputs(event, out);
	} else if (slash && !(slash[1] >= '0' && slash[1] <= '9')) {
		fprintf(out, "%.*s%s%s%s", (int)(slash - event), event,
			slash > event && slash[-1] == '/' ? "" : ",", terms, slash);
	} else if (colon && !colon[1 + strspn(colon + 1, EVENT_MODIFIERS)]) {
		fprintf(out, "%.*s/%s/%s", (int)(colon - event), event, terms, colon + 1);
	} else {
		fprintf(out, "%s/%s/", event, terms);
	}
}

/* "{cycles:u,pmu/x=1/}:S" becomes "{cycles/TERMS/u,pmu/x=1,TERMS/}:S". */
static char *add_terms(const char *list, const char *terms)
{
	char *result;
	size_t size;
	FILE *out = open_memstream(&result, &size);

	if (!out)
		err(EXIT_FAILURE, NULL);

	while (*list) {
		size_t length = event_length(list);

		/* A group's name comes before its brace, and its modifiers after. */
		if (length && list[length] != '{') {
			char *event = xasprintf("%.*s", (int)length, list);

			print_event(out, event, terms);
			free(event);
		} else {
			length = *list == '}' ? strcspn(list, ",") : length + 1;
			fwrite(list, 1, length, out);
		}
		list += length;
	}
	fclose(out);
	return result;
}

static void take_call_graph(struct parser *p, const char *mode)
{
	if (strcmp(mode, "fp") && sscanf(mode, "fp,%u", &p->max_stack) != 1)
		warnx("ignoring --call-graph %s: the kernel walks the stacks", mode);
}

/* Act on one option, of which @value may be the attached value. */
static int take_option(struct parser *p, char letter, const char *value, struct error *error)
{
	struct perf_args *args = p->args;

	if (takes_value(letter) && !value) {
		value = *p->next;
		if (!value)
			return fail(error, "%s needs a value", p->next[-1]);
		p->next++;
	}

	switch (letter) {
	case 'g':
		return 0;
	case CALL_GRAPH:
		take_call_graph(p, value);
		return 0;
	case 'e':
		p->events = xgrow(p->events, p->nr_events, sizeof(*p->events));
		p->events[p->nr_events++] = args->argc + 1;
		break;
	case 'p':
	case 't':
		args->pids = value;
		break;
	case 'a':
	case 'C':
	case 'G':
	case 'u':
		p->wants_all_cpus = true;
		break;
	case 'q':
		args->is_quiet = true;
		break;
	}

	push(args, xasprintf("-%c%s", letter, takes_value(letter) || !value ? "" : value));
	if (takes_value(letter))
		push(args, value);
	return 0;
}

static int take_short_options(struct parser *p, const char *letters, struct error *error)
{
	for (; *letters; letters++) {
		if (strchr(SHORT_WITH_VALUE SHORT_MAYBE_VALUE, *letters))
			return take_option(p, *letters, letters[1] ? letters + 1 : NULL, error);
		take_option(p, *letters, NULL, error);
	}
	return 0;
}

static bool has_separator(char **argv)
{
	while (*argv && strcmp(*argv, "--"))
		argv++;
	return *argv;
}

static int take_long_option(struct parser *p, const char *arg, struct error *error)
{
	const char *name = arg + 2, *equals = strchrnul(name, '=');
	size_t length = equals - name;

	for (size_t i = 0; i < ARRAY_SIZE(long_options); i++) {
		if (!strncmp(name, long_options[i].name, length) && !long_options[i].name[length])
			return take_option(p, long_options[i].letter, *equals ? equals + 1 : NULL,
					   error);
	}

	push(p->args, arg);
	if (*equals || !*p->next || **p->next == '-')
		return 0;

	/* Only perf knows whether this option takes a value. */
	if (!has_separator(p->next))
		return fail(error, "is \"%s\" the value of %s, or the command? %s", *p->next, arg,
			    "Put \"--\" before the command, or \"=\" before the value");
	push(p->args, *p->next++);
	return 0;
}

static void ask_for_call_graphs(struct parser *p)
{
	const char **argv = p->args->argv;
	char terms[64] = "call-graph=fp";

	if (p->max_stack)
		snprintf(terms, sizeof(terms), "call-graph=fp,max-stack=%u", p->max_stack);

	for (size_t i = 0; i < p->nr_events; i++)
		argv[p->events[i]] = add_terms(argv[p->events[i]], terms);
}

/* @argv is what follows "record". The result lasts as long as the process. */
int perf_args_rewrite(struct perf_args *args, char **argv, struct error *error)
{
	struct parser p = { .args = args, .next = argv };
	int ret = 0;

	*args = (struct perf_args){};
	push(args, "perf");
	push(args, "record");

	while (!ret && *p.next && **p.next == '-') {
		const char *arg = *p.next++;

		if (!strcmp(arg, "--"))
			break;
		ret = arg[1] == '-' ? take_long_option(&p, arg, error) :
				      take_short_options(&p, arg + 1, error);
	}

	/* perf's own default. It falls back to cpu-clock if there is no PMU. */
	if (!p.nr_events)
		take_option(&p, 'e', "cycles:P", error);
	ask_for_call_graphs(&p);
	free(p.events);

	args->command = *p.next ? p.next : NULL;
	args->is_system_wide = p.wants_all_cpus || (!args->command && !args->pids);
	if (args->command)
		push(args, "--");
	do
		push(args, *p.next);
	while (*p.next++);
	return ret;
}
