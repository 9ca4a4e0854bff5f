// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rewriting the options of `perf record` so that it keeps the kernel's stacks.
 *
 * With -g, perf on arm64 also samples LR, and later inserts it as a caller on
 * the theory that the kernel missed one. A stale or signed LR then becomes a
 * false frame. Asked for call graphs event by event, it does not. So -g is taken
 * out, and every event gets a call-graph term. The other options are passed on
 * as they were typed, and ours go before them all.
 */

#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "perf_args.h"
#include "perf_events.h"

/* perf's own default. It falls back to cpu-clock if there is no PMU. */
#define DEFAULT_EVENT	"cycles:P"

/* A word for perf. If it has a list of events, that goes at the end of @text. */
struct word {
	const char *text;
	const char *events;
};

struct parser {
	const struct perf_options *options;
	char **next;
	struct word *words;
	size_t nr_words;

	/* What the options have said so far. */
	const char *pid, *tid, *cpu, *uid, *cgroup;
	const char *ignored_mode;
	unsigned long depth;
	bool all_cpus, quiet, has_events, has_pfm_events;
};

static void add_word(struct parser *p, const char *text, const char *events)
{
	p->words = xgrow(p->words, p->nr_words, sizeof(*p->words));
	p->words[p->nr_words++] = (struct word){ text, events };
}

static bool is_named(const struct perf_option *option, const char *name)
{
	return !strcmp(option->name, name);
}

/* The depth is read as parse_callchain_record() in perf reads it. */
static void take_call_graph(struct parser *p, const char *mode)
{
	if (!mode) {
		p->ignored_mode = "--no-call-graph";
		return;
	}
	if (!strcmp(mode, "fp") || !strcmp(mode, "fp,"))
		return;

	if (!strncmp(mode, "fp,", 3) && mode[3] >= '0' && mode[3] <= '9')
		p->depth = strtoul(mode + 3, NULL, 0);
	else
		p->ignored_mode = xasprintf("--call-graph %s", mode);
}

/* @value is NULL if the option is negated. */
static void note_option(struct parser *p, struct perf_match match, const char *value)
{
	const struct perf_option *option = match.option;

	if (is_named(option, "event"))
		p->has_events = true;
	else if (is_named(option, "pfm-events"))
		p->has_pfm_events = true;
	else if (is_named(option, "call-graph"))
		take_call_graph(p, value);
	else if (is_named(option, "pid"))
		p->pid = value;
	else if (is_named(option, "tid"))
		p->tid = value;
	else if (is_named(option, "cpu"))
		p->cpu = value;
	else if (is_named(option, "uid"))
		p->uid = value;
	else if (is_named(option, "cgroup"))
		p->cgroup = value;
	else if (is_named(option, "all-cpus"))
		p->all_cpus = !match.is_negated;
	else if (is_named(option, "quiet"))
		p->quiet = !match.is_negated;
}

/* The last option of a word, which is @head and then any @attached value. */
static int take_option(struct parser *p, struct perf_match match, const char *head,
		       const char *attached, struct error *error)
{
	bool takes_next = match.option->value == VALUE_REQUIRED && !match.is_negated && !attached;
	const char *value = attached;

	if (takes_next && !*p->next)
		return fail(error, "%s needs a value", p->next[-1]);
	if (takes_next)
		value = *p->next++;

	note_option(p, match, value);
	if (is_named(match.option, "call-graph"))
		return 0;

	if (takes_next) {
		add_word(p, head, NULL);
		head = "";
	}
	if (is_named(match.option, "event"))
		add_word(p, head, value);
	else
		add_word(p, xasprintf("%s%s", head, value ?: ""), NULL);
	return 0;
}

static int take_short_options(struct parser *p, const char *word, struct error *error)
{
	char *kept = xcalloc(strlen(word) + 1, 1), *end = stpcpy(kept, "-");

	for (const char *letter = word + 1; *letter; letter++) {
		struct perf_match match = { .option = perf_option_by_letter(p->options, *letter) };

		if (!match.option)
			return fail(error, "unknown option -%c: see `perf record -h`", *letter);
		if (*letter == 'g')
			continue;

		*end++ = *letter;
		if (match.option->value != VALUE_NONE)
			return take_option(p, match, kept, letter[1] ? letter + 1 : NULL, error);
		note_option(p, match, NULL);
	}

	if (kept[1])
		add_word(p, kept, NULL);
	return 0;
}

