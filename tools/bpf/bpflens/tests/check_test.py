# SPDX-License-Identifier: GPL-2.0-only
"""bpflens check: paths, targets, output and bad input."""

import gzip
import json
import lzma
import os
import shutil
import struct
from pathlib import Path

from common import CLANG, KERNELS, SAMPLES, build, check, findings, kernel, verdicts
from harness import main, run

BOTH = "struct s { int a; int gone; };"
ONE = "struct s { long pad; int a; };"
READ_GONE = "PROGRAM(p) { return BPF_CORE_READ(P, gone); }"
FAILS = [("p", "FAIL", "unresolved")]


def on_one(code, *argv, flags=()):
    return verdicts(build(BOTH, code, *flags), *argv, k=kernel(ONE))


def refuses(cause, *argv):
    errors = run("bpflens", *argv, status=2).stderr
    assert cause in errors, errors


def test_a_finding_has_its_line_layouts_and_fix():
    program = build("struct s { int a; };", "\nPROGRAM(p) {\n return BPF_CORE_READ(P, a); }")
    target = kernel("struct s { long pad; short a; };")
    finding, = findings(program, k=target)
    assert (finding["source"]["line"], finding["subject"]) == (3, "s.a")
    assert (finding["compiled"]["size"], finding["target"]["size"]) == (4, 2)

    text = run("bpflens", "check", program, f"--target=new={target}", f"--target=old={program}",
               status=1).stdout
    for part in "test.c:3", "4 bytes at offset 0", "2 bytes at offset 8", "Fix: read it with":
        assert part in text, text
    assert [row.split() for row in text.splitlines()[-2:]] == \
        [["object", "new", "old"], ["test.o", "MISREAD", "ok"]]


def test_a_guard_is_followed():
    guards = {
        "plain": "bpf_core_field_exists(P->gone)",
        "called": "has()",
        "spilled": "({ volatile int x = bpf_core_field_exists(P->gone); x; })",
        "computed": "(bpf_core_field_exists(P->gone) << 3 | 1) > 4",
        "by_size": "bpf_core_type_size(struct s) == 8",
        "by_offset": "!bpf_core_field_offset(P->a)",
        "by_type": "bpf_core_type_exists(struct other)",
        "by_match": "bpf_core_type_matches(struct s)",
        "by_enum": "bpf_core_enum_value_exists(enum e, E)",
    }
    code = """struct other { int x; }; enum e { E };
        static __noinline int has(void) { return bpf_core_field_exists(P->gone); }"""
    for sense in "", "!":
        programs = "".join(f"PROGRAM({name}) {{ return {sense}({guard}) ? "
                           "BPF_CORE_READ(P, gone) : 0; }\n" for name, guard in guards.items())
        for cpu in "v1", "v3", "v4":
            found = on_one(code + programs, flags=[f"-mcpu={cpu}"])
            assert found == [(name, "FAIL", "unresolved") for name in sorted(guards) if sense], \
                (cpu, found)


def test_input_is_no_guard():
    assert on_one("int x; PROGRAM(p) { return x ? BPF_CORE_READ(P, gone) : 0; }") == FAILS


def test_callbacks_and_global_functions_are_reached():
    assert on_one("""static int each(__u32 i, void *c) { return BPF_CORE_READ(P, gone); }
        PROGRAM(p) { return bpf_loop(3, each, 0, 0); }""") == FAILS
    assert on_one("""__noinline int g(int x) { return x ? BPF_CORE_READ(P, gone) : 0; }
        PROGRAM(p) { return g(bpf_core_field_exists(P->gone)); }""") == FAILS
    assert on_one("""__noinline int unused(void) { return BPF_CORE_READ(P, gone); }
        PROGRAM(p) { return 0; }""") == []


def test_a_setting_makes_it_conditional():
    for declaration, name in (("const volatile int wants = 0;", "wants"),
                              ("extern int CONFIG_X __kconfig __weak;", "CONFIG_X")):
        code = f"{declaration} PROGRAM(p) {{ return {name} > 2 ? BPF_CORE_READ(P, gone) : 0; }}"
        assert on_one(code) == [("p", "CONDITIONAL", "unresolved")]
        assert findings("test.o", k="kernel.o")[0]["depends_on"] == name
        assert on_one(code, f"--set={name}=3") == FAILS
        assert on_one(code, f"--set={name}=2") == []
    refuses("typo: no object has", "check", "test.o", "--set=typo=1")


def test_a_setting_that_does_not_matter():
    assert on_one("""const volatile int wants = 0;
        PROGRAM(p) { if (wants) bpf_ktime_get_ns(); return BPF_CORE_READ(P, gone); }""") == FAILS


