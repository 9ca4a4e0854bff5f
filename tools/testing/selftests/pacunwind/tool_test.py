#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The commands of the pacunwind tool that need the module."""

import ctypes
import errno
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from device import has_table
from harness import Skip, background, main, run, wait_for
from lib import HAS_PAC, PERF, copy_pacmix, mounted, require_guest, require_own_module, stats

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
NO_BUILD_IDS = ["-N", "-B", "--no-bpf-event", "-o", "perf.data"]

# Maps each file that it is told of, or else what a JIT would, and then answers.
MAPPER = """if True:
    import mmap, os, sys
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    code, kept = {"prot": mmap.PROT_READ | mmap.PROT_EXEC, "flags": mmap.MAP_PRIVATE}, []
    for name in map(str.strip, sys.stdin):
        if name == "jit":
            for _ in range(5000):
                mmap.mmap(-1, 1, **code)
        else:
            with open(name) as file:
                kept.append(mmap.mmap(file.fileno(), 1, **code))
        print(flush=True)"""
PYTHON = ["python3", "-IS", "-c"]


def require_no_tables():
    """For a test that counts or drops them all, or that would keep a daemon busy."""
    if stats()["tables"]:
        raise Skip("needs a machine on which nobody else has loaded tables")


@contextmanager
def unloading(*files):
    """Whatever happens in the block, these files of the test's own have no tables after it."""
    try:
        yield
    finally:
        run("pacunwind", "unload", "--", *files, status=None)


def test_load_and_unload():
    names = [shutil.copy("/bin/true", name) for name in ("one", "two words", "-three")]
    with unloading(*names):
        run("pacunwind", "load", "--", *names, "one")
        assert all(map(has_table, names))
        run("pacunwind", "unload", "two words")
        assert list(map(has_table, names)) == [True, False, True]
        assert "two words: " in run("pacunwind", "unload", "two words", status=1).stderr


def test_unload_with_no_file_drops_all():
    require_no_tables()
    try:
        run("pacunwind", "load", shutil.copy("/bin/true", "one"), "one", "[vdso]")
        assert stats()["tables"] == 2
        os.unlink("one")
    finally:
        run("pacunwind", "unload")
    assert (stats()["tables"], stats()["bytes"]) == (0, 0)


def test_load_goes_on_past_bad_files():
    Path("text").write_text("hello\n")
    Path("short").write_bytes(Path("/bin/true").read_bytes()[:4096])
    os.mkfifo("fifo")

    with unloading(shutil.copy("/bin/true", "good")):
        errors = run("pacunwind", "load", "text", "short", "fifo", "absent", "good",
                     status=1).stderr
        assert list(map(has_table, ["text", "short", "good"])) == [False, False, True]

    for message in ("text: not an ELF file", "short: truncated", "fifo: not a regular file",
                    "absent: No such file"):
        assert message in errors, errors


def test_the_cap_is_named():
    require_own_module()
    cap = Path("/sys/module/pacunwind/parameters/max_mib")
    before = cap.read_text()
    cap.write_text("0")
    try:
        assert str(cap) in run("pacunwind", "load", shutil.copy("/bin/true", "."), status=1).stderr
        assert str(cap) in run("pacunwind", "run", "--", "true").stderr
    finally:
        cap.write_text(before)


def test_missing_privilege_is_named():
    assert "CAP_PERFMON" in run("pacunwind", "load", "/bin/true", status=1, **NOBODY).stderr
    assert "CAP_PERFMON" in run("pacunwind", "run", "true", status=125, **NOBODY).stderr
    run("pacunwind", "stats", **NOBODY)
    run("pacunwind", "check", "/bin/true", **NOBODY)


def test_the_module_is_loaded_or_named():
    require_own_module()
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
    run("pacunwind", "record", *NO_BUILD_IDS, "--", "sh", "-c", "exit 42", status=42)


def test_signals_are_passed_on():
    script = "trap 'kill $!; exit 7' TERM; sleep 600 & : >ready; wait"
    with background("pacunwind", "run", "--", "sh", "-c", script) as process:
        wait_for(Path("ready").exists)
        process.terminate()
        assert process.wait(60) == 7


