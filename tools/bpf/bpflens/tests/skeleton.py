# SPDX-License-Identifier: GPL-2.0-only
"""The objects in a skeleton binary, for programs that cannot find them there."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path


def extract_objects(binary: Path) -> Iterator[Path]:
    """Into the current folder."""
    data = binary.read_bytes()
    for match in re.finditer(rb"\x7fELF.{14}\xf7\0", data, re.DOTALL):
        table, count = struct.unpack_from("<40xQ12xH", data, match.start())
        name = Path(f"{binary.name}.{match.start()}.o")
        name.write_bytes(data[match.start():match.start() + table + 64 * count])
        yield name
