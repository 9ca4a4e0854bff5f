#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""rdma_core_test.py [DRIVER]: twenty chosen files of rdma-core's tests, from python3-pyverbs.

There is one result for each file. None of a file's tests may fail, and each that
skips must be of something that the manual lists as absent.
"""

import faulthandler
import gc
import gzip
import importlib
import os
import random
import re
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent.parent / "kselftest"))
import ksft  # noqa: E402

PACKAGED = Path("/usr/share/doc/rdma-core/tests")
GENERIC = ("addr atomic cq cq_events cqex device fork mr parent_domain pd qp qpex rdmacm "
           "relaxed_ordering shared_pd srq").split()
MLX5 = "mlx5_raw_wqe mlx5_udp_sport mlx5_cq mlx5_uar".split()

# By the name of a test.
ABSENT = {
    "XRC": "xrc",
    "raw packet QPs": "raw_qp",
    "dma-buf": "dmabuf",
    "FLUSH and ATOMIC WRITE": "rc_flush|atomic_write",
    "resizing an SRQ": "resize_srq",
    "CQE compression and padding": "dv_cq_(compression|padding)",
    "DC": "scatter_to_cqe_control",
}


def unpack(folder):
    (folder / "tests").mkdir()
    for path in PACKAGED.iterdir():
        if path.is_file():
            text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            name = path.name.removesuffix(".gz")

            # That would import every file, for half a minute.
            (folder / "tests" / name).write_bytes(b"" if name == "__init__.py" else text)
    sys.path += [str(folder), str(folder / "tests")]


class Result(unittest.TestResult):
    def startTest(self, test):
        random.seed(test.id())
        super().startTest(test)


def run_file(name, tally):
    """Returns whether all is well."""
    result = Result()
    module = importlib.import_module(f"tests.test_{name}")
    unittest.defaultTestLoader.loadTestsFromModule(module).run(result)

    wrong = [f"{test.id()}\n{trace}" for test, trace in result.errors + result.failures]
    tally.update(failed=len(wrong), skipped=len(result.skipped),
                 passed=result.testsRun - len(wrong) - len(result.skipped))

    for test, reason in result.skipped:
        feature = next((name for name, names in ABSENT.items() if re.search(names, test.id())), "")
        tally[feature] += 1
        if not feature:
            wrong.append(f"{test.id()} skipped: {reason}")
    for line in "\n".join(wrong).splitlines():
        ksft.print_msg(line)
    return not wrong and result.testsRun > len(result.skipped)


def run_files(names):
    tally = Counter()
    for name in names:
        ksft.test_result(run_file(name, tally), name)
    ksft.print_msg(", ".join(f"{name or 'other'}: {count}" for name, count in tally.items()))
    return tally


def missing():
    if not PACKAGED.exists():
        return "needs python3-pyverbs"
    needs = subprocess.run([HERE / "needs.sh", "basics", "rdma_ucm.ko"], stdout=subprocess.PIPE,
                           text=True, check=False)
    if needs.returncode != ksft.KSFT_SKIP:
        needs.check_returncode()
    return needs.stdout.strip()


def main():
    driver = sys.argv[1] if sys.argv[1:] else "mlx5sim"
    sys.stdout.reconfigure(line_buffering=True)
    ksft.print_header()
    why = missing()
    if why:
        print("1..0 # SKIP", why)
        sys.exit(ksft.KSFT_SKIP)

    ksft.set_plan(len(GENERIC + MLX5) + 1)
    faulthandler.enable()

    # A test leaves objects whose context it has freed. They must never be collected.
    gc.disable()
    huge_pages = Path("/proc/sys/vm/nr_hugepages")
    had = huge_pages.read_text()
    subprocess.run([HERE / "links.sh", "up", driver], check=True)
    try:
        huge_pages.write_text(str(int(had) + 16))
        with tempfile.TemporaryDirectory() as folder:
            unpack(Path(folder))
            sys.argv[1:] = ["--dev", "near", "--gid", "1"]
            importlib.import_module("args_parser").parser.parse_args()
            ksft.test_result(run_files(GENERIC)["passed"] > 102, "more pass than rxe's 102")
            run_files(MLX5)
    finally:
        huge_pages.write_text(had)
        subprocess.run([HERE / "links.sh", "down"], check=True)
    try:
        ksft.finished()
    except SystemExit as end:
        os._exit(end.code)


if __name__ == "__main__":
    main()
