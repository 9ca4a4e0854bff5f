# SPDX-License-Identifier: GPL-2.0-only
"""Running commands, loading modules, and reporting in KTAP."""

import atexit
import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "kselftest"))
import ksft  # noqa: E402

# The modules that this program loaded, and so may unload.
own_modules = set()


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
    """Returns the first true value that CONDITION gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} seconds"
        time.sleep(0.05)
    return value


def require_root():
    if os.geteuid():
        raise Skip("needs root")


def require_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            raise Skip(f"needs {program} in PATH")


def require_32_bit_tasks(*argv):
    """ARGV is a harmless 32-bit command."""
    try:
        run(*argv)
    except OSError as error:
        if error.errno == errno.ENOEXEC:
            raise Skip("needs CONFIG_COMPAT, and a CPU that runs 32-bit code") from error
        raise


def is_loaded(module):
    return os.path.exists(f"/sys/module/{module}")


def require_module(module):
    """Skip if it is not installed, and fail if it is but does not load."""
    if is_loaded(module):
        return
    require_programs("modprobe", "rmmod")
    if run("modprobe", "--dry-run", module, status=None).returncode:
        raise Skip(f"needs the {module} module")
    run("modprobe", module)
    own_modules.add(module)


@atexit.register
def unload_own_modules():
    """If they stayed, the next program would take them for somebody else's."""
    for module in filter(is_loaded, own_modules):
        run("rmmod", module)


def main(namespace, setup=lambda: None):
    """Run each test_*() of a module, or those that the arguments match, in a folder of its own."""
    tests = {name[5:]: test for name, test in namespace.items()
             if name.startswith("test_") and re.match("|".join(sys.argv[1:]), name[5:])}
    # When the runner's time is up, the test still has to undo what it did.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(ksft.KSFT_FAIL))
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
