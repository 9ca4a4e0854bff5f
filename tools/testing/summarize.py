# SPDX-License-Identifier: GPL-2.0-only
"""summarize.py SKIPS LOG...: count the results in KTAP logs, with the kernel's own parser.

A skip fails unless the file SKIPS expects it.
"""

import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import kunit_parser
from kunit_parser import Test, TestStatus
from kunit_printer import Printer

HEADER = re.compile(r"^(?=K?TAP version)", re.MULTILINE)
VERDICTS = {TestStatus.SUCCESS: "passed", TestStatus.SKIPPED: "skipped"}


def nest(document: str) -> str:
    """kselftest's runner marks a program's own TAP with "# ". KTAP indents it."""
    if "\n# selftests: " not in document:
        return document
    document = re.sub(r"(?m)^# TAP version 13", "    KTAP version 1", document)
    return re.sub(r"(?m)^# (1\.\.|(?:not )?ok )", r"    \1", document)


def results(test: Test, path: str) -> Iterator[tuple[str, str, Test]]:
    """The verdict of each case, and of any group that failed with no case to blame."""
    path = f"{path} {test.name}".strip()
    below = [result for subtest in test.subtests for result in results(subtest, path)]
    yield from below

    verdict = VERDICTS.get(test.status, "failed")
    if not below or (verdict == "failed" and all(v != "failed" for v, _, _ in below)):
        yield verdict, path, test


def read(log: Path) -> Iterator[tuple[str, str, Test]]:
    text = log.read_text(errors="replace")
    for document in HEADER.split(text)[1:]:
        with mock.patch("kunit_parser.stdout", Printer(io.StringIO())):
            try:
                top = kunit_parser.parse_run_tests(nest(document).splitlines())
            except ValueError:
                yield "failed", f"{log.stem}: a program ended before its last result", Test()
                continue
        top.name = ""
        yield from results(top, f"{log.stem}:")

    # What run-tests adds when a suite ends badly.
    for line in re.findall(r"(?m)^not ok 0 (.*)", text):
        yield "failed", line, Test()


def main(skips: Path, logs: list[Path]) -> int:
    expected = [line for line in skips.read_text().splitlines() if line and line[0] != "#"]
    counts: Counter[str] = Counter()
    for log in logs:
        for verdict, name, test in read(log):
            if verdict == "skipped" and not any(re.match(line, name) for line in expected):
                verdict, name = "failed", f"{name}: it was skipped, and {skips} does not expect it"
            counts[verdict] += 1
            if verdict != "passed":
                print(f"\n{verdict.upper()}: {name} (see out/{log.name})")
            if verdict == "failed":
                print(*test.log[-30:], sep="\n")

    print(f"\n{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]]))
