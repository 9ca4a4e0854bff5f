#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""`pacunwind daemon`, with the consumers and the kinds of process that a server has."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

import perf_script
from harness import Skip, background, ksft, main, run, wait_for
from lib import LIBC, PERF, copy_pacmix, mounted, read_stacks, require_guest, stats


@contextmanager
def daemon(*options):
    """Started as systemd would start it. Its messages go to the file "log"."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify, open("log", "w") as log:
        notify.bind("notify")
        notify.settimeout(300)
        env = {**os.environ, "NOTIFY_SOCKET": os.path.abspath("notify")}
        with background("pacunwind", "daemon", *options, env=env, stderr=log) as process:
            assert notify.recv(64) == b"READY=1"
            yield process
    assert process.returncode == 0 and stats()["tables"] == 0


def make_image():
    copy_pacmix("image/bin")
    os.makedirs("image/lib")
    for name in "libc.so.6", "libgcc_s.so.1", "ld-linux-aarch64.so.1":
        shutil.copy(LIBC.with_name(name), "image/lib")
    shutil.copytree("image/bin", "image/lib", dirs_exist_ok=True)


def overlay(name):
    for folder in name, f"{name}.upper", f"{name}.work":
        os.mkdir(folder)
    return mounted("-t", "overlay", "overlay", "-o",
                   f"lowerdir=image,upperdir={name}.upper,workdir={name}.work", name)


@contextmanager
def mixing(*argv):
    """Run pacmix, by way of ARGV, for as long as the block. Yields its PID."""
    def pids():
        return set(run("pgrep", "-x", "mixing", status=None).stdout.split())

    others = pids()
    with subprocess.Popen([*argv, "1000", "record"]) as process:
        wait_for(lambda: pids() - others)
        pid = int((pids() - others).pop())
        try:
            yield pid
        finally:
            run("kill", "-VTALRM", pid)
    assert process.returncode == 0


def layout_of(pid):
    """Where each file starts. perf cannot say that of a file that it cannot open."""
    lines = (line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines())
    return [(int(f[0].split("-")[0], 16), os.path.basename(f[5])) for f in lines
            if len(f) > 5 and int(f[2], 16) == 0]


def by_perf(pid):
    run("pacunwind", "record", "-a", *PERF, "-e", "cycles:u", "--", "sleep", "2")
    return [[frame.address for frame in stack.user_frames] for stack in read_stacks()
            if stack.comm == "mixing"]


def by_bpftrace(pid):
    if not shutil.which("bpftrace"):
        raise Skip("needs bpftrace")
    output = run("bpftrace", "-e", f"""
        profile:hz:997 /pid == {pid}/ {{
            @[ustack(raw)] = count(); @samples++; if (@samples >= 1500) {{ exit(); }}
        }}""", timeout=600).stdout
    return [[int(word, 16) for word in stack.split()]
            for stack, count in re.findall(r"@\[([\s0-9a-f]*)\]: (\d+)", output)
            for _ in range(int(count))]


def check_exact(stacks, layout, record_path):
    """Every return address must be the record's. Replaced files have no symbols to check."""
    def place(address):
        start, name = max(entry for entry in layout if entry[0] <= address)
        return f"{name}+{(address + 1 & ~3) - start:x}"

    record = perf_script.Record(Path(record_path).read_text())
    matching = sum(tuple(map(place, stack[1:])) in record.callees for stack in stacks)
    ksft.print_msg(f"{matching} of {len(stacks)} stacks match")
    assert matching >= 0.99 * len(stacks) > 500


def in_a_container(consumer):
    make_image()
    with daemon(), overlay("root"):
        with mixing("unshare", "--mount", "--pid", "--fork", "--root=root", "/bin/pacmix") as pid:
            stacks, layout = consumer(pid), layout_of(pid)
        check_exact(stacks, layout, "root/record")
        wait_for(lambda: run("umount", "root", status=None).returncode == 0)


def with_a_replaced_library(consumer):
    folder = copy_pacmix("bin")
    with mixing(folder / "pacmix") as pid:
        shutil.copy(folder / "libpacmix_plain.so", "new")
        os.rename("new", folder / "libpacmix_keyb.so")
        os.unlink(folder / "libpacmix_keya.so")
        with daemon():
            stacks, layout = consumer(pid), layout_of(pid)
    check_exact(stacks, layout, "record")


