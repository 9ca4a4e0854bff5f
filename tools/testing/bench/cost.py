# SPDX-License-Identifier: GPL-2.0-only
"""In a guest with --icount: the instructions that a frame and a sample cost."""

import subprocess
from pathlib import Path

SHALLOW, DEEP = 20, 100
LIBRARIES = [f"./chain{i}.so" for i in range(3)]
ROW = "{:<14} {:<31} {:>9} {:>11}"
CASES = [
    ("one library, one stack", "same", 1),
    ("one library, a new stack each", "new", 1),
    ("two libraries in turn", "new", 2),
    ("another of three at each call", "new", 3),
]


def run(*argv: str) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def cost(method: str, order: str, depth: int, libraries: int) -> int:
    output = run("./walk_cost", method, order, str(depth), *LIBRARIES[:libraries])
    instructions, frames = map(int, output.split())

    # A cheap walk is worth nothing if it stops early.
    if method == "fp" and frames < depth + 4:
        raise SystemExit(f"a walk of {depth} calls gave only {frames} frames")
    return instructions


def print_rows(name: str, method: str, baseline: int, count: int = len(CASES)) -> None:
    for description, order, libraries in CASES[:count]:
        deep, shallow = (cost(method, order, depth, libraries) for depth in (DEEP, SHALLOW))
        per_frame = f"{(deep - shallow) / (DEEP - SHALLOW):.1f}" if method == "fp" else "-"
        print(ROW.format(name, description, per_frame, shallow - baseline))


def main() -> None:
    print(f"Instructions, above a sample with no stack. A sample is {SHALLOW} calls below main().")
    print(ROW.format("unwinder", "stacks", "per frame", "per sample"))

    baseline = cost("none", "same", SHALLOW, 1)
    print_rows("stock fp", "fp", baseline)
    print_rows("stock dwarf", "dwarf", baseline, 1)

    libc = next(word for word in Path("/proc/self/maps").read_text().split() if "/libc." in word)
    run("pacunwind", "load", "./walk_cost", libc, *LIBRARIES)
    print_rows("pacunwind", "fp", baseline)


if __name__ == "__main__":
    main()
