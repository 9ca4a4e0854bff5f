# SPDX-License-Identifier: GPL-2.0-only
"""Write a first input for fuzz_walk.c: a table with each kind of rule, and a stack."""

import random
import struct
import sys

SP, CFA = 31, 32


def value(base: int, offset: int = 0, load: int = 0) -> bytes:
    return struct.pack("<ihBB", offset, 0, base, load)


rules = [struct.pack("<B27x", kind) for kind in range(4)] + [
    b"\4\0\0\0" + value(SP) + value(30) + value(29),
    b"\4\0\0\0" + value(SP, 32) + value(CFA, -24, 1) + value(CFA, -32, 1),
    b"\5\0\0\0" + value(29, 16) + value(CFA, -8, 1) + value(CFA, -16, 1),
]
rows = [struct.pack("<HH", 64 * i, rule) for i, rule in enumerate([0, 1, 2, 3, 4, 5, 5, 6, 5])]
table = struct.pack("<IIIIQ", 1, len(rules), 1, len(rows), 0) + b"".join(rules)
table += struct.pack("<II", 0, len(rows)) + b"".join(rows)

rng = random.Random(1)
code = [rng.randrange(2, 8) << 10 | rng.randrange(48, 256) for _ in range(200)]
words = [*code[:29], 1 << 10 | 8, code[30], 1 << 10, *code[32:]]
sys.stdout.buffer.write(bytes([len(table) // 4]) + table + struct.pack("<200H", *words))
