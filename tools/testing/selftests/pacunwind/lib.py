# SPDX-License-Identifier: GPL-2.0-only
"""What the Python tests share: running commands, and reporting in KTAP."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

import perf_script

sys.path.append(str(Path(__file__).resolve().parent.parent / "kselftest"))
import ksft  # noqa: E402

HAS_PAC = "paca" in Path("/proc/cpuinfo").read_text().split()
LIBC = Path(next(word for word in Path("/proc/self/maps").read_text().split() if "/libc." in word))

# Build IDs take seconds under emulation, and do not affect the stacks.
PERF = ["-N", "-B", "--no-bpf-event", "-o", "perf.data", "-c", "1000000"]


class Skip(Exception):
    """The test cannot run here. The message names what is missing."""


def run(*argv, status=0, **kwargs):
    """Run a command, and require an exit status of it unless that is None."""
    result = subprocess.run([str(arg) for arg in argv], capture_output=True, text=True,
                            errors="replace", check=False, **kwargs)
    assert status in (None, result.returncode), \
        f"{argv[:20]} gave status {result.returncode}, not {status}:\n{result.stderr[-2000:]}"
    return result


@contextmanager
def background(*argv, stderr=subprocess.DEVNULL, **kwargs):
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=stderr, **kwargs) as process:
        try:
            yield process
        finally:
            process.terminate()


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


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} seconds"
        time.sleep(0.05)


def require_guest(*programs):
    if os.geteuid():
        raise Skip("needs root")
    for program in programs:
        if not shutil.which(program):
            raise Skip(f"needs {program} in PATH")
    if run("modprobe", "pacunwind", status=None).returncode and \
       not os.path.exists("/dev/pacunwind"):
        raise Skip("needs the pacunwind module")


def main(namespace, setup=lambda: None):
    """Run each test_*() of a module, or those that the arguments match, in a folder of its own."""
    tests = {name[5:]: test for name, test in namespace.items()
             if name.startswith("test_") and re.match("|".join(sys.argv[1:]), name[5:])}
    sys.stdout.reconfigure(line_buffering=True)
    ksft.print_header()
    ksft.set_plan(len(tests))

    for name, test in tests.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o755)
            os.chdir(folder)
            try:
                setup()
                test()
                ksft.test_result_pass(name)
            except Skip as reason:
                ksft.test_result_skip(f"{name}: {reason}")
            except Exception:
                for line in traceback.format_exc().splitlines():
                    ksft.print_msg(line)
                ksft.test_result_fail(name)
            os.chdir("/")
    ksft.finished()
