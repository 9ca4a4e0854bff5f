# SPDX-License-Identifier: GPL-2.0-only
"""What pacunwind's Python tests share."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import perf_script
from harness import Skip, run

HAS_PAC = "paca" in Path("/proc/cpuinfo").read_text().split()
LIBC = Path(next(word for word in Path("/proc/self/maps").read_text().split() if "/libc." in word))

# Build IDs take seconds under emulation, and do not affect the stacks.
PERF = ["-N", "-B", "--no-bpf-event", "-o", "perf.data", "-c", "1000000"]


@contextmanager
def mounted(*argv):
    """Unless the block unmounts it, it has to be free when the block ends."""
    run("mount", *argv)
    try:
        yield
    finally:
        if os.path.ismount(argv[-1]):
            run("umount", argv[-1])


def copy_pacmix(to):
    shutil.copytree(os.path.dirname(shutil.which("pacmix")), to)
    return Path(to).resolve()


def read_stacks():
    return perf_script.parse(
        run("perf", "script", "-i", "perf.data", "--no-inline", "-F", perf_script.FIELDS).stdout)


def stats(**kwargs):
    return json.loads(run("pacunwind", "stats", "--json", **kwargs).stdout)


def require_guest(*programs):
    if os.geteuid():
        raise Skip("needs root")
    for program in programs:
        if not shutil.which(program):
            raise Skip(f"needs {program} in PATH")
    if run("modprobe", "pacunwind", status=None).returncode and \
       not os.path.exists("/dev/pacunwind"):
        raise Skip("needs the pacunwind module")
