#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's stack at every instruction, against a shadow stack. See steps/stepper.c."""

import re
from collections import Counter
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from harness import Skip, ksft, main, run
from lib import HAS_PAC, LIBC, require_guest, tables_for

HERE = Path(__file__).resolve().parent
LIBRARIES = ["ld-linux-aarch64.so.1", "libc.so.6", "libstdc++.so.6", "libgcc_s.so.1"]
EVERYDAY = ["frames", "libc"] * 4 + ["huge"]

totals = Counter()
cleanup = ExitStack()


@cache
def load_libraries():
    """Once, for all the cases."""
    cleanup.enter_context(
        tables_for(HERE / "libbare.so", "[vdso]", *map(LIBC.with_name, LIBRARIES)))


def step(variant, *scenes, excused="$^", **env):
    """No stack may be wrong, unless by CFI's fault at a place that EXCUSED matches."""
    program = HERE / f"scenes-{variant}"
    if not program.exists():
        totals["skipped"] += 1
        raise Skip("needs clang and lld when it is built")

    # Loaded beforehand, since the first step comes sooner than a table would.
    load_libraries()
    with tables_for(program):
        result = run(HERE / "stepper", program, *scenes, status=None, env=env)
    if result.returncode == ksft.KSFT_SKIP:
        totals["skipped"] += 1
        raise Skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr

    *findings, last = result.stdout.splitlines()
    blamed = [line for line in findings if line.startswith("CFI")]
    ksft.print_msg(f"{variant} {' '.join(sorted(set(scenes)))}: {last}")
    for place, count in Counter(re.sub(r"\+0x\w+", "", line) for line in blamed).items():
        ksft.print_msg(f"{place}, for {count} steps")

    counts = {name: int(value) for name, value in (item.split("=") for item in last.split())}
    totals.update(counts)
    assert counts["wrong"] == 0 and counts["steps"] > 50, \
        "\n".join(line for line in findings if line not in blamed)
    assert all(re.search(excused, line) for line in blamed), sorted(set(blamed))[:10]
    return counts


def everyday_test(variant):
    def test():
        # GCC's probing loop for a huge frame forgets the registers that were saved before it.
        counts = step(variant, *EVERYDAY,
                      excused=r"\(huge_frame" if variant == "gcc-hardened" else "$^")
        assert counts["signals"] > 10 and counts["nested"] > 0
        assert (counts["with_pac"] > 0) == HAS_PAC
    return test


for name in ("gcc-pac gcc-plain gcc-O0 gcc-hardened gcc-static gcc-debug-frame gcc-lld "
             "clang-pac clang-plain clang-O0 clang-hardened clang-Oz").split():
    globals()[f"test_{name}"] = everyday_test(name)


def test_the_stepper_can_tell_a_wrong_stack():
    output = run(HERE / "stepper", HERE / "scenes-gcc-pac", "sign_state").stdout
    assert "Wrong at frame" in output and " wrong=0 " not in output


def test_threads():
    # Up to its first branch, a new thread is covered by the CFI of its parent's clone().
    step("gcc-pac", "threads", excused="libc.so")


def test_longjmp():
    # Its CFI describes the jmp_buf, in which the addresses are scrambled.
    step("gcc-pac", "jumps", excused="libc.so")


def test_exceptions_in_flight():
    # For the last three instructions before the jump to a handler, no frame is left.
    counts = step("clang-pac", "exceptions", LD_BIND_NOW="1",
                  excused=r"libgcc_s.*\(_Unwind_(RaiseException|Resume)\)")
    assert counts["cfi_wrong"] < 10


def test_a_pac_library_with_no_unwind_sections():
    assert "for 0 functions" in run("pacunwind", "check", HERE / "libbare.so").stdout
    step("gcc-pac", "no_unwind_sections")


def test_two_epilogues_and_an_early_sign_state():
    step("gcc-pac", "sign_state")


def test_jit_and_go_frames_under_a_large_frame():
    step("gcc-pac", "jit")


def test_the_vdso():
    step("gcc-pac", "vdso")


def test_sve_frames_at_two_vector_lengths():
    for variant in "gcc-pac", "gcc-O0", "clang-pac", "clang-O0", "clang-hardened":
        step(variant, "sve")

    # GCC's probing loops have the same fault here as in a huge frame.
    step("gcc-hardened", "sve", excused="has_a_local|saves_vectors")


def test_frames_of_4_kib_up_to_and_past_perfs_limit():
    assert step("gcc-pac", "deep")["deepest"] > 127


def test_the_steps_are_many_and_few_have_wrong_cfi():
    ksft.print_msg(f"{totals['steps']} steps, {totals['wrong']} wrong, "
                   f"{totals['cfi_wrong']} with wrong CFI, {totals['signals']} signals")
    if totals["skipped"]:
        raise Skip("needs the steps of the cases that were skipped")
    assert totals["steps"] >= 100000 and totals["cfi_wrong"] < 0.001 * totals["steps"]


if __name__ == "__main__":
    with cleanup:
        main(globals(), lambda: require_guest("pacunwind"))
