#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# needs.sh NEED...: whether a test can run here, and harm nothing.
#
#   basics      root, the driver, iproute2, and the names and addresses that the tests use
#   unloading   the driver can be unloaded, and loaded again
#   NAME.ko     that module, which this loads
#   NAME        that program
#
# If something is missing, it prints what and exits with kselftest's status for a skip.
# A module that is installed and does not load is a failure.

set -eu

skip()
{
	echo "$*"
	exit 4
}

need_module()
{
	[ ! -e "/sys/module/$1" ] || return 0
	modprobe -qn "$1" || skip "needs the $1 module"
	modprobe "$1"
}

need_basics()
{
	local path

	[ "$EUID" = 0 ] || skip "needs root"
	need ip rdma mlx5sim.ko veth.ko
	[ -d /sys/kernel/debug/mlx5sim ] || skip "needs debugfs"

	for path in /sys/class/infiniband/{near,far,sim[0-2],sim-*} \
		    /run/netns/sim-* /sys/class/net/sim-*; do
		[ ! -e "$path" ] || skip "$path is in the way"
	done
	! grep -qE ' (192\.0\.2|198\.51\.100)\.' /proc/net/fib_trie ||
		skip "192.0.2.0/24 or 198.51.100.0/24 is in use"
}

# Each link has a thread that is named after its netdev, whatever its namespace.
need_unloading()
{
	modinfo -n mlx5sim 2>/dev/null | grep -q '\.ko' ||
		skip "needs mlx5sim installed as a module"
	! grep -hs ^mlx5sim/ /proc/[0-9]*/comm | grep -qv ^mlx5sim/sim- ||
		skip "unloading mlx5sim would delete other links"
}

need()
{
	local item

	for item; do
		case $item in
		basics | unloading)	"need_$item" ;;
		*.ko)			need_module "${item%.ko}" ;;
		*)			type "$item" >/dev/null 2>&1 || skip "needs $item" ;;
		esac
	done
}

need "$@"
