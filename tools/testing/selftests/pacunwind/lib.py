# SPDX-License-Identifier: GPL-2.0-only
"""What pacunwind's Python tests share."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import device
import perf_script
from harness import Skip, own_modules, require_module, require_programs, require_root, run

HAS_PAC = "paca" in Path("/proc/cpuinfo").read_text().split()
LIBC = Path(next(word for word in Path("/proc/self/maps").read_text().split() if "/libc." in word))

# Build IDs take seconds under emulation, and do not affect the stacks.
PERF = ["-N", "-B", "--no-bpf-event", "-o", "perf.data", "-c", "1000000"]


@contextmanager
def mounted(*argv):
    """Unless the block unmounts it, it has to be free when the block ends."""
    result = run("mount", *argv, status=None)
    if "unknown filesystem type" in result.stderr:
        raise Skip(f"needs the {argv[argv.index('-t') + 1]} file system")
    assert result.returncode == 0, result.stderr
    try:
        yield
    finally:
        if os.path.ismount(argv[-1]):
            run("umount", argv[-1])


def copy_pacmix(to):
    shutil.copytree(os.path.dirname(shutil.which("pacmix")), to)
    return Path(to).resolve()


@contextmanager
def tables_for(*files):
    """Load tables for the files that have none, and keep those that others have loaded."""
    with device.opened() as holder:
        missing = [file for file in files if not device.hold(holder, file)]
        try:
            if missing:
                run("pacunwind", "load", *missing)
            yield
        finally:
            if missing:
                run("pacunwind", "unload", *missing)


def read_stacks(fields=perf_script.FIELDS):
    return perf_script.parse(
        run("perf", "script", "-i", "perf.data", "--no-inline", "-F", fields).stdout)


def stats(**kwargs):
    return json.loads(run("pacunwind", "stats", "--json", **kwargs).stdout)


def require_guest(*programs):
    require_root()
    require_programs(*programs)
    require_module("pacunwind")


def require_own_module():
    """For a test that unloads the module, or changes what it does for everybody."""
    if "pacunwind" not in own_modules:
        raise Skip("needs pacunwind to be a module that is not loaded yet")
