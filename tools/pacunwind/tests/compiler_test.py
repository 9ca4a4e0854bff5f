# SPDX-License-Identifier: GPL-2.0-only
"""`pacunwind check` and `explain`, against binutils and Debian's arm64 libraries."""

import random
import re
import struct
from pathlib import Path

from harness import ksft, main, run

HERE = Path(__file__).resolve().parent
LIBC = Path("/usr/aarch64-linux-gnu/lib/libc.so.6")
LIBSTDCXX = Path("/usr/aarch64-linux-gnu/lib/libstdc++.so.6")
PROGRAM = """
    int puts(const char *);
    __attribute__((noinline)) int middle(int n) { char s[n]; s[0] = 0; return puts(s) + n; }
    int main(int argc, char **argv) { return argc > 1 ? middle(argc) + puts(*argv) : 0; }"""

RULES_OF_THREE = ("sp x30 x29", "sp+32 [CFA-24] [CFA-32]", "sp+32 [CFA-24] [CFA-32]", "sp x30 x29")


def cross(tool, *argv, **kwargs):
    return run(f"aarch64-linux-gnu-{tool}", *argv, **kwargs).stdout


def build(name, *options):
    cross("gcc", "-O2", "-mbranch-protection=standard", "-xc", "-", "-o", name, *options,
          input=PROGRAM)
    return name


def explain(path, offsets, status=0):
    """{offset: rule}. A rule is its values with spaces between, or what is said instead."""
    rules = {}
    offsets = list(offsets)
    for start in range(0, len(offsets), 50000):
        text = run("pacunwind", "explain", path, *offsets[start:start + 50000],
                   status=status).stdout
        for offset, kind, values in re.findall(r"(?m)\+0x(\w+): (.*)\n((?:  .*\n)*)", text):
            rules[int(offset, 16)] = " ".join(re.findall(r"= (\S+)", values)) or kind.split(":")[0]
    assert len(rules) == len(set(offsets))
    return rules


def disassemble(path):
    """[(file offset, function, instruction)]"""
    result = []
    for line in cross("objdump", "-dF", "--no-show-raw-insn", path).splitlines():
        if match := re.match(r"(\w+) <(.*)> \(File Offset: 0x(\w+)\):", line):
            function, bias = match[2], int(match[3], 16) - int(match[1], 16)
        elif match := re.match(r" +(\w+):\t(.*)", line):
            result.append((int(match[1], 16) + bias, function, match[2]))
    return result


def rows_by_readelf(path):
    """{address: rule} for the rows of each FDE. In these files addresses are offsets."""
    def value(cell, register):
        if cell[0] == "c":
            return f"[CFA{cell[1:]}]"
        return register if cell in "us" else "x" + cell[1:]

    rows = {}
    for entry in cross("readelf", "-wNF", path).split("\n\n"):
        lines = re.sub(r" \(\w+\)", "", entry).strip().splitlines()
        if not lines or not (match := re.search(r"FDE.*pc=\w+\.\.(\w+)", lines[0])):
            continue
        for line in lines[2:]:
            row = dict(zip(lines[1].split(), line.split()))
            if int(row["LOC"], 16) < int(match[1], 16) and "exp" not in row.values():
                rows[int(row["LOC"], 16)] = " ".join([row["CFA"].removesuffix("+0"),
                                                      value(row.get("ra", "u"), "x30"),
                                                      value(row.get("x29", "u"), "x29")])
    return rows


def test_every_row_equals_readelfs():
    for path in LIBC, LIBSTDCXX:
        expected = rows_by_readelf(path)
        ours = explain(path, expected)
        assert len(expected) > 10000

        # readelf prints "u" both for an untouched return address and for a lost one.
        outermost = {address for address in ours if ours[address] == "outermost frame"}
        assert len(outermost) < 10 and all(" x30 " in expected[a] for a in outermost)

        wrong = [(hex(address), ours[address], rule) for address, rule in expected.items()
                 if address not in outermost and ours[address][:-2] != rule]
        assert not wrong, wrong[:10]


def test_ra_state_follows_the_pac_instructions():
    code = disassemble(LIBSTDCXX)
    expected = {}
    for offset, function, instruction in code:
        if instruction in ("paciasp", "autiasp") and function not in (".init", ".fini"):
            signs = instruction == "paciasp"
            expected.update({offset: "01"[not signs], offset + 4: "01"[signs]})
    assert len(expected) > 5000

    ours = explain(LIBSTDCXX, expected)
    wrong = [hex(offset) for offset, state in expected.items() if ours[offset][-1] != state]
    assert not wrong, wrong[:10]