def test_nothing_stays_pinned_after_sigkill():
    require_no_tables()
    os.mkdir("mnt")
    script = "mnt/true; : >ready; exec sleep 600"

    with mounted("-t", "tmpfs", "tmpfs", "mnt"):
        shutil.copy("/bin/true", "mnt")
        with background("pacunwind", "run", "--", "sh", "-c", script) as process:
            wait_for(lambda: Path("ready").exists() and has_table("mnt/true"))
            run("umount", "mnt", status=32)
            process.kill()
        run("umount", "mnt")

    # A worker that has only just been forked still has the tool's descriptors.
    wait_for(lambda: stats()["tables"] == 0)


def test_a_library_with_no_name_gets_a_table():
    program = """if True:
        import ctypes, signal, sys
        ctypes.CDLL(sys.argv[1])
        open("ready", "w")
        signal.pause()"""
    with open(os.memfd_create("library"), "wb", buffering=0) as library:
        library.write(Path(shutil.which("pacmix")).with_name("libpacmix_plain.so").read_bytes())
        path = f"/proc/{os.getpid()}/fd/{library.fileno()}"
        with background("pacunwind", "run", "--", *PYTHON, program, path):
            wait_for(lambda: Path("ready").exists() and has_table(path))


@contextmanager
def mapper(*prefix, **kwargs):
    """Yields the process, and a function that has it map something."""
    def map_file(name):
        print(name, file=process.stdin, flush=True)
        assert process.stdout.readline()

    with open("log", "a") as log, \
         subprocess.Popen([*prefix, *PYTHON, MAPPER], stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, stderr=log, **kwargs) as process:
        yield process, map_file


def under_run():
    return mapper("pacunwind", "run", "--")


@contextmanager
def under_the_daemon():
    with open("log", "a") as log, background("pacunwind", "daemon", stderr=log) as process, \
         mapper() as (_, map_file):
        yield process, map_file


def map_and_wait(map_file, name):
    """Once this has its table, the tool has dealt with all that was mapped before."""
    map_file(shutil.copy("/bin/true", name))
    wait_for(lambda: has_table(name))


@contextmanager
def endless_file():
    """A library with a terabyte of code, all a hole. Its parser runs until the block ends."""
    size, et_dyn, em_aarch64, pt_load, pf_rx = 1 << 40, 3, 183, 1, 5
    with open("endless", "wb", buffering=0) as file:
        file.write(struct.pack("<16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", et_dyn, em_aarch64,
                               1, 0, 64, 0, 0, 64, 56, 1))
        file.write(struct.pack("<II6Q", pt_load, pf_rx, 0, 0, 0, size, size, 4096))
        file.truncate(size)
        try:
            yield os.path.abspath("endless")
        finally:
            file.truncate(0)


def find_worker(path, but=None):
    """Wait for a process that has PATH as its stdin and is under seccomp. Returns its PID."""
    def look():
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if pid != but and os.readlink(f"/proc/{pid}/fd/0") == path and \
                   "Seccomp:\t2" in Path(f"/proc/{pid}/status").read_text():
                    return pid
        return None

    return wait_for(look)


def check_parser_is_confined(path):
    pid = find_worker(path)
    status = Path(f"/proc/{pid}/status").read_text()
    for line in ("Uid:" + "\t65534" * 4, "Gid:" + "\t65534" * 4, "CapPrm:\t" + "0" * 16,
                 "NoNewPrivs:\t1"):
        assert line in status, status
    assert sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1"]


def test_named_files_are_parsed_without_privilege():
    for command, *more in ["load"], ["check"], ["explain", "4096"]:
        with endless_file() as path, background("pacunwind", command, path, *more):
            check_parser_is_confined(path)


def test_mapped_files_are_parsed_without_privilege():
    require_no_tables()
    for tool in under_run, under_the_daemon:
        with tool() as (_, map_file), endless_file() as path:
            map_file(path)
            check_parser_is_confined(path)


def test_a_full_ring_leads_to_no_parsing_with_privilege():
    require_no_tables()
    with mapper(**NOBODY) as (_, map_as_stranger), under_run() as (tool, map_file), \
         endless_file() as path:
        os.chmod(path, 0o644)
        map_as_stranger(path)
        map_and_wait(map_file, "first")

        tool.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(tool.pid, os.WUNTRACED)
            map_file("jit")
        finally:
            tool.send_signal(signal.SIGCONT)
        check_parser_is_confined(path)


def prctl(*arguments):
    assert ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0))) == 0


