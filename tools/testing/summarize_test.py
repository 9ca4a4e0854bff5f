# SPDX-License-Identifier: GPL-2.0-only
"""What summarize.py makes of each way in which a kselftest can end."""

import subprocess
import sys
from pathlib import Path

from harness import main, run

SUMMARIZE = Path(__file__).resolve().parent / "summarize.py"
PASSING = "TAP version 13\n1..1\nok 1 other\n"


def summarize(output, verdict, skips="# Nothing.\n\n"):
    """The last line, for one program under kselftest's runner, and the exit status."""
    lines = "".join(f"# {line}\n" for line in output)
    Path("boot.ktap").write_text(
        f"TAP version 13\n1..1\n# selftests: part: program\n{lines}{verdict}\n{PASSING}")
    Path("skips").write_text(skips)
    result = run(sys.executable, SUMMARIZE, "skips", "boot.ktap", status=None,
                 stdin=subprocess.DEVNULL)
    return result.stdout.splitlines()[-1], result.returncode


OK = "ok 1 selftests: part: program"
ONE_SKIP = ["TAP version 13", "1..2", "ok 1 first", "ok 2 second # SKIP needs a module"]


def test_passes_pass():
    assert summarize(["TAP version 13", "1..1", "ok 1 first"], OK) == \
        ("2 passed, 0 failed, 0 skipped", 0)


def test_a_skipped_case_fails():
    assert summarize(ONE_SKIP, OK) == ("2 passed, 1 failed, 0 skipped", 1)


def test_a_skipped_program_fails():
    for output in [], ["1..0 # SKIP needs it"], ["TAP version 13", "1..0 # SKIP needs it"]:
        assert summarize(output, f"{OK} # SKIP") == ("1 passed, 1 failed, 0 skipped", 1)


def test_only_the_skip_that_is_listed_passes():
    assert summarize(ONE_SKIP, OK, "boot: .* second\n") == ("2 passed, 0 failed, 1 skipped", 0)
    assert summarize(ONE_SKIP, OK, "boot: .* first\nother-boot: .* second\n")[1] == 1


def test_a_program_that_stops_early_fails():
    assert summarize(["TAP version 13", "1..2", "ok 1 first"], OK)[1] == 1
    assert summarize(["Bail out! it did not load"], f"not {OK} # exit=1")[1] == 1


if __name__ == "__main__":
    main(globals())
