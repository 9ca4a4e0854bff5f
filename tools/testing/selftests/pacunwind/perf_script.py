# SPDX-License-Identifier: GPL-2.0-only
"""Read the stacks that `perf script` prints, and hold them against pacmix's record."""

import os
import re
from dataclasses import dataclass, field

# What the text must have been made with: perf script -F FIELDS[,time] --no-inline
FIELDS = "comm,ip,sym,dso,dsoff"

HEADER = re.compile(r" *(.*?) *(?: (\d+\.\d+): *)?$")
FRAME = re.compile(r"\t *([0-9a-f]+) (.*?) \(([/\[].*?)(?:\+0x([0-9a-f]+))?\)$")


@dataclass
class Frame:
    address: int
    symbol: str
    file: str
    offset: int

    @property
    def in_kernel(self) -> bool:
        return self.address >> 48 == 0xFFFF


@dataclass
class Stack:
    comm: str
    frames: list[Frame] = field(default_factory=list)  # innermost first
    time: float = 0

    @property
    def user_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if not frame.in_kernel]


def parse(text: str) -> list[Stack]:
    stacks: list[Stack] = []
    for line in text.split("\n"):
        if match := FRAME.match(line):
            address, symbol, path, offset = match.groups()
            file = os.path.basename(path).removesuffix(" (deleted)")
            stacks[-1].frames.append(Frame(int(address, 16), symbol, file, int(offset or "0", 16)))
        elif line and not line.startswith("\t") and (match := HEADER.match(line)):
            stacks.append(Stack(match[1], time=float(match[2] or 0)))
    return stacks


class Record:
    """The chains of calls that one run of pacmix says it made."""

    def __init__(self, text: str) -> None:
        self.callees: dict[tuple[str, ...], set[str]] = {}
        self.signed: set[str] = set()
        for line in text.splitlines():
            function, state, *return_addresses = line.split()
            self.callees.setdefault(tuple(return_addresses), set()).add(function)
            if state == "signed":
                self.signed.add(function)

    def matches(self, stack: Stack) -> bool:
        """Whether every return address is right, and the top frame is their callee."""
        if not stack.user_frames:
            return False
        top, *callers = stack.user_frames

        # An unwinder may give an address inside the call, one byte early.
        chain = tuple(f"{frame.file}+{(frame.offset + 1) & ~3:x}" for frame in callers)
        return top.symbol.removesuffix("@plt") in self.callees.get(chain, ())

    def score(self, stacks: list[Stack]) -> tuple[int, int]:
        """How many of the stacks from the recorded part of the run match, and of how many."""
        recorded = [stack for stack in stacks if stack.comm == "mixing"]
        return sum(map(self.matches, recorded)), len(recorded)
