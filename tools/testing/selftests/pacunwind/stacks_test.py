#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Profile pacmix, and hold what stock perf prints against the program's own record."""

import ctypes
import importlib.util
import os
import platform
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import device
import perf_script
import tracefs
from harness import Skip, ksft, main, require_32_bit_tasks, run, wait_for
from lib import (HAS_PAC, LIBC, PERF, copy_pacmix, mounted, read_stacks, require_guest,
                 require_own_module, stats, tables_for)
from recording import TIMED_PERF, TIMEOUT, python_loop, record, wait_for_walks, workload

RECORD = ["pacunwind", "record", *TIMED_PERF]


def pacmix(program="pacmix"):
    """It runs until it is told to stop."""
    return [program, "100000", "record"]


def read_record():
    return perf_script.Record(Path("record").read_text())


def share_exact(stacks, at_least=300):
    matching, total = read_record().score(stacks)
    ksft.print_msg(f"{matching} of {total} stacks match")
    assert total >= at_least
    return matching / total


def test_pacmix_is_exact():
    stripped = stats()["stripped"]
    recording = record(*RECORD, "--", *pacmix(), samples=8000)

    # Without this, a CPU that signs nothing would pass for one that does.
    signers = {f"{key}_{shape}" for key in ("keya", "keyb")
               for shape in ("small", "large", "two_exits")}
    assert read_record().signed == (signers if HAS_PAC else set())
    ksft.print_msg(f"{len(read_record().signed)} functions had signed return addresses")

    # The whole run includes the wait for the table of the library that pacmix opens.
    assert share_exact(recording.stacks, at_least=1000) >= 0.99
    assert share_exact(recording.settled) == 1
    assert (stats()["stripped"] > stripped) == HAS_PAC


def test_stock_perf_fails_the_same_comparison():
    require_own_module()
    run("rmmod", "pacunwind")

    # With no module to count the samples, go by what perf has written from a small ring.
    with workload("perf", "record", *PERF, "-g", "-m", "64K", "--", *pacmix()):
        goal = os.path.getsize("perf.data") + (128 << 10)
        wait_for(lambda: os.path.getsize("perf.data") > goal, TIMEOUT)
    assert share_exact(read_stacks()) < 0.1


def test_a_grandchild_gets_tables():
    recording = record(*RECORD, "-g", "-e", "cycles:u", "--",
                       "sh", "-c", f"({' '.join(pacmix())}; true); true")
    assert share_exact(recording.settled) == 1


def test_run_serves_plain_perf():
    recording = record("pacunwind", "run", "--", "perf", "record", *TIMED_PERF,
                       "-e", "cpu-clock/call-graph=fp/", "--", *pacmix())
    assert share_exact(recording.settled) == 1


def test_loaded_tables_serve_perf_g_with_no_leaf_caller_twice():
    folder = Path(shutil.which("pacmix")).parent
    with tables_for(folder / "pacmix", *folder.glob("*.so"), LIBC), \
         workload("perf", "record", *PERF, "-g", "--", *pacmix()):
        wait_for_walks(2000)

    leaves = [stack for stack in read_stacks()
              if stack.user_frames and stack.user_frames[0].symbol == "pacmix_leaf"]
    matching, total = read_record().score(leaves)
    assert matching == total > 100, (matching, total)


def test_attaches_to_a_process_whose_library_was_replaced():
    folder = copy_pacmix("bin")
    with workload(*pacmix(folder / "pacmix")) as pid:
        shutil.copy(folder / "libpacmix_plain.so", "new")
        os.rename("new", folder / "libpacmix_keyb.so")

        # The recording lasts until cat's input is closed.
        before = stats()
        with subprocess.Popen(["pacunwind", "record", *PERF, "-p", str(pid), "--", "cat"],
                              stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True) as recorder:
            wait_for(lambda: device.count_walks() >= before["walks"] + 1000 or
                     recorder.poll() is not None, TIMEOUT)
            errors = recorder.communicate()[1]
        after = stats()
    assert recorder.returncode == 0, errors

    # perf cannot name code in a deleted file, so ask the kernel how the walks went.
    walks, exact = (after[key] - before[key] for key in ("walks", "exact"))
    assert exact >= 0.99 * walks > 100, (exact, walks)


def test_exact_on_overlayfs_in_an_odd_path():
    for name in "lower", "upper", "work":
        os.mkdir(name)
    copy_pacmix("lower/bin")
    os.mkdir("a b;$c")

    # That it unmounts shows that nothing stays pinned.
    with mounted("-t", "overlay", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work",
                 "a b;$c"):
        assert share_exact(record(*RECORD, "--", *pacmix("a b;$c/bin/pacmix")).settled) == 1


def test_a_corrupt_library_does_not_stop_a_recording():
    library = copy_pacmix("bin") / "libpacmix_keyb.so"
    image = library.read_bytes()
    assert b"\x01zRB\0" in image
    library.write_bytes(image.replace(b"\x01zRB\0", b"\x01zR?\0"))

    stacks = record(*RECORD, "--", *pacmix("bin/pacmix"), no_table=library, samples=1500,
                    until=lambda: str(library) in Path("errors").read_text()).settled
    errors = Path("errors").read_text()
    assert errors.count(f"{library}: corrupt CFI") == 1, errors

    # The stacks that do not pass through it are as good as ever.
    calls = read_record()
    clean = [stack for stack in stacks if all("keyb" not in f.file for f in stack.frames)]
    assert len(clean) > 20 and all(map(calls.matches, clean))
    assert not all(map(calls.matches, stacks))