def test_a_long_loop_does_not_hide_what_follows():
    assert on_one("""PROGRAM(p) {
        #pragma nounroll
        for (int i = 0; i < 10000; i++) if (bpf_get_prandom_u32()) bpf_ktime_get_ns();
        return BPF_CORE_READ(P, gone); }""")[0][1] in ("FAIL", "UNKNOWN")


def test_a_spent_budget_is_never_clean():
    code = "PROGRAM(p) {" + "if (bpf_get_prandom_u32()) bpf_ktime_get_ns();" * 100 + "return 0; }"
    assert on_one(code) == []
    assert on_one(code, "--budget=200") == [("p", "UNKNOWN", "too-complex")]


def test_paths_that_multiply_are_still_quick():
    calls = "".join(f"static __noinline int f{i + 1}(int x) {{ return "
                    + " + ".join(f"f{i}(x + {j})" for j in range(12)) + "; }\n" for i in range(7))
    assert on_one("static __noinline int f0(int x) { return bpf_get_prandom_u32() + x; }\n"
                  + calls + "PROGRAM(p) { return f6(1); }") == [("p", "UNKNOWN", "too-complex")]


def test_changes_that_are_harmless():
    for was, now, code in (
            ("unsigned a", "long pad; unsigned a", "BPF_CORE_READ(P, a)"),
            ("unsigned a", "unsigned long a", "BPF_CORE_READ(P, a)"),
            ("unsigned a", "unsigned short a", "P->a"),
            ("char a", "unsigned char a", "BPF_CORE_READ(P, a)"),
            ("unsigned a:3", "long pad; unsigned a:3", "P->a"),
            ("unsigned a:3", "int pad:9; int a:13", "BPF_CORE_READ_BITFIELD(P, a)"),
            ("unsigned a", "short pad:2; short a:9", "BPF_CORE_READ_BITFIELD_PROBED(P, a)"),
            ("long a", "short a", "({ long x = 0; bpf_core_read(&x, bpf_core_field_size(P->a),"
                                  "&P->a); x; })")):
        program = build(f"struct s {{ {was}; }};", f"PROGRAM(p) {{ return {code}; }}")
        assert verdicts(program, k=kernel(f"struct s {{ {now}; }};")) == [], (was, now, code)


def test_big_endian_reads_the_other_end():
    program = build("struct s { unsigned a; };", "PROGRAM(p) { return BPF_CORE_READ(P, a); }",
                    "--target=bpfeb")
    target = kernel("struct s { unsigned long a; };", "--target=bpfeb")
    assert verdicts(program, k=target) == [("p", "MISREAD", "grew")]


def test_with_no_target():
    for name in "misreads", "context":
        run(*CLANG, "-DWITHOUT_THE_HEADER", "-c", SAMPLES / f"{name}.bpf.c", "-o", name)
    assert verdicts("misreads") == [("middle", "MISREAD", "bitfield-miscompiled")]
    assert [problem for _, _, problem in verdicts("context")] == ["moved-context"] * 11


def test_the_type_of_program_decides_whether_its_context_may_move():
    plain = ["kprobe/f", "?tp/a/b", "uprobe.multi/f", "kprobe.session/f", "netfilter", "syscall"]
    rewritten = ["cgroup/sock", "perf_event", "tcx/ingress", "tpx"]
    program = build("", "".join(f"""SEC("{section}") int p{i}(int *ctx) {{
        asm volatile("%0 += 4" : "+r"(ctx)); return *ctx; }}\n"""
                                for i, section in enumerate(rewritten + plain)))
    for member, refused in ("off", rewritten + plain), ("delta", rewritten):
        target = kernel(f"struct bpf_reg_state {{ int {member}; }} state; {ONE}")
        assert verdicts(program, k=target) == \
            [(f"p{i}", "FAIL", "moved-context") for i in range(len(refused))], member


def test_modules_as_debian_ships_them():
    module, = Path("/kernel/modules/kernel").rglob("ib_core.ko*")
    program = build("struct ib_gid_table { int sz; };",
                    "PROGRAM(p) { return BPF_CORE_READ((struct ib_gid_table *)ctx, sz); }")
    assert verdicts(program, k=KERNELS["6.12"]) == FAILS
    assert verdicts(program, k=f"{KERNELS['6.12']},{module}") == []
    refuses(module.name, "check", program, f"--target=k={module}")