def test_inferred_rules_agree_with_the_compilers():
    cross("objcopy", "--rename-section", ".eh_frame=.hidden", LIBC, "bare")
    image = bytearray(Path("bare").read_bytes())
    Path("bare").write_bytes(image.replace(struct.pack("<I", 0x6474E550), bytes(4), 1))
    assert "for 0 functions" in run("pacunwind", "check", "bare").stdout

    offsets = [offset for offset, _, instruction in disassemble(LIBC) if instruction != "nop"]
    inferred, known = explain("bare", offsets), explain(LIBC, offsets)

    # A value can be in its register and in its slot at once, so compare like with like.
    compared, wrong = 0, []
    for offset in offsets:
        ours, theirs = inferred[offset].split(), known[offset].split()
        if len(ours) == 3 and len(theirs) == 4:
            compared += 1
            if any(a != b and a[:2] == b[:2] for a, b in zip(ours, theirs)):
                wrong.append(hex(offset))
    ksft.print_msg(f"{compared} of {len(offsets)} inferred, and {len(wrong)} differ")
    assert compared > 0.8 * len(offsets) and len(wrong) < 0.001 * compared, wrong[:20]


def test_cfi_that_is_rare_wrong_or_absent():
    cross("gcc", "-shared", "-nostdlib", HERE / "frames.S", "-o", "frames.so")
    labels = {name: int(address, 16) for address, _, name in
              map(str.split, cross("nm", "frames.so").splitlines())}
    expected = {
        "entry": "sp x30 x29 0",
        "body": "sp+32 [CFA-24] [CFA-32] 1",
        "first_exit": "sp x30 x29 0",
        "second_body": "sp+32 [CFA-24] [CFA-32] 1",
        "with_pc": "sp x30 x29 2",
        "set_unsigned": "sp x30 x29 0",
        "set_with_pc": "sp x30 x29 2",
        "state_by_expression": "sp x30 x29 1",
        "sve": "sp+16+24*VG [CFA-8-8*VG] x29 0",
        "indirect": "[sp+8] [CFA-8-8*VG] lost 0",
        "masked": "inexpressible CFI",
        "in_x15": "sp x15 x29 0",
        "in_x13": "x19+1048576 x13 x29 0",
        "outermost": "outermost frame",
        "late_prologue": "sp+32 [CFA-24] [CFA-32]",
        "late_reload": "x29+32 [CFA-24] [CFA-32] 0",
        "late_authenticate": "sp x30 x29",
        "late_tail_call": "sp x30 x29",
        "moved_on": "sp+64 [CFA-8] x29 0",
        "resolver_entry": "sp+16 [CFA-8] x29",
        "resolver_body": "sp+224 [CFA-8] x29",
        "before_trampoline": "signal trampoline",
        "trampoline": "signal trampoline",
        "bare_entry": "sp x30 x29",
        "bare_saved": "sp+48 [CFA-40] [CFA-48]",
        "bare_call": "x29+48 [CFA-40] [CFA-48]",
        "bare_return": "sp x30 x29",
        "never_returns": "no rule",
        "computed_jump": "no rule",
    }

    # This assembler cannot mark a frame as tagged, but the mark has no data, just as B.
    image = Path("frames.so").read_bytes()
    assert b"zRB\0" in image
    Path("tagged.so").write_bytes(image.replace(b"zRB\0", b"zRG\0"))

    for path in "frames.so", "tagged.so":
        ours = explain(path, [labels[name] for name in expected])
        wrong = {name: ours[labels[name]] for name, rule in expected.items()
                 if ours[labels[name]] != rule}
        assert not wrong, wrong


def test_plt_entries():
    for options in [], ["-Wl,-z,pac-plt"]:
        code = [entry for entry in disassemble(build("program", *options)) if "plt" in entry[1]]
        rules = explain("program", [offset for offset, _, _ in code])
        assert len(code) > 20

        pushed = False
        for offset, _, instruction in code:
            if instruction != "nop":
                assert rules[offset] == f"sp{'+16' * pushed} x30 x29", hex(offset)
            pushed = instruction.startswith("stp") or (pushed and not instruction.startswith("br"))


def rules_of_own_code(path, like=None):
    offsets = [offset for offset, function, instruction in disassemble(like or path)
               if function in ("main", "middle") and instruction != "nop"]
    return list(explain(path, offsets).values())


