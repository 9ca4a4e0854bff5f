#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The commands of the pacunwind tool that need the module."""

import fcntl
import os
import re
import shutil
import signal
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import background, main, run, wait_for
from lib import HAS_PAC, PERF, copy_pacmix, require_guest, stats

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def test_load_and_unload():
    for name in "one", "two words", "-three":
        shutil.copy("/bin/true", name)

    run("pacunwind", "load", "--", "one", "two words", "-three", "one", "[vdso]")
    assert stats()["tables"] == 4
    run("pacunwind", "unload", "two words")
    assert stats()["tables"] == 3
    assert "two words: " in run("pacunwind", "unload", "two words", status=1).stderr

    os.unlink("one")
    run("pacunwind", "unload")
    assert (stats()["tables"], stats()["bytes"]) == (0, 0)


def test_load_goes_on_past_bad_files():
    Path("text").write_text("hello\n")
    Path("short").write_bytes(Path("/bin/true").read_bytes()[:4096])
    os.mkfifo("fifo")

    errors = run("pacunwind", "load", "text", "short", "fifo", "absent", "/bin/true",
                 status=1).stderr
    loaded = stats()["tables"]
    run("pacunwind", "unload")

    assert loaded == 1
    for message in ("text: not an ELF file", "short: truncated", "fifo: not a regular file",
                    "absent: No such file"):
        assert message in errors, errors


def test_the_cap_is_named():
    cap = Path("/sys/module/pacunwind/parameters/max_mib")
    before = cap.read_text()
    cap.write_text("0")
    try:
        assert str(cap) in run("pacunwind", "load", "/bin/true", status=1).stderr
        assert str(cap) in run("pacunwind", "run", "--", "true").stderr
    finally:
        cap.write_text(before)


def test_missing_privilege_is_named():
    assert "CAP_PERFMON" in run("pacunwind", "load", "/bin/true", status=1, **NOBODY).stderr
    assert "CAP_PERFMON" in run("pacunwind", "run", "true", status=125, **NOBODY).stderr
    run("pacunwind", "stats", **NOBODY)
    run("pacunwind", "check", "/bin/true", **NOBODY)


def test_the_module_is_loaded_or_named():
    run("rmmod", "pacunwind")
    assert "modprobe pacunwind" in run("pacunwind", "stats", status=1).stderr
    assert "modprobe pacunwind" in run("pacunwind", "run", "true", status=125, **NOBODY).stderr
    run("pacunwind", "run", "--", "test", "-c", "/dev/pacunwind")


def test_missing_perf_is_named():
    errors = run(shutil.which("pacunwind"), "record", "/bin/true", status=125,
                 env={"PATH": "/absent"}).stderr
    assert "linux-perf" in errors


