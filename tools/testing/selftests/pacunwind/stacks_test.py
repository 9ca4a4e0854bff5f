#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Profile pacmix, and hold what stock perf prints against the program's own record."""

import ctypes
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import perf_script
from harness import Skip, ksft, main, run, wait_for
from lib import HAS_PAC, LIBC, PERF, copy_pacmix, mounted, read_stacks, require_guest, stats


def pacmix(program="pacmix", seconds=2):
    return [program, str(seconds), "record"]


def read_record():
    return perf_script.Record(Path("record").read_text())


def share_exact(stacks, at_least=300):
    matching, total = read_record().score(stacks)
    ksft.print_msg(f"{matching} of {total} stacks match")
    assert total >= at_least
    return matching / total


def settled_stacks():
    """All but the first fifth, whose tables may still have been on their way, and the
    last few, which may be in the handler that ends the run."""
    stacks = [stack for stack in read_stacks() if stack.comm == "mixing"]
    return stacks[len(stacks) // 5:-50]


def test_pacmix_is_exact():
    stripped = stats()["stripped"]
    run("pacunwind", "record", *PERF, "--", *pacmix(seconds=8))

    # Without this, a CPU that signs nothing would pass for one that does.
    signers = {f"{key}_{shape}" for key in ("keya", "keyb")
               for shape in ("small", "large", "two_exits")}
    assert read_record().signed == (signers if HAS_PAC else set())
    ksft.print_msg(f"{len(read_record().signed)} functions had signed return addresses")

    assert share_exact(read_stacks(), at_least=1000) >= 0.99
    assert (stats()["stripped"] > stripped) == HAS_PAC


def test_stock_perf_fails_the_same_comparison():
    run("rmmod", "pacunwind")
    run("perf", "record", *PERF, "-g", "--", *pacmix())
    assert share_exact(read_stacks()) < 0.1


def test_a_grandchild_gets_tables():
    run("pacunwind", "record", *PERF, "-g", "-e", "cycles:u", "--",
        "sh", "-c", f"({' '.join(pacmix())}; true); true")
    assert share_exact(settled_stacks()) == 1


def test_run_serves_plain_perf():
    run("pacunwind", "run", "--", "perf", "record", *PERF, "-e", "cpu-clock/call-graph=fp/",
        "--", *pacmix())
    assert share_exact(settled_stacks()) == 1


def test_loaded_tables_serve_perf_g_with_no_leaf_caller_twice():
    folder = Path(shutil.which("pacmix")).parent
    run("pacunwind", "load", folder / "pacmix", *folder.glob("*.so"), LIBC)
    try:
        run("perf", "record", *PERF, "-g", "--", *pacmix())
    finally:
        run("pacunwind", "unload")

    leaves = [stack for stack in read_stacks()
              if stack.user_frames and stack.user_frames[0].symbol == "pacmix_leaf"]
    matching, total = read_record().score(leaves)
    assert matching == total > 100, (matching, total)


def test_attaches_to_a_process_whose_library_was_replaced():
    folder = copy_pacmix("bin")
    with subprocess.Popen(pacmix(folder / "pacmix", 1000)) as process:
        try:
            wait_for(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "mixing\n")
            shutil.copy(folder / "libpacmix_plain.so", "new")
            os.rename("new", folder / "libpacmix_keyb.so")

            before = stats()
            run("pacunwind", "record", *PERF, "-p", process.pid, "--", "sleep", "1")
            after = stats()
        finally:
            process.kill()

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
        run("pacunwind", "record", *PERF, "--", *pacmix("a b;$c/bin/pacmix"))
        assert share_exact(settled_stacks()) == 1


def test_a_corrupt_library_does_not_stop_a_recording():
    library = copy_pacmix("bin") / "libpacmix_keyb.so"
    image = library.read_bytes()
    assert b"\x01zRB\0" in image
    library.write_bytes(image.replace(b"\x01zRB\0", b"\x01zR?\0"))

    errors = run("pacunwind", "record", *PERF, "--", *pacmix("bin/pacmix")).stderr
    assert errors.count(f"{library}: corrupt CFI") == 1, errors

    # The stacks that do not pass through it are as good as ever.
    stacks = settled_stacks()
    record = read_record()
    clean = [stack for stack in stacks if all("keyb" not in f.file for f in stack.frames)]
    assert len(clean) > 20 and all(map(record.matches, clean))
    assert not all(map(record.matches, stacks))


def test_python_reaches_main_through_what_it_dlopens():
    program = """if True:
        import decimal, time
        end = time.process_time() + 1.5
        while time.process_time() < end:
            decimal.Decimal(7).ln()"""
    run("pacunwind", "record", *PERF, "--", "python3", "-c", program)

    stacks = [stack.user_frames for stack in read_stacks()
              if any(frame.file.startswith("_decimal") for frame in stack.frames)][-500:]
    whole = [frames for frames in stacks
             if [frame.symbol for frame in frames[-4:]][::3] == ["Py_BytesMain", "_start"]]
    assert len(whole) >= 0.99 * len(stacks) > 400, (len(whole), len(stacks))


def test_the_parent_of_perfs_leafloop_appears_once():
    run("pacunwind", "record", *PERF, "-g", "--", "perf", "test", "-w", "leafloop", "2")

    # Debian's perf is stripped, so go by addresses. Nearly all samples are in leaf().
    stacks = [stack.user_frames for stack in read_stacks()][-500:-100]
    chains = Counter(tuple(frame.address + 1 & ~3 for frame in frames[1:]) for frames in stacks)
    chain, count = chains.most_common(1)[0]
    assert count > 390 and len(set(chain)) == len(chain) >= 6, chains

    # The parent has to be there: the instruction before its address is a call of the leaf.
    leaf, parent = stacks[len(stacks) // 2][:2]
    with open(shutil.which("perf"), "rb") as perf:
        perf.seek((parent.offset + 1 & ~3) - 4)
        call = int.from_bytes(perf.read(4), "little")
    target = parent.offset - 3 + (((call & 0x3FFFFFF) ^ 0x2000000) - 0x2000000) * 4
    assert call >> 26 == 0b100101 and -4 < leaf.offset - target < 64


def test_loops_in_the_vdso():
    program = """if True:
        import os, time
        end = time.monotonic() + 2
        while time.monotonic() < end:
            for _ in range(20):
                time.monotonic()
            os.urandom(4096)"""
    run("pacunwind", "record", *PERF, "--", "python3", "-c", program)

    stacks = [stack.user_frames for stack in read_stacks()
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

    before = stats()["walks"]
    run("pacunwind", "record", *PERF, "-e", "cycles:u", "--", program)
    callers = [stack.user_frames[1].address for stack in read_stacks() if stack.user_frames[1:]]
    assert callers.count(0x1234) > 50 and stats()["walks"] == before


def offset_of(library, function):
    address = ctypes.cast(ctypes.CDLL(library, os.RTLD_GLOBAL)[function], ctypes.c_void_p).value
    line = next(line for line in Path("/proc/self/maps").read_text().splitlines()
                if line.endswith(str(library)))
    return address - int(line.split("-")[0], 16)


def test_pending_uretprobes():
    events = Path("/sys/kernel/tracing/uprobe_events")
    if not events.exists():
        raise Skip("needs CONFIG_UPROBE_EVENTS")

    # Under the probes, the program's own record would have their trampoline in it.
    folder = copy_pacmix("bin")
    run(*pacmix(folder / "pacmix", 0.5))

    with open(os.open(events, os.O_WRONLY), "w") as definitions:
        # plain goes first, since keya needs its leaf.
        for library, function in ("plain", "plain_small"), ("keya", "keya_large"):
            path = folder / f"libpacmix_{library}.so"
            definitions.write(f"r:pacmix/{function} {path}:{offset_of(path, function):#x}\n")

    switch = events.with_name("events") / "pacmix/enable"
    try:
        switch.write_text("1")
        run("pacunwind", "record", *PERF, "--", folder / "pacmix", "1")
        hits = events.with_name("uprobe_profile").read_text().splitlines()
        assert [int(line.split()[-1]) > 100 for line in hits] == [True, True], hits
    finally:
        switch.write_text("0")
        events.write_text("")
    assert share_exact(settled_stacks()) >= 0.99


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
