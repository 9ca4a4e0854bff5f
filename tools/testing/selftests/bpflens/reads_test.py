#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""What programs really read from the sample module, and what bpflens says that they will."""

import os

from harness import Skip, ksft, main, require_module, run
from lib import HERE, SAMPLES, load, predict, require_guest

MODULE_BTF = "/sys/kernel/btf/bpflens_sample"

# What the module has in each field, and what is wrong with the way that it is read.
MISREADS = {
    "length": (1500, "shrank"),
    "state": (2, "became-bitfield"),
    "error": (-5, "sign"),
    "mode": (5, "bitfield-changed"),
    "middle": (42, "bitfield-miscompiled"),
}
BITFIELDS = {
    "flag": 1, "small": -7, "colour": 6, "medium": -424242, "wide": 0xfedcba987654321,
    "negative": -4000000000, "whole": -12345, "pad": 21, "across_bytes": 45, "across_words": -9876,
}


def load_module():
    require_module("bpflens_sample")
    if not os.path.exists(MODULE_BTF):
        raise Skip("needs CONFIG_DEBUG_INFO_BTF_MODULES")


def test_the_five_misreads():
    load_module()
    values = load(SAMPLES / "misreads.bpf.o")
    for name, (right, _) in MISREADS.items():
        ksft.print_msg(f"{name} is {right}, and was read as {values[name]}")
        assert int(values[name]) != int(values[f"{name}_fixed"]) == right

    # The file has only a distilled form of the kernel's types, and sysfs has not.
    for module in MODULE_BTF, run("modinfo", "-n", "bpflens_sample").stdout.strip():
        assert predict(SAMPLES / "misreads.bpf.o", module) == \
            {name: {f"MISREAD {problem}"} for name, (_, problem) in MISREADS.items()}


def test_bitfields_by_probe_and_by_load():
    load_module()
    assert load(SAMPLES / "bitfields.bpf.o") == {
        f"{name}_{way}": str(value)
        for name, value in BITFIELDS.items() for way in ("probed", "direct")}
    assert predict(SAMPLES / "bitfields.bpf.o", MODULE_BTF) == {}


def test_guards_convince_both_or_neither():
    answers = load(HERE / "guards.bpf.o")
    refused = {name for name, answer in answers.items() if answer != "accepted"}
    ksft.print_msg(f"of {len(answers)} programs the verifier refused {sorted(refused)}")
    assert 0 < len(refused) < len(answers)
    assert predict(HERE / "guards.bpf.o") == {name: {"FAIL unresolved"} for name in refused}


main(globals(), require_guest)
