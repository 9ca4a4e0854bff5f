# SPDX-License-Identifier: GPL-2.0-only
"""Recordings that last until there are enough samples, however slow the machine is."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import device
import perf_script
from harness import wait_for
from lib import PERF, read_stacks

TIMED_PERF = [*PERF, "--clockid=monotonic"]
TIMEOUT = 300

# How a Python workload starts and ends, so as to be run as pacmix is.
PYTHON_LOOP = """
import os, signal, {imports}
signal.signal(signal.SIGVTALRM, lambda *_: os._exit(0))
with open("/proc/self/comm", "w") as comm:
    comm.write("mixing")
while True:
    {body}
"""


def python_loop(imports, body):
    return ["python3", "-c", PYTHON_LOOP.format(imports=imports, body=body)]


def is_mixing(process):
    return (process / "comm").read_text() == "mixing\n"


def find_in_session(leader, is_wanted):
    assert leader.poll() is None, f"status {leader.returncode}: {Path('errors').read_text()}"
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(ProcessLookupError, FileNotFoundError):
            if os.getsid(int(pid)) == leader.pid and is_wanted(Path("/proc", pid)):
                return int(pid)
    return None


@contextmanager
def workload(*argv, is_ready=is_mixing, stop=signal.SIGVTALRM):
    """Run ARGV for as long as the block, with its stderr in the file "errors". Yields the
    PID of the process in it that IS_READY, for which STOP is the signal to end."""
    # pacmix's record does not have the calls of the lazy resolver.
    env = {**os.environ, "LD_BIND_NOW": "1"}
    with open("errors", "w") as errors, \
         subprocess.Popen(map(str, argv), stdout=subprocess.DEVNULL, stderr=errors, env=env,
                          start_new_session=True) as leader:
        try:
            pid = wait_for(lambda: find_in_session(leader, is_ready), TIMEOUT)
            yield pid
            os.kill(pid, stop)
            assert leader.wait(TIMEOUT) == 0, Path("errors").read_text()
        finally:
            if leader.poll() is None:
                os.killpg(leader.pid, signal.SIGKILL)


def wait_for_tables(pid, but=None):
    """Until each file whose code PID has mapped has a table, apart from the file BUT."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        _, permissions, _, _, _, *name = line.split(maxsplit=5)
        if "x" in permissions and name and name[0].startswith("/") and name[0] != str(but):
            wait_for(lambda: device.has_table(name[0]), TIMEOUT)


def wait_for_walks(count):
    goal = device.count_walks() + count
    wait_for(lambda: device.count_walks() >= goal, TIMEOUT)


@dataclass
class Recording:
    """perf.data. From START to END, the workload was in its loop and had its tables."""
    start: float
    end: float

    @cached_property
    def stacks(self):
        return read_stacks(f"{perf_script.FIELDS},time")

    @property
    def settled(self):
        # A workload has its new name just before it returns from the call that gives it.
        return [stack for stack in self.stacks if self.start < stack.time < self.end and
                not any(frame.symbol.endswith("prctl") for frame in stack.user_frames[:1])]


def record(*argv, samples=1000, no_table=None, until=lambda: True, **how):
    """Run ARGV, which records with TIMED_PERF, until it has that many settled samples."""
    with workload(*argv, **how) as pid:
        wait_for_tables(pid, but=no_table)
        start = time.monotonic()
        wait_for_walks(samples)
        wait_for(until, TIMEOUT)
        return Recording(start, time.monotonic())
