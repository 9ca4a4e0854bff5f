# SPDX-License-Identifier: GPL-2.0-only
"""What the Python tests share: running commands, and reporting in KTAP."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "kselftest"))
import ksft  # noqa: E402


class Skip(Exception):
    """The test cannot run here. The message names what is missing."""


def run(*argv, status=0, **kwargs):
    """Run a command, and require an exit status of it unless that is None."""
    result = subprocess.run([str(arg) for arg in argv], capture_output=True, text=True,
                            errors="replace", check=False, **kwargs)
    assert status in (None, result.returncode), \
        f"{argv} gave status {result.returncode}, not {status}:\n{result.stderr[-2000:]}"
    return result


def stats():
    return json.loads(run("pacunwind", "stats", "--json").stdout)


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
    """Run each test_*() of a module, or those named as arguments, in a folder of its own."""
    tests = {name[5:]: test for name, test in namespace.items()
             if name.startswith("test_") and (name[5:] in sys.argv or len(sys.argv) == 1)}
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