def test_python_reaches_main_through_what_it_dlopens():
    module = importlib.util.find_spec("_decimal")
    if not module or not module.has_location:
        raise Skip("needs a Python whose _decimal module is a shared library")
    recording = record(*RECORD, "--", *python_loop("decimal", "decimal.Decimal(7).ln()"))

    stacks = [stack.user_frames for stack in recording.settled
              if any(frame.file.startswith("_decimal") for frame in stack.frames)]
    whole = [frames for frames in stacks
             if [frame.symbol for frame in frames[-4:]][::3] == ["Py_BytesMain", "_start"]]
    assert len(whole) == len(stacks) > 400, (len(whole), len(stacks))


def is_leafloop(process):
    """Its last preparation is to catch SIGALRM."""
    caught = re.search(r"SigCgt:\s*(\w+)", (process / "status").read_text())[1]
    return (process / "cmdline").read_text().startswith("perf\0test\0") and \
        int(caught, 16) >> (signal.SIGALRM - 1) & 1


def target_of_call_before(program, frame):
    """The file offset that the BL before a return address calls."""
    offset = (frame.offset + 1 & ~3) - 4
    with open(program, "rb") as file:
        file.seek(offset)
        instruction = int.from_bytes(file.read(4), "little")
    assert instruction >> 26 == 0b100101, f"{instruction:#x} at {offset:#x} is no BL"
    return offset + (((instruction & 0x3FFFFFF) ^ 0x2000000) - 0x2000000) * 4


def test_the_parent_of_perfs_leafloop_appears_once():
    if "--workload" not in run("perf", "test", "-h", status=None).stderr:
        raise Skip("needs a perf that has built-in workloads")
    recording = record(*RECORD, "-g", "--", "perf", "test", "-w", "leafloop", "100000",
                       is_ready=is_leafloop, stop=signal.SIGINT)

    # Debian's perf is stripped, so go by addresses. The parent is the one that calls the leaf.
    leaf, parent = recording.settled[-1].user_frames[:2]
    start = target_of_call_before(shutil.which("perf"), parent)
    assert 0 <= leaf.offset - start < 64, (leaf, parent)

    # Every sample in the leaf, from the first to the last, has the same callers.
    chains = Counter(tuple(frame.address + 1 & ~3 for frame in frames[1:])
                     for frames in (stack.user_frames for stack in recording.stacks)
                     if frames and frames[0].file == leaf.file and
                     start <= frames[0].offset <= leaf.offset)
    assert len(chains) == 1, chains
    [chain] = chains
    assert len(set(chain)) == len(chain) >= 6, chain


def test_loops_in_the_vdso():
    if [int(number) for number in re.findall(r"\d+", platform.libc_ver()[1])] < [2, 41]:
        raise Skip("needs glibc 2.41, whose getrandom() uses the vDSO")
    loop = python_loop("time", "[time.monotonic() for _ in range(20)], os.urandom(4096)")
    recording = record(*RECORD, "--", *loop, samples=2000)

    stacks = [stack.user_frames for stack in recording.stacks
              if stack.user_frames and "vdso" in stack.user_frames[0].file]
    callers = [next(frame for frame in frames if "vdso" not in frame.file) for frames in stacks]
    assert all(frames[-1].symbol == "_start" for frames in stacks)
    assert all(frame.file == "libc.so.6" for frame in callers)

    # libc's caller of getrandom has no symbol.
    clock = sum(frame.symbol == "clock_gettime" for frame in callers)
    assert min(clock, len(callers) - clock) > 20, (clock, len(callers))


def test_32_bit_tasks_keep_the_stock_walk():
    program = Path(__file__).resolve().with_name("arm32")
    if not program.exists():
        raise Skip("needs clang and lld when it is built")
    require_32_bit_tasks(program)

    before = stats()["walks"]
    run("pacunwind", "record", *PERF, "-c", "1", "-e", "page-faults:u", "--", program)
    assert read_stacks()[-1].user_frames[1].address == 0x1234
    assert stats()["walks"] == before


def offset_of(library, function):
    address = ctypes.cast(ctypes.CDLL(library, os.RTLD_GLOBAL)[function], ctypes.c_void_p).value
    line = next(line for line in Path("/proc/self/maps").read_text().splitlines()
                if line.endswith(str(library)))
    return address - int(line.split("-")[0], 16)


def test_pending_uretprobes():
    # Under the probes, the program's own record would have their trampoline in it.
    folder = copy_pacmix("bin")
    run(folder / "pacmix", "0.5", "record")

    # plain goes first, since keya needs its leaf.
    files = {"plain_small": folder / "libpacmix_plain.so",
             "keya_large": folder / "libpacmix_keya.so"}

    def both_are_hit():
        return all(tracefs.uprobe_hits(file)[0] > 100 for file in files.values())

    offsets = {function: offset_of(file, function) for function, file in files.items()}
    with tracefs.uretprobes({function: f"{file}:{offsets[function]:#x}"
                             for function, file in files.items()}):
        stacks = record(*RECORD, "--", folder / "pacmix", "100000", until=both_are_hit).settled

    def is_setting_a_probe(stack):
        top = stack.user_frames[0]
        return stack.frames[0].in_kernel and top.offset == offsets.get(top.symbol)

    # For part of that work no return address can be found. corners_test.py has those stacks.
    assert share_exact([stack for stack in stacks if not is_setting_a_probe(stack)]) == 1


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
