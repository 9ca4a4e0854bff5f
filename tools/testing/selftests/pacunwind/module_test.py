#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The module's hook and its life cycle. The kernel's log is the judge of much of this."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import tracefs
from harness import background, main, run, wait_for
from lib import mounted, require_guest, require_own_module, stats
from recording import python_loop, wait_for_tables, wait_for_walks, workload

# Sample often, and keep nothing.
DISCARD = ["-N", "-B", "--no-bpf-event", "-c", "500000", "-o", "/dev/null"]


@contextmanager
def user_stacks_on(event):
    with tracefs.instance(event) as folder:
        (folder / "options/userstacktrace").write_text("1")
        yield folder


def test_refuses_to_unload_under_a_recording():
    require_own_module()
    with background("pacunwind", "run", "--", "sh", "-c", ": >ready; exec sleep 600"):
        wait_for(Path("ready").exists)
        assert "in use" in run("rmmod", "pacunwind", status=1).stderr
    run("rmmod", "pacunwind")


def test_unloads_while_perf_samples():
    require_own_module()
    folder = Path(shutil.which("pacmix")).parent
    with workload("perf", "record", *DISCARD, "-g", "--", "pacmix", "100000"):
        for _ in range(8):
            run("pacunwind", "load", folder / "pacmix", *folder.glob("*.so"))
            steps = stats()["table_steps"]
            wait_for(lambda: stats()["table_steps"] > steps)
            run("rmmod", "pacunwind")


def test_unloading_lets_go_of_files():
    require_own_module()
    os.mkdir("mnt")
    with mounted("-t", "tmpfs", "tmpfs", "mnt"):
        run("pacunwind", "load", shutil.copy("/bin/true", "mnt"))
        run("umount", "mnt", status=32)
        run("rmmod", "pacunwind")

        # A module's exit function puts its files from a work item or on return to userspace.
        wait_for(lambda: run("umount", "mnt", status=None).returncode == 0)


def test_ftrace_gets_the_same_stacks():
    before = stats()["exact"]
    with user_stacks_on("task/task_rename") as folder:
        (folder / "events/task/task_rename/filter").write_text('newcomm == "mixing"')
        run("pacunwind", "run", "--", "pacmix", "0.01")
        stack = (folder / "trace").read_text().split("newcomm=mixing")[1]

    # prctl(), main(), two frames of libc and _start: main() has no frame record.
    assert stack.count("=>") == 5, stack
    assert stats()["exact"] > before


def test_survives_a_task_with_no_mm():
    # A task that exits sends SIGCHLD after it has let go of its mm.
    for event in "signal/signal_generate", "sched/sched_process_exec":
        before = stats()["stops"]["no_image"]
        with user_stacks_on(event):
            run("true")
        assert stats()["stops"]["no_image"] > before, event


def test_samples_its_own_changes_to_the_address_space():
    storm = python_loop("mmap", "maps = [mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, "
                                "i % 2 * mmap.PROT_READ) for i in range(200)]")
    before = stats()
    with workload("pacunwind", "record", *DISCARD, "--", *storm) as pid:
        wait_for_tables(pid)
        wait_for_walks(4000)
    after = stats()

    walks, exact = (after[key] - before[key] for key in ("walks", "exact"))
    assert exact >= 0.95 * walks, (exact, walks)


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
