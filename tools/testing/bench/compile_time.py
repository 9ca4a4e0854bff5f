# SPDX-License-Identifier: GPL-2.0-only
"""compile_time.py TOOL FILE...: on the host, the compiler's time and memory beside readelf's."""

import os
import re
import subprocess
import sys

ROW = "{:<22} {:>8} {:>8} {:>7} {:>7} {:>11} {:>11}"


def best_of_three(*argv: str) -> tuple[float, float]:
    """Milliseconds of CPU time, and MiB of memory at most."""
    runs = []
    for _ in range(3):
        pid = os.posix_spawnp(argv[0], argv, os.environ,
                              file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)])
        _, status, usage = os.wait4(pid, 0)
        if status:
            raise SystemExit(f"{argv} failed")
        runs.append(((usage.ru_utime + usage.ru_stime) * 1000, usage.ru_maxrss / 1024))
    return min(runs)


def main(tool: str, files: list[str]) -> None:
    print(ROW.format("file", "CFI KiB", "table", "ms", "MiB", "ms per MiB", "readelf ms"))
    for path in sorted(files, key=os.path.getsize):
        report = subprocess.check_output([tool, "check", path], text=True)
        cfi, table = map(int, re.findall(r"(?m)^  (?:CFI|table) +(\d+)", report))
        time, memory = best_of_three(tool, "check", path)
        peer, _ = best_of_three("aarch64-linux-gnu-readelf", "-wNF", path)
        print(ROW.format(os.path.basename(path), cfi >> 10, f"{table / cfi:.0%}", f"{time:.0f}",
                         f"{memory:.0f}", f"{time / cfi * 2**20:.0f}", f"{peer:.0f}"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