def without_seccomp():
    """From now on, answer PR_SET_SECCOMP as a kernel that lacks it does."""
    load, jump_if_equal, give = 0x20, 0x15, 0x06
    nr_prctl, pr_set_seccomp, pr_set_no_new_privs, mode_filter = 167, 22, 38, 2
    ret_errno, ret_allow = 0x50000, 0x7FFF0000

    program = [(load, 0, 0, 0), (jump_if_equal, 0, 3, nr_prctl),
               (load, 0, 0, 16), (jump_if_equal, 0, 1, pr_set_seccomp),
               (give, 0, 0, ret_errno | errno.EINVAL), (give, 0, 0, ret_allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *insn) for insn in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    prctl(pr_set_no_new_privs, 1)
    prctl(pr_set_seccomp, mode_filter, ctypes.addressof(header))


def without_cap_setuid():
    pr_capbset_drop, cap_setuid = 24, 7
    prctl(pr_capbset_drop, cap_setuid)


def test_nothing_is_parsed_without_the_sandbox():
    with unloading(shutil.copy("/bin/true", "file")):
        for cripple, cause in [(without_seccomp, "CONFIG_SECCOMP_FILTER"),
                               (without_cap_setuid, "CAP_SETUID")]:
            for line, status in [("run touch ran", 125), ("record touch ran", 125),
                                 ("load file", 1), ("daemon", 1), ("check file", 1),
                                 ("explain file 4096", 1)]:
                result = run("pacunwind", *line.split(), status=status, preexec_fn=cripple,
                             timeout=60)
                assert re.match(f"pacunwind: cannot set up the sandbox.*{cause}", result.stderr)
        assert not Path("ran").exists() and not has_table("file")

    report = run("pacunwind", "doctor", status=1, preexec_fn=without_seccomp).stdout
    assert re.search("FAIL +sandbox .*CONFIG_SECCOMP_FILTER", report), report
    result = run("pacunwind", "check", "file", preexec_fn=without_seccomp, **NOBODY)
    assert "table" in result.stdout and "Going on without it" in result.stderr


@contextmanager
def limited(pid, which, value):
    before = resource.prlimit(pid, which, (value, value))
    try:
        yield
    finally:
        resource.prlimit(pid, which, before)


def descriptors_when_idle(pid):
    """Those of the tool, or None if it has one open for a file that it is working on."""
    with suppress(FileNotFoundError):
        fds = set(map(int, os.listdir(f"/proc/{pid}/fd")))
        if all(re.match("anon_inode:|/dev/pacunwind", os.readlink(f"/proc/{pid}/fd/{fd}"))
               for fd in fds - {0, 1, 2}):
            return fds
    return None


def with_descriptors_left(count):
    def shortage(pid):
        used = wait_for(lambda: descriptors_when_idle(pid))
        free = [fd for fd in range(len(used) + count + 1) if fd not in used]
        return limited(pid, resource.RLIMIT_NOFILE, free[count])
    return shortage


def with_little_memory(pid):
    """Enough for the tool as it is, and too little for a worker to compile anything."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
    return limited(pid, resource.RLIMIT_AS, pages * resource.getpagesize() + (384 << 10))


@contextmanager
def with_forks_refused(pid):
    """RLIMIT_NPROC does not bind root, but no deadline task may fork."""
    if run("chrt", "--deadline", "--sched-runtime", 50_000_000, "--sched-period", 100_000_000,
           "--pid", 0, pid, status=None).returncode:
        raise Skip("needs SCHED_DEADLINE")
    try:
        yield
    finally:
        os.sched_setscheduler(pid, os.SCHED_OTHER, os.sched_param(0))


def check_shortages_pass(tool):
    require_no_tables()
    with tool() as (process, map_file):
        map_and_wait(map_file, "first")
        for i, (shortage, cause) in enumerate([
            (with_descriptors_left(0), "Too many open files"),
            (with_descriptors_left(2), "cannot make a pipe"),
            (with_little_memory, "out of memory"),
            (with_forks_refused, "cannot start a process"),
        ]):
            name, start = shutil.copy("/bin/true", f"file{i}"), len(Path("log").read_text())
            with shortage(process.pid):
                map_file(name)
                wait_for(lambda: cause in Path("log").read_text()[start:])
                assert not has_table(name)
            wait_for(lambda: has_table(name))


def test_run_outlasts_shortages():
    check_shortages_pass(under_run)


def test_the_daemon_outlasts_shortages():
    check_shortages_pass(under_the_daemon)


def test_a_killed_parser_is_replaced_and_a_crashed_one_is_not():
    require_no_tables()
    with under_run() as (_, map_file), endless_file() as path:
        map_file(path)
        first = find_worker(path)
        os.kill(first, signal.SIGKILL)
        os.kill(find_worker(path, but=first), signal.SIGSEGV)

        # A third parser would keep the tool from the next file.
        map_file(path)
        map_and_wait(map_file, "next")

    lines = [line for line in Path("log").read_text().splitlines() if path in line]
    assert len(lines) == 2 and "signal 9" in lines[0] and "crashed" in lines[1], lines


def test_doctor():
    report = run("pacunwind", "doctor").stdout
    assert re.findall(r"(?m)^ok +(kernel|module|hook|sandbox|depth) ", report) == \
        ["kernel", "module", "hook", "sandbox", "depth"], report
    assert bool(re.search(r"(?m)^ok +PAC", report)) == HAS_PAC

    assert re.search(r"FAIL +module .*CAP_PERFMON",
                     run("pacunwind", "doctor", status=1, **NOBODY).stdout)


def test_trouble_is_traced_to_a_file_and_an_offset():
    # The summary names the worst file of all that have tables.
    require_no_tables()

    # Hide this library's CFI, and turn each autibsp into an "and" that cannot be undone.
    folder = copy_pacmix('say "\u00e9"\t')
    library = folder / "libpacmix_keyb.so"
    image = library.read_bytes().replace(b".eh_frame\0", b".hidden__\0")
    image = image.replace(struct.pack("<I", 0x6474E550), bytes(4), 1)
    library.write_bytes(image.replace(struct.pack("<I", 0xD50323FF), struct.pack("<I", 0x9240BFDE)))
    shown = str(library).replace("\t", "?")

    def troubles():
        return [trouble for trouble in stats()["files"]
                if trouble["reason"] == "guess" and trouble["path"] == shown]

    # The recording lasts until pacmix has been caught in the library often enough.
    with unloading(library), open("log", "w") as log:
        run("pacunwind", "load", library)
        script = '"$0" 1000 & read -r line; kill $!'
        with background("pacunwind", "record", *PERF, "--", "sh", "-c", script, folder / "pacmix",
                        stdin=subprocess.PIPE, stderr=log) as process:
            try:
                wait_for(lambda: any(trouble["count"] > 300 for trouble in troubles()))
            finally:
                process.stdin.close()
                process.wait(60)
        (guess,), text = troubles(), run("pacunwind", "stats").stdout
        assert stats(**NOBODY)["files"] is None

    summary = Path("log").read_text()
    assert "no rule" in run("pacunwind", "explain", library, guess["offset"]).stdout
    assert f"{shown} {guess['offset']:#x}" in text
    assert f"had to guess, as at {shown} 0x" in summary.splitlines()[-1], summary


def recorded_events():
    lines = run("perf", "evlist", "-v", "-i", "perf.data").stdout.splitlines()
    return [line for line in lines if "sample_type" in line and not line.startswith("dummy")]


def test_record_rewrites_only_perfs_options():
    """tools/pacunwind/tests/perf_test.py has many more lines, for perf's parser alone."""
    result = run("pacunwind", "record", *NO_BUILD_IDS, "--call", "fp,9", "--mmap-p", "8",
                 "--all-user", "echo", "run", "-g", "--", "x")
    assert result.stdout == "run -g -- x\n"

    (event,) = recorded_events()
    assert "CALLCHAIN" in event and "sample_max_stack: 9" in event, event


def test_a_depth_above_the_sysctl_is_recorded_and_named():
    depth = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text()) + 400
    errors = run("pacunwind", "record", *NO_BUILD_IDS, "--call-graph", f"fp,{depth}", "true").stderr
    assert f"kernel.perf_event_max_stack={depth}" in errors, errors
    assert f"perf script --max-stack {depth}" in errors, errors


def test_perf_takes_every_form_of_rewritten_event():
    events = ["cpu-clock:uH", "software/config=1,period=100000/", "faults//k",
              "{cs,migrations:k}:u", "named{minor-faults,major-faults}",
              "sched:sched_process_exit", "sched:sched_switch:k", "mem:0x1000/8:w", "mem:0x2000"]
    run("pacunwind", "record", *NO_BUILD_IDS, "-g", "-e", ",".join(events), "--", "true")

    lines = recorded_events()
    assert len(lines) == 11, lines
    for line in lines:
        assert "CALLCHAIN" in line and "REGS_USER" not in line, line


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