static int take_long_option(struct parser *p, const char *word, struct error *error)
{
	const char *equals = strchr(word, '=');
	struct perf_match match;

	if (perf_option_by_name(p->options, word, &match, error))
		return -1;
	if (!equals)
		return take_option(p, match, word, NULL, error);
	return take_option(p, match, xasprintf("%.*s", (int)(equals + 1 - word), word), equals + 1,
			   error);
}

/* To perf, a lone dash is a command. */
bool is_perf_option(const char *word)
{
	return word && word[0] == '-' && word[1] && strcmp(word, "--");
}

static int take_options(struct parser *p, struct error *error)
{
	while (is_perf_option(*p->next)) {
		const char *word = *p->next++;

		if (word[1] == '-' ? take_long_option(p, word, error) :
				     take_short_options(p, word, error))
			return -1;
	}

	if (*p->next && !strcmp(*p->next, "--"))
		p->next++;
	return 0;
}

static void push(struct perf_args *args, const char *arg)
{
	args->argv = xgrow(args->argv, args->argc, sizeof(*args->argv));
	args->argv[args->argc++] = arg;
}

/* Returns the greatest depth that was asked for, by an option or by an event. */
static unsigned long push_options(struct perf_args *args, const struct parser *p,
				  unsigned long max_depth)
{
	/* The kernel would refuse a greater depth. perf's --call-graph drops it too. */
	unsigned long depth = p->depth <= max_depth ? p->depth : 0, deepest = p->depth;

	if (p->has_pfm_events) {
		push(args, "--call-graph");
		push(args, depth ? xasprintf("fp,%lu", depth) : "fp");
	} else if (!p->has_events) {
		push(args, "-e");
		push(args, perf_events_add_call_graph(DEFAULT_EVENT, depth, max_depth, &deepest));
	}

	for (size_t i = 0; i < p->nr_words; i++) {
		const struct word *word = &p->words[i];
		char *events = perf_events_add_call_graph(word->events ?: "", depth, max_depth,
							  &deepest);

		push(args, xasprintf("%s%s", word->text, events));
		free(events);
	}
	return deepest;
}

static void warn_of_limits(const struct parser *p, unsigned long depth, unsigned long max_depth)
{
	if (p->ignored_mode)
		warnx("ignoring %s: the kernel walks the stacks", p->ignored_mode);
	if (p->has_pfm_events)
		warnx("--pfm-events gets stacks only from -g, with which perf may add a %s",
		      "false first caller; name the events with -e to avoid that");

	if (depth > max_depth)
		warnx("stacks are cut at %lu frames: for %lu, set kernel.perf_event_max_stack=%lu",
		      max_depth, depth, depth);
	if (depth > PERF_MAX_STACK_DEPTH)
		warnx("perf shows at most %d frames by default: use `perf script --max-stack %lu`",
		      PERF_MAX_STACK_DEPTH, depth);
}

/*
 * @argv is what follows "record", and @max_depth is kernel.perf_event_max_stack. The
 * result lasts as long as the process.
 */
int perf_args_rewrite(struct perf_args *args, char **argv, const struct perf_options *options,
		      unsigned long max_depth, struct error *error)
{
	struct parser p = { .options = options, .next = argv };
	unsigned long depth;

	if (take_options(&p, error))
		return -1;

	/* As in perf's target__validate(), processes win over threads, and both over CPUs. */
	*args = (struct perf_args){
		.command = *p.next ? p.next : NULL,
		.pids = p.pid ?: p.tid,
		.is_quiet = p.quiet,
	};
	args->is_system_wide = !args->pids &&
			       (p.all_cpus || p.cpu || p.uid || p.cgroup || !args->command);

	push(args, "perf");
	push(args, "record");
	depth = push_options(args, &p, max_depth);
	if (args->command)
		push(args, "--");
	do
		push(args, *p.next);
	while (*p.next++);

	if (!p.quiet)
		warn_of_limits(&p, depth, max_depth);
	free(p.words);
	return 0;
}
