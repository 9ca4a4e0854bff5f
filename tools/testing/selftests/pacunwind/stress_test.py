#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Every kind of ill treatment at once, for STRESS_SECONDS. The kernel's log is the judge."""

import os
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import ksft, main, run
from lib import require_guest, stats

HOSTILE = Path(__file__).resolve().with_name("hostile")
SECONDS = int(os.environ.get("STRESS_SECONDS") or 15)
FAULTS = [path for name in ("failslab", "fail_page_alloc", "fail_usercopy")
          if (path := Path("/sys/kernel/debug") / name).exists()]


def inject_faults(percent):
    settings = {"task-filter": "Y", "ignore-gfp-wait": "N", "min-order": 0, "verbose": 0,
                "times": -1, "probability": percent}
    for path in FAULTS:
        for name, value in settings.items():
            if (path / name).exists():
                (path / name).write_text(str(value))


def reload_until(deadline):
    """Returns how often the module was reloaded, and the walks of all its lives."""
    reloads, walks = 0, Counter()
    while time.monotonic() < deadline:
        run("pacunwind", "load", HOSTILE, "/bin/true", "[vdso]")
        run("pacunwind", "run", "--", "sleep", "2")
        walks.update(stats()["stops"])

        # It refuses while another process has the device open.
        while run("rmmod", "pacunwind", status=None).returncode:
            assert time.monotonic() < deadline + 300, "the module never became free"
        run("modprobe", "pacunwind")
        reloads += 1
    return reloads, walks


def test_storm():
    names = ["sample", "maps", "processes", "garbage", "tables"] + ["allocations"] * bool(FAULTS)
    inject_faults(10)
    stresses = {name: subprocess.Popen([HOSTILE, name, str(SECONDS)], stdout=subprocess.PIPE)
                for name in names}
    try:
        reloads, walks = reload_until(time.monotonic() + SECONDS)
    finally:
        outputs = {name: process.communicate()[0] for name, process in stresses.items()}
        inject_faults(0)
        run("pacunwind", "unload")

    for name, process in stresses.items():
        assert process.returncode == 0, f"{name} ended with status {process.returncode}"
        rounds, out_of_memory = map(int, outputs[name].split())
        ksft.print_msg(f"{name}: {rounds} rounds, {out_of_memory} calls had no memory")
        assert rounds > 0 and (out_of_memory > 0 or name != "allocations")

    ksft.print_msg(f"{reloads} reloads; walks: {dict(walks)}")
    assert sum(walks.values()) > 1000 and sum(map(bool, walks.values())) >= 5


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind"))
