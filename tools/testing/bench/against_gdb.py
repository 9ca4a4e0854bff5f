# SPDX-License-Identifier: GPL-2.0-only
"""For "gdb -x": stop a program again and again, and compare three stacks each time.

The kernel's comes from a sample of the context switch with which the thread
stops. The others are gdb's backtrace and a walk of the frame records.
"""

import ctypes
import mmap
import os
import random
import signal
import struct
import threading

import gdb

STOPS = 40
MAX_STACK = 1024  # kernel.perf_event_max_stack, as programs.py sets it
SYS_PERF_EVENT_OPEN = 241


def kernel_stack() -> list[int]:
    # A software event for context switches, with a period of 1 and user call chains.
    attr = struct.pack("IIQQQQQ", 1, 128, 3, 1, 1 << 5, 0, 1 << 21).ljust(128, b"\0")
    tid = gdb.selected_thread().ptid[1]
    fd = ctypes.CDLL(None).syscall(SYS_PERF_EVENT_OPEN, attr, tid, -1, -1, ctypes.c_long(0))

    with mmap.mmap(fd, 17 * mmap.PAGESIZE) as ring:
        gdb.execute("stepi", to_string=True)
        head, = struct.unpack_from("Q", ring, 1024)
        stack: list[int] = []
        position = 0
        while position < head:
            _, _, size, count = struct.unpack_from("IHHQ", ring, mmap.PAGESIZE + position)
            stack = list(struct.unpack_from(f"{count}Q", ring, mmap.PAGESIZE + position + 16))
            position += size
    os.close(fd)
    return [pc + 1 & ~3 for pc in stack[1:]]


def gdb_stack() -> list[int]:
    stack: list[int] = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame and len(stack) < MAX_STACK:
        stack.append(frame.pc())
        frame = frame.older()
    return stack


def frame_pointer_stack() -> list[int]:
    stack: list[int] = []
    record, floor = int(gdb.parse_and_eval("$x29")), 0
    while record > floor and record % 8 == 0 and len(stack) < MAX_STACK - 8:
        try:
            words = bytes(gdb.selected_inferior().read_memory(record, 16))
        except (gdb.MemoryError, OverflowError):
            break
        floor, (record, address) = record, struct.unpack("QQ", words)
        stack.append(address & (1 << 48) - 1)
    return stack


def follows_a_call(address: int) -> bool:
    """In assembly with no CFI gdb can lose its way, and then gives addresses that do not."""
    try:
        word = int.from_bytes(gdb.selected_inferior().read_memory(address - 4, 4), "little")
    except (gdb.MemoryError, OverflowError):
        return False
    return word >> 26 == 0b100101 or word & 0xFEFF0000 == 0xD63F0000


def main() -> None:
    for setting in ("backtrace past-main on", "backtrace past-entry on", "auto-load off",
                    "startup-with-shell off", "debuginfod enabled off", "displaced-stepping off"):
        gdb.execute(f"set {setting}")
    gdb.execute("handle SIGWINCH stop print nopass", to_string=True)
    gdb.execute("starti", to_string=True)

    rng = random.Random(1)
    stops = gdb_lost = equal = no_worse = 0
    while stops < STOPS:
        delay = rng.uniform(0.02, 0.1) if stops else 5
        timer = threading.Timer(delay, os.kill, (gdb.selected_inferior().pid, signal.SIGWINCH))
        timer.start()
        gdb.execute("continue", to_string=True)
        timer.cancel()
        if not gdb.selected_inferior().pid:
            break

        ours, theirs = kernel_stack(), gdb_stack()
        stops += 1
        no_worse += all(pc in ours for pc in frame_pointer_stack() if follows_a_call(pc))
        if ours == theirs:
            equal += 1
        elif all(map(follows_a_call, ours[1:])) and not all(map(follows_a_call, theirs[1:])):
            gdb_lost += 1
        else:
            print("DIFFER", *(gdb.format_address(pc) for pc in ours[:3]), len(ours), "and",
                  *(gdb.format_address(pc) for pc in theirs[:3]), len(theirs))

    print("RESULT", stops, gdb_lost, equal, no_worse)


main()
