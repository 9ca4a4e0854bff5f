// SPDX-License-Identifier: GPL-2.0-only
/*
 * bpftry [--hold] OBJECT [PROGRAM...]
 *
 * Load each program by itself, and print what the verifier says. Run those of the type
 * "syscall", and print the number that they leave in their context. With --hold they
 * stay loaded until the end of the standard input. The status is 1 if any is refused.
 */

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static char verifier_log[1 << 20];

/* The reason is the line after the last instruction that the verifier lists. */
static const char *reason(int error)
{
	const char *found = strerror(error);
	bool is_next = false;

	for (char *line = strtok(verifier_log, "\n"); line; line = strtok(NULL, "\n")) {
		found = is_next ? line : found;
		is_next = isdigit(*line);
	}
	return found;
}

static void run_once(const struct bpf_program *program)
{
	long long value = 0;

	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &value, .ctx_size_in = sizeof(value));

	if (bpf_prog_test_run_opts(bpf_program__fd(program), &options))
		err(2, "cannot run %s", bpf_program__name(program));
	printf("%s %lld\n", bpf_program__name(program), value);
}

static struct bpf_object *open_object(const char *path)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = verifier_log,
		    .kernel_log_size = sizeof(verifier_log));
	struct bpf_object *object = bpf_object__open_file(path, &options);

	if (!object)
		err(2, "%s", path);
	return object;
}

static int try(const char *path, const char *name, bool holds)
{
	struct bpf_object *object = open_object(path);
	struct bpf_program *wanted = bpf_object__find_program_by_name(object, name), *program;
	int error;

	if (!wanted)
		errx(2, "%s has no program called %s", path, name);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, program == wanted);

	*verifier_log = '\0';
	error = -bpf_object__load(object);
	if (error == EPERM)
		errx(2, "loading BPF programs needs root");
	if (error)
		printf("%s refused: %s\n", name, reason(error));
	else if (bpf_program__type(wanted) == BPF_PROG_TYPE_SYSCALL)
		run_once(wanted);
	else
		printf("%s accepted\n", name);

	if (!holds)
		bpf_object__close(object);
	return !!error;
}

int main(int argc, char **argv)
{
	bool holds = argc > 1 && !strcmp(argv[1], "--hold");
	char **args = argv + 1 + holds;
	struct bpf_program *program;
	struct bpf_object *object;
	int status = 0;

	if (!*args || **args == '-')
		errx(2, "usage: bpftry [--hold] OBJECT [PROGRAM...]");
	libbpf_set_print(NULL);
	setlinebuf(stdout);

	object = open_object(args[0]);
	for (char **name = args + 1; *name; name++)
		status |= try(args[0], *name, holds);
	if (!args[1]) {
		bpf_object__for_each_program(program, object)
			status |= try(args[0], bpf_program__name(program), holds);
	}
	bpf_object__close(object);

	while (holds && getchar() != EOF)
		;
	return status;
}
