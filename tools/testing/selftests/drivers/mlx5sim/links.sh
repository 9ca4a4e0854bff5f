#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# links.sh up [NEAR-DRIVER [FAR-DRIVER]] | down
#
# Two RDMA links, "near" and "far", on a veth pair that leads nowhere else. The far
# end has a namespace of its own. Each has an IPv4 address at GID 1, and an IPv6
# one, from the ranges kept for documentation.

set -eu

configure()
{
	cat <<-END
	link set sim-$1 addrgenmode none
	address add 192.0.2.$2/24 dev sim-$1
	address add 2001:db8::$2/64 dev sim-$1 nodad
	address add fe80::$2/64 dev sim-$1 nodad
	link set sim-$1 up
	link set lo up
	END
}

has_gids()
{
	grep -qs '^2001:0db8' /sys/class/infiniband/"$1"/ports/1/gids/[1-3] &&
		grep -q ':ffff:c000:02' "/sys/class/infiniband/$1/ports/1/gids/1"
}

up()
{
	{
		echo netns add sim-far
		echo link add sim-near type veth peer name sim-far netns sim-far
		configure near 1
	} | ip -batch -
	configure far 2 | ip -n sim-far -batch -

	rdma link add near type "${1-mlx5sim}" netdev sim-near
	ip netns exec sim-far rdma link add far type "${2-mlx5sim}" netdev sim-far
	has_gids near && has_gids far
}

down()
{
	local link

	for link in near far; do
		[ ! -e /sys/class/infiniband/$link ] || rdma link delete $link
	done
	[ ! -e /sys/class/net/sim-near ] || ip link delete sim-near
	[ ! -e /run/netns/sim-far ] || ip netns delete sim-far
}

"$@"
