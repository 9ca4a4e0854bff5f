# SPDX-License-Identifier: GPL-2.0-only
"""bpflens layout, in both byte orders, and the tool's builds for other machines."""

import json
import os
import random
import re
from pathlib import Path

from common import HERE, KERNELS, SAMPLES, TOOL, kernel
from harness import main, run

EXAMPLE = "struct s { int a; int b1:9; int b2:4; struct { short x[3]; } in[2]; };"
ORDER = "offset", "size", "exists", "signed", "left_shift", "right_shift"
MACHINES = {
    "s390x": (["clang-19", "--target=s390x-linux-gnu", "-fuse-ld=lld", "-static", "-idirafter",
               "/usr/include"], ["qemu-s390x"]),
    "this machine": (["gcc"], []),
}


def layout(field, target, *options):
    output = run("bpflens", "layout", field, f"--target=k={target}", "--json", *options).stdout
    return [int(json.loads(output)[0]["layout"][key]) for key in ORDER]


def test_the_six_values():
    little, big = kernel(EXAMPLE), kernel(EXAMPLE, "--target=bpfeb", name="big.o")
    assert layout("s.b2", little) == layout("s.b2", big, "--endian=little") == [4, 4, 1, 1, 51, 60]
    assert layout("s.b2", big) == layout("s.b2", little, "--endian=big") == [4, 4, 1, 1, 41, 60]
    assert layout("s.in[1].x[2]", little)[:2] == [16, 2]


def test_a_row_for_each_target():
    rows = run("bpflens", "layout", "mm_struct.mm_lock_seq", status=1,
               *(f"--target={name}={path}" for name, path in KERNELS.items())).stdout
    assert [row.split()[:2] for row in rows.splitlines()] == \
        [["target", "exists"], ["6.12", "1"], ["6.1", "0"]]


def test_a_bad_field():
    for field in "s..a", "s.in[x]", "s.in[1", "s":
        run("bpflens", "layout", field, f"--target=k={kernel(EXAMPLE)}", status=2)


def read_natively(header):
    """The BTF is pahole's, from the very program that then reads the fields."""
    fields = re.findall(r"X\(\w+, ([\w.]+),", header.read_text())
    for compiler, emulator in MACHINES.values():
        run(*compiler, "-g", "-w", "-include", header, HERE / "native.c", "-o", "native")
        run("pahole", "--btf_encode_detached=native.btf", "native")
        values = [n for field in fields for n in layout(f"bpflens_bitfields.{field}", "native.btf")]
        result = run(*emulator, "./native", input=" ".join(map(str, values)), status=None)
        assert (result.returncode, len(result.stdout.splitlines())) == (0, len(fields)), \
            result.stdout


def test_the_samples_bitfields_natively():
    read_natively(SAMPLES / "bitfields.h")


def test_seeded_bitfields_natively():
    rng = random.Random(1)
    members, values = "", ""
    for i in range(60):
        sign, size = rng.choice("su"), rng.choice((8, 16, 32, 64))
        bits = rng.randint(1, size)
        members += f"__{sign}{size} f{i}{f':{bits}' * (rng.random() < 0.85)};"
        values += f" X(f{i}, f{i}, {rng.getrandbits(64)}ULL)"
    Path("seeded.h").write_text(f"""#include <linux/types.h>
        struct bpflens_bitfields {{ {members} }};
        #define BPFLENS_FOR_EACH_BITFIELD(X) {values}\n""")
    read_natively(Path("seeded.h").resolve())


def test_it_compiles_for_32_bit_mips():
    run("make", "-C", TOOL, f"-j{os.cpu_count()}", f"O={Path.cwd()}", "objects",
        "CC=clang-19 --target=mipsel-linux-gnu --sysroot=/usr/mipsel-linux-gnu "
        "-idirafter /usr/mipsel-linux-gnu/include -idirafter /usr/include",
        "EXTRA_CFLAGS=-Werror")
    assert Path("program.o").read_bytes()[4:20:14] == bytes([1, 8])  # ELFCLASS32, EM_MIPS


main(globals())