def test_the_same_rules_however_the_file_was_made():
    expected = rules_of_own_code(build("plain"))
    assert len(set(expected)) >= 4

    no_eh_frame = ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    for options in (["-no-pie"], ["-static"], ["-static-pie"], ["-Wl,-z,separate-code"],
                    ["-Wl,--no-eh-frame-hdr"], ["-Wl,-Ttext-segment=0x7000000", "-no-pie"],
                    no_eh_frame, [*no_eh_frame, "-gz"], [*no_eh_frame, "-gdwarf64"],
                    [*no_eh_frame, "-ffunction-sections", "-Wl,--gc-sections"]):
        assert rules_of_own_code(build("variant", *options)) == expected, options

    for option in "--strip-all", "--strip-section-headers":
        cross("objcopy", option, "plain", "an odd 'name'")
        assert rules_of_own_code("an odd 'name'", like="plain") == expected, option


def section(path, name):
    """Its offset and size."""
    fields = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", cross("readelf", "-SW", path))
    return int(fields[1], 16), int(fields[2], 16)


def patched(image, offset, data):
    return image[:offset] + data + image[offset + len(data):]


def test_bad_files_get_their_name_and_a_cause():
    image = Path(build("good")).read_bytes()
    cie, _ = section("good", ".eh_frame")

    cross("objcopy", "--only-keep-debug", "good", "debug")
    for content, cause in [
        (b"", "not an ELF file"),
        (b"#!/bin/sh\n" * 20, "not an ELF file"),
        (patched(image, 18, b"\x3e"), "not an arm64 file"),
        (Path(build("object", "-c")).read_bytes(), "not a program or a shared library"),
        (Path("debug").read_bytes(), "no code"),
        *((image[:size], "truncated") for size in (4, 20, 63, 64, 300, cie + 9, len(image) - 1)),
    ]:
        Path("bad").write_bytes(content)
        result = run("pacunwind", "check", "bad", "good", status=1)
        assert result.stderr.startswith("pacunwind: bad: ") and cause in result.stderr, \
            (cause, result.stderr)
        assert result.stdout.startswith("good:")


def three_functions(name, directives=""):
    """Only the middle one has the DIRECTIVES. Returns the offsets of each one's instructions."""
    def function(label, extra=""):
        return f"""
            {label}: .cfi_startproc
            stp x29, x30, [sp, #-32]!
            .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24
            nop
            {extra}
            ldp x29, x30, [sp], #32
            .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30
            ret
            .cfi_endproc
            """

    cross("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", name,
          input=function("before") + function("middle", directives) + function("after"))
    code = disassemble(name)
    return [[offset for offset, function, _ in code if function == label]
            for label in ("before", "middle", "after")]


def entries(path):
    """The file offset of each CIE, and of each FDE."""
    start, _ = section(path, ".eh_frame")
    text = cross("readelf", "-wf", path)
    return [[start + int(offset, 16) for offset in re.findall(rf"(?m)^(\w+) \w+ \w+ {kind}", text)]
            for kind in ("CIE", "FDE")]


def check_middle_is_lost(functions, cause, status, rules=("inexpressible CFI",) * 4):
    result = run("pacunwind", "check", "bad", status=status)
    assert result.stdout.startswith("bad:")
    assert re.fullmatch(f"pacunwind: bad: .*{cause}.*; leaving out 1 of its entries\n",
                        result.stderr), (cause, result.stderr)

    before, middle, after = (tuple(explain("bad", offsets, status).values())
                             for offsets in functions)
    assert before == after == tuple(f"{rule} 0" for rule in RULES_OF_THREE), cause
    assert middle == rules, (cause, middle)


def test_an_unknown_instruction_loses_one_function():
    # What follows each opcode would pass for DW_CFA_def_cfa_offset, were it not an operand.
    for opcode in 0x17, 0x1D, 0x30, 0x3F:
        functions = three_functions("bad", f".cfi_escape {opcode}, 0x0e, 64")
        check_middle_is_lost(functions, "unknown call frame instruction", 0)

    # Key B gives the function a CIE of its own, whose last byte is padding.
    functions = three_functions("good", ".cfi_b_key_frame")
    _, fdes = entries("good")
    Path("bad").write_bytes(patched(Path("good").read_bytes(), fdes[1] - 1, b"\x3f"))
    check_middle_is_lost(functions, "unknown call frame instruction", 0)


