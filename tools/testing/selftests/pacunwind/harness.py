# SPDX-License-Identifier: GPL-2.0-only
"""Running commands, and reporting in KTAP."""

import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager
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
        f"{argv[:20]} gave status {result.returncode}, not {status}:\n{result.stderr[-2000:]}"
    return result


@contextmanager
def background(*argv, stderr=subprocess.DEVNULL, **kwargs):
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=stderr, **kwargs) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} seconds"
        time.sleep(0.05)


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
