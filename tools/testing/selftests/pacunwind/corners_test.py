#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Stacks on tagged memory, during execve() and inside uprobes, with every event sampled."""

from pathlib import Path

import tracefs
from harness import Skip, ksft, main, run
from lib import PERF, read_stacks, require_guest, stats

CORNERS = Path(__file__).resolve().with_name("corners")
CALLERS = ["inner", "middle", "outer"]

WITH_TABLES = ["pacunwind", "record"]
WITH_NO_TABLES = ["perf", "record", "-g"]


def record(recorder, events, scene):
    run(*recorder, *PERF, "-c", "1", "-e", events, "--", CORNERS, scene)
    return [stack.user_frames for stack in read_stacks()]


def own_functions(frames):
    return [frame.symbol for frame in frames if frame.file == CORNERS.name]


def check_tagged_stacks(recorder):
    trial = run(CORNERS, "tagged", status=None)
    if trial.returncode == ksft.KSFT_SKIP:
        raise Skip(trial.stderr.strip())

    # An earlier fault in touch() would be for its own code.
    chains = [own_functions(frames) for frames in record(recorder, "page-faults:u", "tagged")
              if frames[0].symbol == "touch"][-2:]
    assert chains == [["touch", *CALLERS, "fiber"],
                      ["touch", *CALLERS, "on_signal", "fiber"]], chains


def test_tagged_stacks_by_table():
    before = stats()["signal_steps"]
    check_tagged_stacks(WITH_TABLES)
    assert stats()["signal_steps"] > before


def test_tagged_stacks_by_frame_pointer():
    check_tagged_stacks(WITH_NO_TABLES)


def uretprobes_on_inner_and_middle():
    offsets = dict(map(str.split, run(CORNERS, "offsets").stdout.splitlines()))
    return tracefs.uretprobes({name: f"{CORNERS}:{offset}" for name, offset in offsets.items()})


def test_tagged_stacks_under_uretprobes():
    with uretprobes_on_inner_and_middle():
        check_tagged_stacks(WITH_TABLES)
        assert min(tracefs.uprobe_hits(CORNERS)) > 0


def test_a_uretprobe_that_is_half_set_gives_no_false_frame():
    # The kernel checks middle()'s entry after it has replaced inner()'s return address.
    with uretprobes_on_inner_and_middle(), \
         tracefs.probes("kprobe", "p", {"half_set": "arch_uretprobe_is_alive"}):
        before = stats()["fp_steps"]
        [frames] = record(WITH_TABLES, f"{tracefs.NAME}:half_set", "exec")

    # As with stock perf, the step by frame pointer misses middle().
    assert own_functions(frames) == ["inner", "outer", "main", "_start"], frames
    assert stats()["fp_steps"] == before + 1


def test_a_uretprobe_that_has_just_been_set():
    with uretprobes_on_inner_and_middle(), \
         tracefs.probes("kprobe", "p", {"set": "arch_uprobe_skip_sstep"}):
        chains = list(map(own_functions, record(WITH_TABLES, f"{tracefs.NAME}:set", "exec")))
    assert chains == [["middle", "outer", "main", "_start"], [*CALLERS, "main", "_start"]], chains


def check_the_caller_of_execve(recorder):
    tracefs.require_events("sched/sched_prepare_exec")
    [frames] = record(recorder, "sched:sched_prepare_exec", "exec")
    assert "execve" in frames[0].symbol, frames
    return own_functions(frames)


def test_the_caller_of_execve_by_table():
    functions = check_the_caller_of_execve(WITH_TABLES)
    assert functions == ["replace", *CALLERS, "main", "_start"], functions


def test_the_caller_of_execve_by_frame_pointer():
    # libc's execve() has no frame record, so only perf's look at LR can find its caller.
    functions = check_the_caller_of_execve(WITH_NO_TABLES)
    assert functions[-5:] == [*CALLERS, "main", "_start"], functions


def test_old_registers_are_not_followed_into_the_new_program():
    # Before the new program is mapped, after that, and after it has been given its registers.
    events = ["task/task_rename", f"{tracefs.NAME}/mapped", "sched/sched_process_exec"]
    before = stats()["stops"]["no_image"]
    with tracefs.probes("kprobe", "p", {"mapped": "finalize_exec"}):
        tracefs.require_events(*events)
        stacks = record(WITH_TABLES, ",".join(events).replace("/", ":"), "exec")

    # One execve() starts the program, and it makes another.
    assert list(map(len, stacks)) == [1] * 2 * len(events), stacks
    assert stats()["stops"]["no_image"] - before == len(stacks)


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf"))