def test_status_and_streams_are_the_commands():
    result = run("pacunwind", "run", "--", "sh", "-c", "cat; echo err >&2; exit 42",
                 status=42, input="in")
    assert (result.stdout, result.stderr) == ("in", "err\n")

    run("pacunwind", "run", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    run("pacunwind", "run", "--", "absent", status=127)
    run("pacunwind", "run", "--", "/etc/passwd", status=126)
    run("pacunwind", "record", "-N", "-B", "--no-bpf-event", "-o", "perf.data", "--",
        "sh", "-c", "exit 42", status=42)


def test_signals_are_passed_on():
    script = "trap 'exit 7' TERM; : >ready; while :; do sleep 0.1; done"
    with subprocess.Popen(["pacunwind", "run", "--", "sh", "-c", script]) as process:
        wait_for(Path("ready").exists)
        process.terminate()
        assert process.wait(60) == 7


def test_nothing_stays_pinned_after_sigkill():
    os.mkdir("mnt")
    run("mount", "-t", "tmpfs", "tmpfs", "mnt")
    shutil.copy("/bin/true", "mnt")

    script = "mnt/true; : >ready; exec sleep 600"
    with subprocess.Popen(["pacunwind", "run", "--", "sh", "-c", script]) as process:
        # The vDSO, ld.so, libc, sh, true and sleep.
        wait_for(lambda: Path("ready").exists() and stats()["tables"] >= 6)
        run("umount", "mnt", status=32)
        process.kill()

    run("umount", "mnt")
    assert stats()["tables"] == 0


def paths_with_tables():
    """By PACUNWIND_IOC_NEXT_TABLE, since no command lists them."""
    info = bytearray(8 + 17 * 16 + 4096)
    with open("/dev/pacunwind", "rb") as device, suppress(FileNotFoundError):
        while True:
            fcntl.ioctl(device, 3 << 30 | len(info) << 16 | 0xB905, info)
            yield info[-4096:].split(b"\0")[0].decode()


def test_a_library_with_no_name_gets_a_table():
    program = """if True:
        import ctypes, os, signal, sys
        fd = os.memfd_create("library")
        os.write(fd, open(sys.argv[1], "rb").read())
        ctypes.CDLL(f"/proc/self/fd/{fd}")
        os.close(fd)
        signal.pause()"""
    library = Path(shutil.which("pacmix")).with_name("libpacmix_plain.so")
    with background("pacunwind", "run", "--", "python3", "-c", program, library):
        wait_for(lambda: "/memfd:library (deleted)" in list(paths_with_tables()))


def test_doctor():
    report = run("pacunwind", "doctor").stdout
    assert re.findall(r"(?m)^ok +(kernel|module|hook|depth) ", report) == \
        ["kernel", "module", "hook", "depth"], report
    assert bool(re.search(r"(?m)^ok +PAC", report)) == HAS_PAC

    assert re.search(r"FAIL +module .*CAP_PERFMON",
                     run("pacunwind", "doctor", status=1, **NOBODY).stdout)


def test_trouble_is_traced_to_a_file_and_an_offset():
    # Hide this library's CFI, and turn each autibsp into an "and" that cannot be undone.
    folder = copy_pacmix('say "\u00e9"\t')
    library = folder / "libpacmix_keyb.so"
    image = library.read_bytes().replace(b".eh_frame\0", b".hidden__\0")
    image = image.replace(struct.pack("<I", 0x6474E550), bytes(4), 1)
    library.write_bytes(image.replace(struct.pack("<I", 0xD50323FF), struct.pack("<I", 0x9240BFDE)))
    shown = str(library).replace("\t", "?")

    run("pacunwind", "load", library)
    try:
        summary = run("pacunwind", "record", *PERF, "--", folder / "pacmix", "0.5").stderr
        first, text = stats()["files"], run("pacunwind", "stats").stdout
        assert stats(**NOBODY)["files"] is None
    finally:
        run("pacunwind", "unload")

    guess = next(trouble for trouble in first if trouble["reason"] == "guess")
    assert guess["path"] == shown and guess["count"] > 100
    assert "no rule" in run("pacunwind", "explain", library, guess["offset"]).stdout
    assert f"{shown} {guess['offset']:#x}" in text
    assert f"had to guess, as at {shown} 0x" in summary.splitlines()[-1], summary


def perf_arguments(*arguments):
    """What `pacunwind record` asks of perf, as seen by a stand-in for it."""
    Path("perf").write_text('#!/bin/sh\nshift; printf "%s\\n" "$@"\n')
    os.chmod("perf", 0o755)
    env = {"PATH": f"{os.getcwd()}:{os.environ['PATH']}"}
    return " ".join(run("pacunwind", "record", *arguments, env=env).stdout.splitlines())


def test_record_rewrites_only_perfs_options():
    default = "-e cycles/call-graph=fp/P"
    for given, expected in {
        "true -e x -g": f"{default} -- true -e x -g",
        "-gvF99 -o -g -- true": f"-v -F 99 -o -g {default} -- true",
        "--call-graph dwarf --freq=9 --mmap-pages 8 -- true":
            f"-F 9 --mmap-pages 8 {default} -- true",
        "--call-graph fp,32 -z3 -ecs true": "-z3 -e cs/call-graph=fp,max-stack=32/ -- true",
        "--event cs/call-graph=no/,faults:k true":
            "-e cs/call-graph=no/,faults/call-graph=fp/k -- true",
    }.items():
        assert perf_arguments(*given.split()) == expected, given

    assert '"--"' in run("pacunwind", "record", "--mmap-pages", "8", "true", status=2).stderr
    assert "needs a value" in run("pacunwind", "record", "-e", status=2).stderr


def test_perf_takes_every_form_of_rewritten_event():
    events = ["cpu-clock:u", "software/config=1,period=100000/", "faults//k",
              "{cs,migrations:k}:u", "named{minor-faults,major-faults}",
              "sched:sched_process_exit", "sched:sched_switch:k", "mem:0x1000/8:w", "mem:0x2000"]
    run("pacunwind", "record", "-N", "-B", "--no-bpf-event", "-o", "perf.data",
        "-e", ",".join(events), "--", "true")

    lines = run("perf", "evlist", "-v", "-i", "perf.data").stdout.splitlines()
    lines = [line for line in lines if "sample_type" in line and not line.startswith("dummy")]
    assert len(lines) == 11, lines
    for line in lines:
        assert "CALLCHAIN" in line and "REGS_USER" not in line, line


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
