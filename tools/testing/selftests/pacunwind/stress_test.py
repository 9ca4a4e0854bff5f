#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Every kind of ill treatment at once, for STRESS_SECONDS. The kernel's log is the judge."""

import os
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import device
from harness import Skip, ksft, main, run, wait_for
from lib import require_guest, require_own_module, stats

HOSTILE = Path(__file__).resolve().with_name("hostile")
SECONDS = int(os.environ.get("STRESS_SECONDS") or 15)
TIMEOUT = 300
FAULTS = [path for name in ("failslab", "fail_page_alloc", "fail_usercopy")
          if (path := Path("/sys/kernel/debug") / name).exists()]

# In this order, no task but ours is ever made to fail.
FAULT_SETTINGS = {"task-filter": "Y", "ignore-gfp-wait": "N", "min-order": "0", "verbose": "0",
                  "times": "-1", "probability": "10"}


@contextmanager
def faults_injected():
    if any(int((folder / "probability").read_text()) for folder in FAULTS):
        raise Skip("needs fault injection, which somebody else is using")

    with ExitStack() as cleanup:
        for folder in FAULTS:
            for name, value in FAULT_SETTINGS.items():
                if (path := folder / name).exists():
                    cleanup.callback(path.write_text, path.read_text())
                    path.write_text(value)
        yield


@contextmanager
def stress(name):
    """It goes on until its input is closed."""
    with subprocess.Popen([HOSTILE, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
            output, errors = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
            if process.wait() == ksft.KSFT_SKIP:
                raise Skip("needs a PMU that counts cycles")

    assert process.returncode == 0, f"{name} ended with status {process.returncode}: {errors}"
    rounds, out_of_memory = output.split()
    ksft.print_msg(f"{name}: {rounds} rounds, {out_of_memory} calls had no memory")


def live_and_reload(stresses):
    """One life of the module. Returns its walks, by their reasons to stop."""
    def has_had_enough_walks():
        assert all(process.poll() is None for process in stresses), "a stress has ended"
        return device.count_walks() >= 1000

    run("pacunwind", "load", HOSTILE, "/bin/true", "[vdso]")
    with subprocess.Popen(["pacunwind", "run", "--", "cat"], stdin=subprocess.PIPE) as session:
        wait_for(has_had_enough_walks, TIMEOUT)
    assert session.returncode == 0
    walks = stats()["stops"]

    # It refuses while another process has the device open.
    wait_for(lambda: run("rmmod", "pacunwind", status=None).returncode == 0, TIMEOUT)
    run("modprobe", "pacunwind")
    return walks


def test_storm():
    # It loads wrong tables for libc, which every process would get.
    require_own_module()
    names = ["sample", "maps", "processes", "garbage", "tables"] + ["allocations"] * bool(FAULTS)
    reloads, walks = 0, Counter()

    with faults_injected(), ExitStack() as running:
        stresses = [running.enter_context(stress(name)) for name in names]
        end = time.monotonic() + SECONDS
        while time.monotonic() < end or len(+walks) < 5:
            assert time.monotonic() < end + TIMEOUT, f"too few reasons to stop: {walks}"
            walks.update(live_and_reload(stresses))
            reloads += 1

    ksft.print_msg(f"{reloads} reloads; walks: {dict(walks)}")


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind"))
