#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""bpflens syms, against the kernel's own records as perf took them, and against kallsyms."""

import json
import os
import re
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

from harness import Skip, main, require_32_bit_tasks, require_programs, run, wait_for
from lib import HERE, require_guest

CALLS, BARE = HERE / "calls.bpf.o", HERE / "calls-bare.bpf.o"
KPTR_RESTRICT = Path("/proc/sys/kernel/kptr_restrict")

# The symbols of the programs that somebody else had loaded when a test began.
others = []


@contextmanager
def kptr_restrict(level):
    before = KPTR_RESTRICT.read_text()
    KPTR_RESTRICT.write_text(str(level))
    try:
        yield
    finally:
        KPTR_RESTRICT.write_text(before)


@contextmanager
def loaded(path, *programs, under=()):
    """They have all gone again when the block is left."""
    before = syms()
    with subprocess.Popen([*under, "bpftry", "--hold", path, *programs], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for name in programs:
            assert process.stdout.readline() == f"{name} accepted\n"
        yield
    wait_for(lambda: syms() == before)


def is_ours(address, name):
    return all((int(address, 16), name) != (int(other["address"], 16), other["name"])
               for other in others)


def parse_symbols(lines):
    return [symbol for symbol in map(json.loads, lines)
            if is_ours(symbol["address"], symbol["name"])]


def syms(*options):
    return parse_symbols(run("bpflens", "syms", "--json", *options).stdout.splitlines())


def read_records(path):
    """Symbols and programs, as stock perf prints them."""
    with kptr_restrict(2):
        text = run("perf", "script", "-i", path, "--show-bpf-events", "-F", "time").stdout
    symbols = re.findall(r"PERF_RECORD_KSYMBOL addr (\w+) len (\d+) type 1 flags (\w+) name (\S+)",
                         text)
    events = re.findall(r"PERF_RECORD_BPF_EVENT type (\d), flags 0, id (\d+)", text)
    other_ids = {other["program"] for other in others}
    return ([symbol for symbol in symbols if is_ours(symbol[0], symbol[-1])],
            [event for event in events if int(event[-1]) not in other_ids])


def compare_with_the_kernels(path, *programs):
    with loaded(path, *programs, under="perf record -q -N -B --synth=no -e dummy -o k --".split()):
        run("bpflens", "syms", "--records", "ours")
        listed = {(s["address"][2:], s["name"]) for s in syms()}
        kallsyms = run("grep", r"bpf_prog_.*\[bpf\]", "/proc/kallsyms").stdout

    symbols, events = read_records("ours")
    their_symbols, their_events = read_records("k")
    # libbpf loads small programs of its own to see what the kernel can do.
    theirs = {address: (address, *rest) for address, *rest in their_symbols if rest[1] == "0x0"}

    assert symbols == [theirs[address] for address, *_ in symbols]
    assert listed == {(address, name) for address, _, _, name in symbols} == \
        {(address, name) for address, _, name, _ in map(str.split, kallsyms.splitlines())
         if is_ours(address, name)}
    assert len(events) == len(programs) and set(events) <= set(their_events)
    return [re.sub("^bpf_prog_[0-9a-f]{16}_", "", name) for *_, name in symbols]


def test_with_sub_programs():
    assert compare_with_the_kernels(CALLS, "with_sub_programs_and_a_long_name", "alone") == \
        ["with_sub_programs_and_a_long_name", "a_name_longer_than_that_of_any_program", "twice",
         "alone"]


def test_without_btf():
    assert compare_with_the_kernels(BARE, "with_sub_programs_and_a_long_name", "alone") == \
        ["with_sub_progra", "F", "F", "alone"]


def test_beside_somebody_elses_program():
    with loaded(CALLS, "another"):
        others.extend(syms())
        assert compare_with_the_kernels(CALLS, "alone") == ["alone"]


def test_following_an_address_that_is_used_again():
    def events():
        return parse_symbols(Path("log").read_text().split("\n")[:-1])

    def holders():
        names = {}
        for event in events():
            if event["event"] == "load" and event["name"].endswith(("_alone", "_another")):
                names.setdefault(int(event["address"], 16) & ~63, set()).add(event["name"])
        return max(map(len, names.values()), default=0)

    with loaded(CALLS, "with_sub_programs_and_a_long_name"), open("log", "w") as log, \
         subprocess.Popen(["bpflens", "syms", "--follow", "--json", "--records", "ours"],
                          stdout=log) as follower:
        try:
            wait_for(lambda: len(events()) == 3)
            for name in ["alone", "another"] * 10:
                with loaded(CALLS, name):
                    snapshot = syms()[-1]
                    assert syms("--resolve", snapshot["address"])[0]["name"].endswith(name)
                    wait_for(lambda: any(all(event[key] == snapshot[key] for key in (
                        "event", "address", "length", "name")) for event in events()))
                if holders() > 1:
                    break
            wait_for(lambda: events()[-1]["event"] == "unload" and
                     events()[-1]["address"] == snapshot["address"])
        finally:
            follower.terminate()

    assert (follower.returncode, holders()) == (0, 2)
    live = {}
    for event in events():
        if event["event"] == "load":
            assert event["address"] not in live, event
            live[event["address"]] = event["name"]
        else:
            assert live.pop(event["address"], event["name"]) == event["name"]
    assert len(live) == 3
    assert [(f"0x{address}", name) for address, _, _, name in read_records("ours")[0]] == \
        [(event["address"], event["name"]) for event in events()]


def test_an_address_has_its_function_and_line():
    with loaded(CALLS, "with_sub_programs_and_a_long_name"):
        twice = syms()[2]
        last = int(twice["address"], 16) + twice["length"] - 4
        text = run("bpflens", "syms", "--resolve", hex(last)).stdout
        assert re.fullmatch(rf"{twice['name']}\+{twice['length'] - 4:#x} \S*calls.bpf.c:11: "
                            r"return 2 \* n .*\n", text), text
        assert "no BPF program" in run("bpflens", "syms", "--resolve", "1000", status=1).stderr


def test_a_32_bit_build_prints_the_same():
    tool = [HERE / "armhf/ld-linux-armhf.so.3", "--library-path", HERE / "armhf",
            HERE / "armhf/bpflens", "syms"]
    if not tool[0].exists():
        raise Skip("needs the 32-bit bpflens, which is built with ARCH=arm64")
    require_32_bit_tasks(tool[0], "--version")

    with loaded(CALLS, "with_sub_programs_and_a_long_name"), loaded(BARE, "alone"):
        assert len(syms()) == 4
        for options in [], ["--json"], ["--resolve", syms()[1]["address"]], ["--records", "-"]:
            assert run(*tool, *options).stdout == run("bpflens", "syms", *options).stdout


if os.uname().machine != "aarch64":
    del test_a_32_bit_build_prints_the_same


def test_it_says_why_it_sees_nothing():
    with loaded(CALLS, "alone"):
        assert "CAP_SYS_ADMIN" in run("bpflens", "syms", user=65534, status=2).stderr
        with kptr_restrict(2):
            assert "kptr_restrict" in run("bpflens", "syms", status=2).stderr


def setup():
    require_guest()
    require_programs("perf")
    others.clear()
    others.extend(syms())


with nullcontext() if os.geteuid() else kptr_restrict(1):
    main(globals(), setup)
