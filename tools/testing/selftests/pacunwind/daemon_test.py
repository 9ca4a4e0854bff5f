#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""`pacunwind daemon`, with the consumers and the kinds of process that a server has."""

import mmap
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import count, groupby
from pathlib import Path

import perf_script
from device import count_walks, has_table
from harness import Skip, background, ksft, main, run, wait_for
from lib import LIBC, PERF, copy_pacmix, mounted, read_stacks, require_guest, stats

ENOUGH_STACKS = 1500


@contextmanager
def daemon(*options):
    """Started as systemd would start it. Its messages go to the file "log"."""
    is_alone = not stats()["tables"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify, open("log", "w") as log:
        notify.bind("notify")
        notify.settimeout(300)
        env = {**os.environ, "NOTIFY_SOCKET": os.path.abspath("notify")}
        with background("pacunwind", "daemon", *options, env=env, stderr=log) as process:
            assert notify.recv(64) == b"READY=1"
            yield process
    assert process.returncode == 0
    if is_alone:
        assert stats()["tables"] == 0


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
    def find():
        assert process.poll() is None
        return run("pgrep", "--session", process.pid, "-x", "mixing", status=None).stdout

    with subprocess.Popen([*argv, "1000", "record"], start_new_session=True) as process:
        try:
            pid = int(wait_for(find))
            yield pid
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        os.kill(pid, signal.SIGVTALRM)
    assert process.returncode == 0


def code_files(pid):
    """A link to each file of which PID runs code."""
    lines = (line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines())
    return [f"/proc/{pid}/map_files/" + "-".join(end.lstrip("0") for end in f[0].split("-"))
            for f in lines if "x" in f[1] and int(f[4])]


def wait_for_tables(pid):
    files = code_files(pid)
    assert len(files) >= 7, files  # kselftest's runner preloads one more
    wait_for(lambda: all(map(has_table, files)))


def layout_of(pid):
    """Where each file starts. perf cannot say that of a file that it cannot open."""
    lines = (line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines())
    return [(int(f[0].split("-")[0], 16), os.path.basename(f[5])) for f in lines
            if len(f) > 5 and int(f[2], 16) == 0]


def gather(more, enough):
    """Call MORE until it has given ENOUGH results."""
    results = []

    def has_enough():
        results.extend(more())
        return len(results) >= enough

    wait_for(has_enough, 300)
    return results


def by_perf(pid):
    def record():
        with background("pacunwind", "record", "-a", *PERF, "-e", "cycles:u", "--", "cat",
                        stdin=subprocess.PIPE) as process:
            # Other processes are sampled too. If they get too many, there is another round.
            goal = count_walks() + 3 * ENOUGH_STACKS
            wait_for(lambda: count_walks() >= goal or process.poll() is not None, 300)
            process.stdin.close()
            assert process.wait(300) == 0
        return [[frame.address for frame in stack.user_frames] for stack in read_stacks()
                if stack.comm == "mixing"]

    return gather(record, ENOUGH_STACKS)


def by_bpftrace(pid):
    if not shutil.which("bpftrace"):
        raise Skip("needs bpftrace")
    output = run("bpftrace", "-e", f"""
        profile:hz:997 /pid == {pid}/ {{
            @[ustack(raw)] = count(); @samples++; if (@samples >= {ENOUGH_STACKS}) {{ exit(); }}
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
    assert matching >= 0.99 * len(stacks)
    assert len(stacks) >= ENOUGH_STACKS


def in_a_container(consumer):
    make_image()
    with daemon(), overlay("root"):
        with mixing("unshare", "--mount", "--pid", "--fork", "--root=root", "/bin/pacmix") as pid:
            wait_for_tables(pid)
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
            wait_for_tables(pid)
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
        with mixing("chroot", "first", "/bin/pacmix") as first:
            wait_for_tables(first)
            second = later.enter_context(mixing("chroot", "second", "/bin/pacmix"))

        start = time.monotonic()
        wait_for(lambda: run("umount", "first", status=None).returncode == 0)
        ksft.print_msg(f"unmounted {time.monotonic() - start:.1f} s after the last unmap")

        files = list(map(os.readlink, code_files(second)))
        assert len(files) == 7 and all(map(has_table, files))
        later.close()
        wait_for(lambda: not any(map(has_table, files)))


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(process.pid, os.WUNTRACED)
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_short_lived_processes_get_whole_stacks():
    folder = copy_pacmix("bin")
    files = [folder / "pacmix", *folder.glob("libpacmix_*.so")]

    def record():
        run("perf", "record", *PERF, "-e", "cycles/call-graph=fp/u", "--",
            "sh", "-c", "for i in $(seq 25); do bin/pacmix 0.05; done")
        return [all("main" in (frame.symbol for frame in stack.frames) for stack in stacks)
                for comm, stacks in groupby(read_stacks(), lambda stack: stack.comm)
                if comm == "mixing"]

    # The daemon is stopped for these runs, so they have only what earlier ones left them.
    def runs_on_kept_tables():
        run("bin/pacmix", "0.01")
        with stopped(process):
            return gather(record, 21) if all(map(has_table, files)) else None

    with daemon() as process:
        runs = wait_for(runs_on_kept_tables, 300)
    assert all(runs), runs


def map_code(path):
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 1, prot=mmap.PROT_READ | mmap.PROT_EXEC)


def test_the_cap_holds_and_room_is_used_again():
    if stats()["tables"]:
        raise Skip("needs a machine on which nobody else has loaded tables")

    def gets_table(name):
        def is_refused():
            return re.search(f"/{name}: .*--max-mib", Path("log").read_text())

        wait_for(lambda: is_refused() or has_table(name))
        assert stats()["bytes"] <= 1 << 20
        return not is_refused()

    with daemon("--max-mib", "1"), ExitStack() as served:
        for i in count():
            name = shutil.copy(LIBC, f"libc{i}")
            mapping = map_code(name)
            if not gets_table(name):
                break
            served.enter_context(mapping)
        if not i:
            raise Skip("needs the running programs' tables to take less than 1 MiB")
        assert stats()["bytes"] > 900 << 10 and not has_table(name)

        served.close()
        wait_for(lambda: has_table(name))
        assert stats()["bytes"] <= 1 << 20
        mapping.close()


def test_a_bad_file_is_named_once_and_safely():
    Path("bad\033name").write_bytes(LIBC.read_bytes()[:100000])
    shutil.copy("/bin/true", "good")

    with daemon(), map_code("bad\033name"):
        wait_for(lambda: "bad?name: truncated" in Path("log").read_text())
        with map_code("bad\033name"), map_code("good"):
            wait_for(lambda: has_table("good"))
    assert Path("log").read_text().count("bad?name") == 1


if __name__ == "__main__":
    main(globals(), lambda: require_guest("pacunwind", "perf", "pacmix"))
