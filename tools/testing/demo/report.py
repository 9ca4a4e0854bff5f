# SPDX-License-Identifier: GPL-2.0-only
"""report.py RESULTS OUT: turn what the guest measured into a table and a flame graph."""

import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

from perf_script import Frame, Record, Stack, parse

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
METHODS = {"pacunwind": "pacunwind", "fp": "stock fp", "dwarf": "stock dwarf"}
HEADINGS = ["program", "unwinder", "stacks", "depth", "hold main", "exact", "bytes/sample"]
ROW = "{:<9} {:<12} {:>7} {:>7} {:>10} {:>7} {:>13}"

# Debian's python3 is stripped of main(), which only calls this.
MAINS = {"main", "Py_BytesMain"}


def percent(part: int, whole: int) -> str:
    """Rounded down, so that 100.0% means all."""
    return f"{part * 1000 // whole / 10:.1f}%" if whole else "-"


def label(frame: Frame) -> str:
    name = f"[{frame.file.strip('[]')}]" if frame.symbol == "[unknown]" else frame.symbol
    return name + "_[k]" if frame.in_kernel else name


def fold(stacks: list[Stack]) -> str:
    chains = Counter(
        ";".join(name.replace(";", ":") for name in [stack.comm, *map(label, stack.frames[::-1])])
        for stack in stacks
    )
    return "".join(f"{chain} {count}\n" for chain, count in sorted(chains.items()))


def count_holding_main(stacks: list[Stack]) -> int:
    return sum(any(frame.symbol in MAINS for frame in stack.frames) for stack in stacks)


def print_rows(results: Path, program: str, profiles: dict[str, list[Stack]]) -> None:
    has_main = any(map(count_holding_main, profiles.values()))

    for method, stacks in profiles.items():
        record = results / f"{program}.{method}.record"
        size = int((results / f"{program}.{method}.size").read_text())
        count = len(stacks)
        print(ROW.format(
            program,
            METHODS[method],
            count,
            f"{sum(len(stack.user_frames) for stack in stacks) / count:.1f}" if count else "-",
            percent(count_holding_main(stacks), count) if has_main else "-",
            percent(*Record(record.read_text()).score(stacks)) if record.exists() else "-",
            size // count if count else "-",
        ))


def print_rates(results: Path) -> None:
    print("\nibv_create_ah() with each of the 256 values of static_rate:")
    for driver, library in ("mlx5sim", "libmlx5"), ("rxe", "librxe"):
        groups = (results / f"{driver}.rates").read_text().splitlines()
        print(f"  {driver + ', through ' + library:<26} {';  '.join(groups)}")


def print_traffic(results: Path) -> None:
    print("\nTraffic on mlx5sim, through libmlx5. The times are an emulator's:")
    for transport in "ud", "rc":
        last = (results / f"{transport}.pingpong").read_text().splitlines()[-1]
        print(f"  {'ibv_' + transport + '_pingpong':<26} {last}")
    print(f"  {'raw_wqe, by mlx5dv':<26} {(results / 'raw_wqe.out').read_text().strip()}")


def print_misread(results: Path) -> None:
    finding = (results / "bpflens.out").read_text().split("\n\n")[0]
    values = dict(line.split() for line in (results / "bpftry.out").read_text().splitlines())
    print("\nbpflens, on a BPF program that the verifier accepts:")
    print(textwrap.indent(finding, "  "))
    print(f"  It really read {values['length']}, and with the fix {values['length_fixed']}.")


def main(results: Path, out: Path) -> None:
    ours: list[Stack] = []

    print()
    print(ROW.format(*HEADINGS))
    for first in sorted(results.glob("*.pacunwind.txt")):
        program = first.name.split(".")[0]
        profiles = {
            method: parse((results / f"{program}.{method}.txt").read_text(errors="replace"))
            for method in METHODS
        }
        print_rows(results, program, profiles)
        for method, stacks in profiles.items():
            (out / f"{program}.{method}.folded").write_text(fold(stacks))
        ours += profiles["pacunwind"]

    print("\ndepth: user frames, on average.  hold main: start-up and other threads cannot.")
    print("exact: equal, frame for frame, to the program's own record, if it keeps one.")
    print_rates(results)
    print_traffic(results)
    print_misread(results)

    if not ours:
        sys.exit("perf took no sample: the program has to run for a millisecond or more.")
    (out / "stacks.folded").write_text(fold(ours))
    with open(out / "flamegraph.svg", "wb") as svg:
        subprocess.run(["perl", FLAMEGRAPH, "--title", "Stacks by pacunwind", "--hash",
                        out / "stacks.folded"], stdout=svg, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
