# SPDX-License-Identifier: GPL-2.0-only
"""In a guest: mlx5sim beside rxe under perftest, and what perftest cannot measure."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

ROW = "{:<26} {:<12} {:>9} {:>9} {:>7}"

# A name, and the links of the server and of the client for each driver.
PLACES = [
    ("one device", ("near", "near"), ("rxe-a", "rxe-a")),
    ("over a veth", ("far", "near"), ("rxe-a", "rxe-b")),
]

# A name, the command, which number of perftest's last row is wanted, and how many runs.
CASES = [
    ("UD send, 1 KiB, MiB/s", "ib_send_bw -c UD -s 1024 -D 3 -f 1", 3, 3),
    ("RC write, 64 KiB, MiB/s", "ib_write_bw -s 65536 -t 16 -Q 1 -D 3 -f 1", 3, 3),
    ("RC send, median us", "ib_send_lat -s 8 -n 700", 4, 5),
    ("RC write, median us", "ib_write_lat -s 8 -n 700", 4, 5),
]

# A name, an enum ibv_rate and a time scale.
RATES = [("2.5 Gb/s / 1000", 2, 1000), ("10 Gb/s / 1000", 3, 1000), ("100 Gb/s / 1000", 16, 1000)]


def run(*argv: str | int) -> str:
    return subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.PIPE,
                          text=True).stdout


@contextmanager
def links() -> Iterator[None]:
    run("./links.sh", "up")
    try:
        yield
    finally:
        run("./links.sh", "down")


def perftest(command: str, column: int, server_link: str, client_link: str) -> float:
    """A bandwidth test of datagrams is the receiver's to report, since some may be lost."""
    argv = ["timeout", "120", *command.split(), "-F", "-x", "1", "-d"]
    server_at, client_at = (["ip", "netns", "exec", "sim-far"] if link == "far" else []
                            for link in (server_link, client_link))
    address = "192.0.2.2" if server_link == "far" else "127.0.0.1"

    with subprocess.Popen([*server_at, *argv, server_link], stdout=subprocess.PIPE,
                          text=True) as server:
        while " 0A " not in run(*server_at, "cat", "/proc/net/tcp", "/proc/net/tcp6"):
            time.sleep(0.1)
        client = run(*client_at, *argv, client_link, address)
        output = server.communicate()[0] if "UD" in command else client
    return float(re.findall(r"(?m)^ *\d+ +\d+ +\d.*", output)[-1].split()[column])


@contextmanager
def rxe_on_both_ends() -> Iterator[None]:
    """rxe receives only in the first namespace, so both ends have to be there."""
    run("sh", "-ec", """
        ip link add rxe-a type veth peer name rxe-b
        for end in a:1 b:2; do
            dev=rxe-${end%:*}
            ip address add 198.51.100.${end#*:}/24 dev $dev
            ip link set $dev up
            sysctl -q net.ipv4.conf.$dev.accept_local=1 net.ipv4.conf.$dev.rp_filter=0
            rdma link add $dev type rxe netdev $dev
        done""")
    try:
        yield
    finally:
        run("sh", "-c", "rdma link delete rxe-a; rdma link delete rxe-b; ip link delete rxe-a")


def packets_on(netdev: str) -> int:
    return int(Path(f"/sys/class/net/{netdev}/statistics/rx_packets").read_text())


def compare() -> None:
    """The two drivers take turns, since the speed of an emulator drifts."""
    print("perftest, the median of several runs. Only the ratios mean anything under emulation.")
    print(ROW.format("", "", "mlx5sim", "rxe", "ratio"))
    with links(), rxe_on_both_ends():
        for (where, *pairs), (name, command, column, repeats) in product(PLACES, CASES):
            runs = [[perftest(command, column, *pair) for pair in pairs] for _ in range(repeats)]
            ours, theirs = map(statistics.median, zip(*runs))
            print(ROW.format(name, where, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"),
                  flush=True)
        if packets_on("rxe-a") < 1000:
            sys.exit("rxe's packets did not cross the veth")


def against_old() -> None:
    """The bandwidth of the installed module and of old.ko, which take turns."""
    cases = list(product(PLACES, [case for case in CASES if "MiB/s" in case[0]]))

    def measure(*load: str) -> list[float]:
        run(*load)
        with links():
            figures = [perftest(case[1], case[2], *place[1]) for place, case in cases]
        run("rmmod", "mlx5sim")
        return figures

    runs = [(measure("modprobe", "mlx5sim"), measure("insmod", "old.ko")) for _ in range(5)]
    print("perftest, the median of five runs.")
    print(ROW.format("", "", "new", "old", "ratio"))
    for number, (place, case) in enumerate(cases):
        new, old = (statistics.median(pair[side][number] for pair in runs) for side in (0, 1))
        print(ROW.format(case[0], place[0], f"{new:.1f}", f"{old:.1f}", f"{new / old:.2f}"))


def cost(*argv: str | int) -> float:
    return float(run("./rdma_cost", *argv))


def pace_and_idle() -> None:
    with links():
        print("\nThe payload of paced RC writes, as a share of the scaled rate:")
        for name, rate, scale in RATES:
            near, far = (cost("paced", link, rate, scale) for link in ("near", "far"))
            print(f"  {name:<16} {near:.1f}% on one device, {far:.1f}% over a veth")
        print(f"\nThe whole system, with 1,000 idle QPs: {cost('idle'):.1f}% of one CPU")


def count_instructions() -> None:
    with links():
        print("\nInstructions from the post of an 8-byte RC write to its completion:")
        for count in 0, 1000, 10000:
            print(f"  {cost('message', count):.0f} with {count:,} idle QPs")


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {"compare": compare, "against": against_old, "pace": pace_and_idle,
         "count": count_instructions}[part]()