def test_perf_in_a_container():
    in_a_container(by_perf)


def test_perf_with_a_replaced_library():
    with_a_replaced_library(by_perf)


def test_bpftrace_in_a_container():
    in_a_container(by_bpftrace)


def test_bpftrace_with_a_replaced_library():
    with_a_replaced_library(by_bpftrace)


def test_a_mount_comes_free_though_another_shares_its_files():
    make_image()
    with daemon(), overlay("first"), overlay("second"), ExitStack() as later:
        with mixing("chroot", "first", "/bin/pacmix"):
            time.sleep(1)
            later.enter_context(mixing("chroot", "second", "/bin/pacmix"))
            tables = stats()["tables"]

        start = time.monotonic()
        wait_for(lambda: run("umount", "first", status=None).returncode == 0)
        ksft.print_msg(f"unmounted {time.monotonic() - start:.1f} s after the last unmap")

        # pacmix's seven files are still mapped. What came and went meanwhile is not.
        later.close()
        wait_for(lambda: stats()["tables"] <= tables - 7)


def test_short_lived_processes_get_whole_stacks():
    loop = "for i in $(seq 30); do pacmix 0.05; done"
    with daemon():
        run("pacmix", "0.01")
        run("perf", "record", *PERF, "-e", "cycles/call-graph=fp/u", "--", "sh", "-c", loop)

    # A busy host can stall the daemon for the whole life of one or two.
    runs = [all("main" in (frame.symbol for frame in stack.frames) for stack in stacks)
            for comm, stacks in groupby(read_stacks(), lambda stack: stack.comm)
            if comm == "mixing"]
    ksft.print_msg(f"{sum(runs)} of {len(runs)} processes lost no stack")
    assert sum(runs) >= 0.8 * len(runs) > 20


def test_the_cap_holds_and_room_is_used_again():
    for i in range(40):
        shutil.copy(LIBC, f"libc{i}")
    holder = """if True:
        import mmap, sys, time
        files = [open(f"libc{i}") for i in range(int(sys.argv[1]), int(sys.argv[2]))]
        maps = [mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC) for f in files]
        time.sleep(1000)"""

    def is_under_cap_and(condition):
        used = stats()["bytes"]
        assert used <= 1 << 20
        return condition(used)

    with daemon("--max-mib", "1"), ExitStack() as later:
        with background("python3", "-c", holder, "0", "20"):
            wait_for(lambda: is_under_cap_and(lambda _: "libc19: " in Path("log").read_text()))
            later.enter_context(background("python3", "-c", holder, "20", "40"))
            wait_for(lambda: is_under_cap_and(lambda _: "libc39: " in Path("log").read_text()))
            assert "--max-mib" in Path("log").read_text()

        time.sleep(2)
        wait_for(lambda: is_under_cap_and(lambda used: used > 900 << 10))


def test_files_are_parsed_without_privilege():
    for i in range(20):
        shutil.copy(LIBC, f"libc{i}")
    Path("bad\033name").write_bytes(LIBC.read_bytes()[:100000])
    mapper = """if True:
        import glob, mmap, time
        for name in glob.glob("bad*") + glob.glob("libc*"):
            with open(name) as f:
                mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC)
            time.sleep(0.2)"""

    def parser_status(pid):
        processes = sorted(Path("/proc").glob("[0-9]*/status"), key=lambda path: int(path.parts[2]))
        for child in processes[-4:]:
            try:
                status = child.read_text()
            except OSError:
                continue
            if f"PPid:\t{pid}\n" in status and "Seccomp:\t2" in status:
                return status
        return None

    with daemon() as process, subprocess.Popen(["python3", "-c", mapper]) as child:
        # A parser lives for milliseconds, so keep looking.
        while not (status := parser_status(process.pid)):
            assert child.poll() is None, "never saw a parser"

    assert "Uid:\t65534\t65534\t65534" in status and "CapPrm:\t0000000000000000" in status
    assert "bad?name: truncated" in Path("log").read_text()


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
