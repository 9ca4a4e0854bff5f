#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The other tests, on a machine that lacks the module, has a broken one, or is in use."""

import os
import re
from pathlib import Path

import tracefs
from harness import Skip, is_loaded, ksft, main, run
from lib import LIBC, require_guest, require_own_module

HERE = Path(__file__).resolve().parent

# One in C and one in Python, which each load the module in their own way.
QUICK = [[HERE / "ioctl_test", "-t", "unknown_request"], [HERE / "module_test.py", "survives"]]

# Those that load tables, define probes, trace, or unload the module.
INTRUSIVE = [
    [HERE / "ioctl_test"],
    [HERE / "module_test.py", "refuses", "unload", "ftrace", "survives"],
    [HERE / "stacks_test.py", "stock_perf", "loaded_tables", "pending_uretprobes"],
    [HERE / "steps_test.py", "the_vdso"],
    [HERE / "stress_test.py"],
]


def run_with_modprobe_options(options):
    require_own_module()
    run("rmmod", "pacunwind")
    env = {**os.environ, "MODPROBE_OPTIONS": options}
    return [run(*argv, env=env, status=None) for argv in QUICK]


def test_a_module_that_is_not_installed_is_a_skip():
    for result in run_with_modprobe_options(f"--dirname {os.getcwd()}"):
        assert result.returncode in (ksft.KSFT_PASS, ksft.KSFT_SKIP), result
        assert re.search("(?m)^(?=.*# SKIP).*needs the pacunwind module", result.stdout), result


def test_a_module_that_does_not_load_is_a_failure():
    Path("bad.conf").write_text("options pacunwind max_mib=plenty\n")
    for result in run_with_modprobe_options(f"--config {os.getcwd()}/bad.conf"):
        assert result.returncode == ksft.KSFT_FAIL, result
        assert "could not insert 'pacunwind'" in result.stdout + result.stderr, result


def test_a_program_unloads_the_module_that_it_loaded():
    for result in run_with_modprobe_options(""):
        assert result.returncode == ksft.KSFT_PASS, result
    assert not is_loaded("pacunwind")


def test_what_is_in_use_is_left_alone():
    require_own_module()
    with tracefs.probes("uprobe", "p", {"bystander": f"{HERE / 'corners'}:0"}):
        if (tracefs.TRACING / "tracing_on").read_text() != "1\n":
            raise Skip("needs tracing_on to be 1")
        run("pacunwind", "load", LIBC, "[vdso]")
        (tracefs.TRACING / "trace_marker").write_text(tracefs.NAME)
        for argv in INTRUSIVE:
            result = run(*argv, status=None)
            assert result.returncode == ksft.KSFT_PASS, result.stdout
        assert (tracefs.TRACING / "events" / tracefs.NAME / "bystander").exists()

    assert tracefs.NAME in (tracefs.TRACING / "trace").read_text()
    run("pacunwind", "unload", LIBC, "[vdso]")


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
