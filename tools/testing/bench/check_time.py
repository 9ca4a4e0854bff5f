# SPDX-License-Identifier: GPL-2.0-only
"""check_time.py BPFLENS FOLDER NAME=KERNEL...

How long bpflens takes over a folder of BPF tools, natively. Its peer is bpftool's
"gen min_core_btf", which resolves the same relocations with libbpf, and follows no paths.
"""

import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from skeleton import extract_objects

ROW = "{:<8}{:>8}{:>10}{:>10}{:>7}{:>10}{:>7}  {}"


def measure(*argv: str | Path) -> tuple[str, str, bytes]:
    """Seconds, peak MiB and output, for the quickest of three runs."""
    runs = []
    for _ in range(3):
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(argv, stdout=output).pid, 0)
            seconds = time.perf_counter() - start
            if os.waitstatus_to_exitcode(status) not in (0, 1):
                sys.exit(f"{argv[0]} failed")
            output.seek(0)
            runs.append((seconds, usage.ru_maxrss, output.read()))
    seconds, kib, text = min(runs)
    return f"{seconds:.2f}", str(kib // 1024), text


def write_raw_btf(path: str) -> None:
    """bpftool cannot look in a boot image."""
    image, found = Path(path).read_bytes(), []
    for match in re.finditer(re.escape(b"\x9f\xeb\1\0\x18\0\0\0\0\0\0\0"), image):
        size = 24 + sum(struct.unpack_from("<16xII", image, match.start()))
        found.append(image[match.start():match.start() + size])
    Path("btf").write_bytes(max(found, key=len))


def main(bpflens: str, folder: str, *targets: str) -> None:
    tools = sorted(Path(folder).iterdir())
    objects = [path for tool in tools for path in extract_objects(tool)]

    print(ROW.format("target", "objects", "programs", "bpflens s", "MiB", "bpftool s", "MiB",
                     "findings"))
    for target in targets:
        name, image = target.split("=")
        seconds, memory, text = measure(bpflens, "check", "--json", "--target", target, *tools)
        report = json.loads(text)

        # A child's peak memory starts at ours.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_raw_btf, image).result()
        peer = measure("bpftool", "gen", "min_core_btf", "btf", "minimal", *objects)
        tally = Counter(f["verdict"] for o in report for f in o["results"][0]["findings"])
        print(ROW.format(name, len(report), sum(len(o["programs"]) for o in report), seconds,
                         memory, *peer[:2], dict(tally)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*sys.argv[1:])