def test_any_form_of_a_file_gives_the_same():
    program, target = build(BOTH, READ_GONE), kernel(ONE)
    run("objcopy", "-I", "elf64-little", "--dump-section", ".BTF=raw.btf", target, "copy")
    Path("raw.gz").write_bytes(gzip.compress(Path("raw.btf").read_bytes()))
    Path("elf.xz").write_bytes(lzma.compress(Path(target).read_bytes()))
    shutil.copy(target, "a, b=c")
    run("zstd", program, "-o", "program.zst")
    run("bpftool", "gen", "object", "linked.o", program)
    run("gcc", "-xc", "-", "-o", "skeleton", "-lbpf",
        input=run("bpftool", "gen", "skeleton", "linked.o").stdout
        + "int main(void) { return !linked__open(); }")

    for form in "raw.btf", "raw.gz", "elf.xz", "a, b=c":
        assert verdicts(program, k=form) == FAILS, form
    for form in "program.zst", "linked.o", "skeleton":
        assert verdicts(form, k=target) == FAILS, form


def test_a_compressed_kernel_image():
    Path("vmlinuz").write_bytes(gzip.compress(Path(KERNELS["6.12"]).read_bytes(), 1))
    plain, packed = check(build("struct task_struct { int pid; };", """PROGRAM(p) {
        return BPF_CORE_READ((struct task_struct *)ctx, pid); }"""), "--relocations",
                          a=KERNELS["6.12"], b="vmlinuz")[0]["results"]
    assert plain["relocations"] == packed["relocations"] != []


def test_names_stay_text():
    name = os.fsdecode(b'"\x1b[2J\xff\n.o')
    shutil.copy(build(BOTH, READ_GONE), name)
    assert "\x1b" not in run("bpflens", "check", name).stdout
    assert json.loads(run("bpflens", "check", "--json", name).stdout)[0]["name"].startswith('"')


def test_bad_objects():
    whole = Path(build(BOTH, READ_GONE)).read_bytes()
    Path("empty").touch()
    Path("half").write_bytes(whole[:len(whole) // 2])
    Path("half.gz").write_bytes(gzip.compress(whole)[:500])
    build("", "PROGRAM(p) { return 0; }", "-g0", name="bare")

    for name, cause in (("missing", "No such file"), ("empty", "empty"), (".", ""),
                        ("half", "it is truncated"), ("half.gz", "truncated"),
                        ("bare", "it has no BTF"), ("/usr/bin/true", "it is not a BPF object")):
        refuses(f"{name}: {cause}", "check", name)

    result = run("bpflens", "check", "half", "test.o", status=2)
    assert result.stdout.split()[-2:] == ["test.o", "ok"]


def test_bad_targets():
    program = build(BOTH, READ_GONE)
    Path("half").write_bytes(Path(KERNELS["6.12"]).read_bytes()[:1 << 20])
    for target, cause in (("k=missing", "missing: No such file"), ("kernel", "NAME=KERNEL"),
                          ("k=half", "half: no whole BTF"),
                          ("k=/usr/bin/true", "true: it has no BTF")):
        refuses(cause, "check", program, "--target", target)


def test_btf_that_refers_to_what_it_lacks():
    """Each word of the types in turn is made too large to be an ID or a name."""
    whole = Path(build("enum e { E }; struct s { int a; enum e b[2]; int (*gone)(int); };",
                       "int x; PROGRAM(p) { return bpf_core_type_matches(struct s) + x; }")
                 ).read_bytes()
    header = whole.index(struct.pack("=HBBI", 0xeb9f, 1, 0, 24))
    offset, size = struct.unpack_from("=II", whole, header + 8)
    start, refusals = header + 24 + offset, 0
    for at in range(start, start + size, 4):
        Path("bad").write_bytes(whole[:at] + struct.pack("=I", 0xf0000) + whole[at + 4:])
        for argv in ["bad", "--target=k=test.o"], ["test.o", "--target=k=bad"]:
            result = run("bpflens", "check", *argv, status=None)
            assert result.returncode in (0, 1, 2), (at - start, argv, result)
            refusals += "corrupt" in result.stderr
    assert refusals


def test_the_header_says_when_it_has_no_effect():
    include = "#include <bpflens/context.h>\n"
    assert not run(*CLANG, "-fsyntax-only", "-xc", "-", input=include).stderr
    assert "needs clang 18" in run("gcc", CLANG[4], "-fsyntax-only", "-xc", "-",
                                   input=include).stderr
    assert "include it first" in run(*CLANG, "-fsyntax-only", "-xc", "-", status=1,
                                     input="#include <linux/bpf.h>\n" + include).stderr


main(globals())
