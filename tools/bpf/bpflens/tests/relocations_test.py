# SPDX-License-Identifier: GPL-2.0-only
"""Relocations, against the kernel's core_reloc selftests and against libbpf's own code."""

import functools
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import CLANG, DEBIAN_TOOLS, HERE, KERNELS, TOOL, check
from harness import main, run
from skeleton import extract_objects

SELFTESTS = Path("/linux/tools/testing/selftests/bpf")
OUT = Path(os.environ["O"])


@functools.cache
def oracle():
    sources = [TOOL / f"{name}.c"
               for name in "btf_check btf_ext file object target types util".split()]
    run("gcc", "-O1", "-D_GNU_SOURCE", "-iquote", "/linux/tools/lib/bpf", "-o", OUT / "oracle",
        HERE / "oracle.c", *sources, "-l:libbpf.a", "-lelf", "-lz", "-larchive", "-ljansson")
    return OUT / "oracle"


def compare_with_libbpf(objects, target):
    """Returns the report, once each of its relocations is found equal to libbpf's."""
    report = check(*objects, "--relocations", target=target)
    ours = [(o["name"], r) for o in report for r in o["results"][0]["relocations"]]
    theirs = run(oracle(), target, *objects).stdout.split()
    for (name, relocation), expected in zip(ours, theirs, strict=True):
        outcome = relocation["outcome"]
        assert expected == (relocation["value"] if outcome == "resolved" else outcome), \
            f"{name} on {target}: {relocation}, where libbpf has {expected}"
    return report


def kinds(report):
    return Counter(r["kind"] for o in report for r in o["results"][0]["relocations"])


def core_reloc_cases():
    """The table of the kernel's own test, with its macros expanded."""
    source = re.sub("#include.*", "", (SELFTESTS / "prog_tests/core_reloc.c").read_text())
    table = run("cpp", "-P", input=source).stdout.split("test_cases[] =")[1].split("};")[0]
    for case in re.sub(r'"\s+"', "", table).split(".case_name =")[1:]:
        if target := re.search(r'btf_src_file = "(.*?)"', case):
            yield (case.split('"')[1], re.search(r'bpf_obj_file = "(.*?)"', case)[1], target[1],
                   ".fails = true" in case)


def compile_selftest(name):
    run(*CLANG, "-mcpu=v3", "-w", "-D__TARGET_ARCH_arm64", "-ffreestanding", "-c", "-o", name,
        SELFTESTS / "progs" / name.replace(".bpf.o", ".c"))


def test_the_kernels_core_reloc_cases():
    cases = list(core_reloc_cases())
    assert len(cases) >= 74
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_selftest, {name for case in cases for name in case[1:3]}))

    seen, others = Counter(), {}
    for name, program, target, fails in cases:
        report = compare_with_libbpf([program], target)
        result = report[0]["results"][0]
        assert (result["verdict"] == "FAIL") == fails, f"{name}: {result['findings']}"
        if result["findings"] and not fails:
            others[name] = {f["problem"] for f in result["findings"]}
        seen += kinds(report)

    print(f"# {len(cases)} cases, {sum(c[3] for c in cases)} that fail, {seen.total()} values")
    assert len(seen) == 13, seen
    # That one compares only the bytes that it copied.
    assert others == {"ints___reverse_sign": {"sign"}}, others


def test_libbpf_tools_get_libbpfs_values():
    objects = [path for tool in DEBIAN_TOOLS for path in extract_objects(tool)]
    assert len(objects) == len(check(*DEBIAN_TOOLS)) > 50
    for name, path in KERNELS.items():
        count = kinds(compare_with_libbpf(objects, path)).total()
        print(f"# {name}: {len(objects)} objects, {count} values")
        assert count > 500


def test_libbpf_tools_are_followed_to_the_end():
    report = check(*DEBIAN_TOOLS, **KERNELS)
    programs = sum(len(o["programs"]) for o in report)
    for i, name in enumerate(KERNELS):
        found = {(o["name"], f["program"], f["verdict"])
                 for o in report for f in o["results"][i]["findings"]}
        tally = Counter(verdict for _, _, verdict in found)
        print(f"# {name}: {programs} programs, {dict(tally)}")
        assert tally["UNKNOWN"] <= programs / 20

        # Debian ships them for this kernel. A finding here is ours or theirs to mend.
        assert name != "6.12" or not tally["FAIL"] + tally["MISREAD"], found


main(globals())
