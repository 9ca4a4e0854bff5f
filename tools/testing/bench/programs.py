# SPDX-License-Identifier: GPL-2.0-only
"""In a guest: how whole the stacks of Debian's programs are, and the size of tables."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

LIBRARIES = Path("/usr/lib/aarch64-linux-gnu")
PERF = ["-q", "-N", "-B", "--no-bpf-event", "-e", "cycles", "-c", "2000000", "-o", "/tmp/data"]
ROW = "{:<12} {:>6} {:>7} {:>9} {:>6} {:>5} {:>6} {:>11} {:>12}"
PROGRAMS = {
    "python3": ["python3", "workload.py", "30"],
    "redis-server": ["redis-server", "--port", "0", "--unixsocket", "/tmp/redis", "--save", ""],
    "zstd": ["zstd", "--single-thread", "-b12", "-i4", "/usr/bin/python3.13"],
    "openssl": ["openssl", "speed", "-seconds", "1", "-bytes", "4096", "sha256", "aes-128-cbc",
                "rsa2048", "ecdsap256", "ecdhx25519"],
    "clang": ["clang++-19", "-O2", "-c", "-o", "/dev/null", "/tmp/input.cc"],
}

CXX = """#include <map>
#include <vector>
int f(std::map<int, std::vector<int>> &m, int k) { m[k].push_back(k); return m.size(); }
"""

# It waits for the server, keeps it busy, and shuts it down.
REDIS_CLIENT = """until [ -S /tmp/redis ]; do sleep 0.2; done
    timeout 12 redis-benchmark -s /tmp/redis -q -l -P 16 -c 4 -t set,get,lpush,zadd -r 9999
    redis-cli -s /tmp/redis shutdown"""


def run(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True,
                          errors="replace").stdout


def under(prefix: list[str], name: str) -> str:
    """Run a program under another, and return their output."""
    Path("/tmp/redis").unlink(missing_ok=True)
    script = REDIS_CLIENT if name == "redis-server" else ":"
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL):
        return subprocess.run([*prefix, *PROGRAMS[name]], check=True, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace").stdout


def walks() -> tuple[int, int]:
    stats = json.loads(run("pacunwind", "stats", "--json"))
    return stats["walks"], stats["exact"]


def bytes_per_sample() -> int:
    report = run("perf", "report", "-i", "/tmp/data", "--stats")
    return os.path.getsize("/tmp/data") // int(re.findall(r"SAMPLE events: +(\d+)", report)[0])


def measure(name: str) -> None:
    run("modprobe", "-r", "pacunwind")
    sizes = []
    for method in "fp", "dwarf":
        under(["perf", "record", *PERF, "--call-graph", method, "--"], name)
        sizes.append(bytes_per_sample())

    under(["pacunwind", "record", *PERF, "--"], name)
    total, whole = walks()
    size = bytes_per_sample()

    output = under(["pacunwind", "run", "--", "gdb", "-batch", "-nx", "-x", "against_gdb.py",
                    "--args"], name)
    for line in re.findall("DIFFER (.*)", output):
        print(f"{name}: the kernel and gdb differ: {line}", file=sys.stderr)
    stops, gdb_lost, equal, no_worse = map(int, re.findall("RESULT (.*)", output)[0].split())

    print(ROW.format(name, total, f"{whole / total:.2%}", size, *sizes, f"{size / sizes[1]:.1%}",
                     f"{equal} of {stops - gdb_lost}", f"{no_worse} of {stops}"), flush=True)


def print_table_sizes() -> None:
    files = [path for path in LIBRARIES.rglob("*.so*")
             if not path.is_symlink() and path.open("rb").read(4) == b"\x7fELF"]
    report = run("pacunwind", "check", *files)
    cfi, tables = (sum(map(int, re.findall(rf"(?m)^  {name} +(\d+)", report)))
                   for name in ("CFI", "table"))
    print(f"Tables for the guest's {len(files)} libraries: {tables} bytes, "
          f"{tables / cfi:.1%} of their .eh_frame")


def copy_out_libraries() -> None:
    """For the host to time the compiler on."""
    os.makedirs("libraries", exist_ok=True)
    for pattern in "libc.so.6", "libcrypto.so.*", "libclang-cpp.so.*", "libLLVM.so.*":
        shutil.copy(max(LIBRARIES.glob(pattern)), "libraries")


def main() -> None:
    if sys.argv[1:] == ["tables"]:
        print_table_sizes()
        return

    run("sysctl", "-q", "kernel.kptr_restrict=2", "kernel.perf_event_max_stack=1024")
    Path("/tmp/input.cc").write_text(CXX)
    copy_out_libraries()

    print(ROW.format("", "", "", "bytes per", "sample", "", "ours /", "", ""))
    print(ROW.format("program", "stacks", "whole", "pacunwind", "fp", "dwarf", "dwarf",
                     "same as gdb", "has all fp's"), flush=True)
    for name in sys.argv[1:] or PROGRAMS:
        measure(name)


if __name__ == "__main__":
    main()