def test_an_unknown_augmentation_loses_one_function():
    for directives, known, unknown in [(".cfi_b_key_frame", b"zRB", b"zR?"),
                                       (".cfi_b_key_frame", b"zRB", b"z?R"),
                                       (".cfi_personality 0x1b, before", b"zPR", b"z?R")]:
        functions = three_functions("good", directives)
        Path("bad").write_bytes(Path("good").read_bytes().replace(known + b"\0", unknown + b"\0"))
        check_middle_is_lost(functions, "unknown augmentation", 0)


def test_a_corrupt_entry_loses_one_function():
    check_middle_is_lost(three_functions("bad", ".cfi_escape 0x0b"), "never remembered", 1)
    check_middle_is_lost(three_functions("bad", ".cfi_escape 0x0f, 99"), "cut short", 1)

    # These do not say where their function is, so it is like code that has no CFI.
    functions = three_functions("good")
    image, (_, fdes) = Path("good").read_bytes(), entries("good")
    for offset, data, cause in [(4, b"\x08", "does not point to a CIE"),
                                (12, b"\xff\xff\xff\x7f", "past the end of the code")]:
        Path("bad").write_bytes(patched(image, fdes[1] + offset, data))
        check_middle_is_lost(functions, cause, 1, RULES_OF_THREE)


def test_the_entries_around_an_unreadable_one_are_kept():
    functions = three_functions("good", ".cfi_b_key_frame")
    image, (cies, fdes) = Path("good").read_bytes(), entries("good")

    for offset, data, cause, kept in [(cies[1] + 8, b"\x09", "invalid DWARF", [0, 2]),
                                      (fdes[2], b"\xff\xff\xff\x7f", "length", [0, 1])]:
        Path("bad").write_bytes(patched(image, offset, data))
        assert cause in run("pacunwind", "check", "bad", status=1).stderr
        offsets = [offset for i in kept for offset in functions[i]]
        assert explain("bad", offsets, 1) == explain("good", offsets), cause


def test_an_unknown_compression_loses_only_debug_frame():
    build("good", "-g", "-gz", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-static")
    start, _ = section("good", ".debug_frame")
    cross("objcopy", "--remove-section", ".debug_frame", "good", "without")
    Path("bad").write_bytes(patched(Path("good").read_bytes(), start, b"\x63"))

    result = run("pacunwind", "check", "bad")
    assert "cannot decompress" in result.stderr
    assert result.stdout.split()[1:] == run("pacunwind", "check", "without").stdout.split()[1:]

    # The stream starts after a header of 24 bytes.
    Path("bad").write_bytes(patched(Path("good").read_bytes(), start + 24, b"\xff\xff"))
    assert "cannot decompress" in run("pacunwind", "check", "bad", status=1).stderr


def test_bad_command_lines():
    build("good")
    for argv in [], ["frobnicate"], ["check"], ["check", "-x"], ["explain", "good"], \
            *(["explain", "good", offset] for offset in ("", "-1", "12g", "0700", "9" * 30)):
        assert "Usage:" in run("pacunwind", *argv, status=2).stderr
    assert "outside its code" in run("pacunwind", "explain", "good", "0", status=1).stderr
    assert "not a regular file" in run("pacunwind", "check", ".", status=1).stderr


def test_damaged_files_never_crash_it():
    rng = random.Random(1)
    cross("gcc", "-shared", HERE / "frames.S", "-o", "seed")
    image = Path("seed").read_bytes()
    headers = struct.unpack_from("<Q", image, 40)[0]
    targets = [(0, 512), (headers, len(image) - headers), section("seed", ".text"),
               *[section("seed", ".eh_frame")] * 4]

    for i in range(3000):
        damaged = bytearray(image)
        for _ in range(rng.randint(1, 4)):
            start, size = rng.choice(targets)
            damaged[start + rng.randrange(size)] = rng.choice([0, 0xFF, rng.randrange(256)])
        Path(str(i)).write_bytes(damaged)

    result = run("pacunwind", "check", *range(3000), status=1)
    assert "the process that read it" not in result.stderr
    accepted, named = result.stdout.count("  table "), result.stderr.count("pacunwind: ")
    partial = result.stderr.count("; leaving out ")
    assert accepted + named - partial == 3000, (accepted, named, partial)
    assert min(accepted - partial, partial) > 300 and named > partial, (accepted, named, partial)


if __name__ == "__main__":
    main(globals())
