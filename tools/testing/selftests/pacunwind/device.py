# SPDX-License-Identifier: GPL-2.0-only
"""The ioctls of /dev/pacunwind that tests need, and for which the tool has no command."""

import ctypes
import fcntl
import mmap
import struct
from contextlib import contextmanager

# As in <linux/pacunwind.h>. The stops are the last 16 members of the statistics.
HOLD_ARGUMENT = struct.Struct("QII")
STATS_RESULT = struct.Struct("80x16Q")

IOC_WRITE, IOC_READ = 1, 2
AT_SYSINFO_EHDR = 33


def request(direction, number, layout):
    return direction << 30 | layout.size << 16 | 0xB9 << 8 | number


IOC_STATS = request(IOC_READ, 0x02, STATS_RESULT)
IOC_HOLD = request(IOC_WRITE, 0x03, HOLD_ARGUMENT)


def opened():
    return open("/dev/pacunwind", "rb", buffering=0)


@contextmanager
def address_in(file):
    if file == "[vdso]":
        getauxval = ctypes.CDLL(None).getauxval
        getauxval.restype = ctypes.c_ulong
        yield getauxval(AT_SYSINFO_EHDR)
        return
    with open(file, "rb") as stream, \
         mmap.mmap(stream.fileno(), 1, access=mmap.ACCESS_COPY) as mapping:
        yield ctypes.addressof(ctypes.c_char.from_buffer(mapping))


def hold(device, file):
    """Keep FILE's table for as long as DEVICE is open. Returns whether there is one."""
    with address_in(file) as address:
        try:
            fcntl.ioctl(device, IOC_HOLD, HOLD_ARGUMENT.pack(address, 0, 0))
        except FileNotFoundError:
            return False
    return True


def has_table(file):
    with opened() as device:
        return hold(device, file)


def count_walks():
    """As `pacunwind stats` does, but cheaply enough to poll."""
    with opened() as device:
        return sum(STATS_RESULT.unpack(fcntl.ioctl(device, IOC_STATS, bytes(STATS_RESULT.size))))
