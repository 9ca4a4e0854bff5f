#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Stock programs, with the server on the same link and on the far one.
# An argument is a regular expression for the tests to run.

here=$(dirname "$(realpath "$0")")
# shellcheck source=/dev/null
. "$here/../../kselftest/ktap_helpers.sh"

# The TCP port of each program is its own business, so look for any that listens.
is_listening()
{
	"${at_server[@]}" grep -qs ' 0A ' /proc/net/tcp /proc/net/tcp6 ||
		[[ $("${at_server[@]}" rdma resource show cm_id) == *LISTEN* ]]
}

# serve near|far COMMAND...: start a server, and set $address for its client.
serve()
{
	at_server=(env)
	address=192.0.2.1
	if [ "$1" = far ]; then
		at_server=(ip netns exec sim-far)
		address=192.0.2.2
	fi

	"${at_server[@]}" timeout 120 "${@:2}" &
	server=$!
	while kill -0 $server && ! is_listening; do
		sleep 0.05
	done
}

# pair near|far COMMAND...: run it as the server, and then as its client.
pair()
{
	serve "$@" -d "$1"
	timeout 120 "${@:2}" -d near $address || kill $server
	wait $server
}

ping_by_rdma_cm()
{
	serve "$1" rping -s -a "$2" -C 20 -S 5000 -V
	timeout 120 rping -c -a "$2" -C 20 -S 5000 -V || kill $server
	wait $server
}

tshark_decodes_roce_v2()
{
	local capture want status=0

	dumpcap -q -i sim-near -f 'udp port 4791 or 9' -w "$tmp/capture" &
	capture=$!
	while kill -0 $capture && [ ! -s "$tmp/capture" ]; do
		sleep 0.05
	done
	ping_by_rdma_cm far 192.0.2.2 && ping_by_rdma_cm far 2001:db8::2 &&
		pair far ib_atomic_lat -x 1 -F -n 5 || status=1

	# dumpcap has written all of that once it has written what comes after.
	echo end-of-capture >/dev/udp/192.0.2.2/9
	timeout 60 sh -c "until grep -q end-of-capture $tmp/capture; do sleep 0.1; done" || status=1
	kill $capture
	wait $capture

	tshark -n -r "$tmp/capture" -Y 'udp.dstport == 4791' -T fields -e frame.protocols \
		-e _ws.col.Info -e _ws.malformed >"$tmp/decoded" || return
	for want in 'ip:udp:infiniband.*CM: ConnectRequest' 'ipv6:udp:infiniband.*RC Send Only' \
		    'RC RDMA Write First' 'RC RDMA Read Response Last' 'RC Acknowledge' \
		    'RC Fetch.\?Add' 'RC ATOMIC Acknowledge'; do
		grep -qi "$want" "$tmp/decoded" || { echo "no $want"; status=1; }
	done
	! grep -v udp:infiniband "$tmp/decoded" && ! grep Malformed "$tmp/decoded" &&
		return $status
}

# The kernel's own users of the kernel verbs: fast registration, invalidation, draining.
nvme_over_rdma()
{
	local root=/sys/kernel/config/nvmet status=0 controller disk
	local subsystem=$root/subsystems/mlx5sim port=$root/ports/4791

	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	truncate -s 8M "$tmp/disk"
	head -c 4M /dev/urandom >"$tmp/data"

	mkdir $subsystem $subsystem/namespaces/1 $port
	echo 1 >$subsystem/attr_allow_any_host
	echo "$tmp/disk" >$subsystem/namespaces/1/device_path
	echo 1 >$subsystem/namespaces/1/buffered_io
	echo 1 >$subsystem/namespaces/1/enable
	echo rdma >$port/addr_trtype
	echo ipv4 >$port/addr_adrfam
	echo 192.0.2.1 >$port/addr_traddr
	echo 4420 >$port/addr_trsvcid
	ln -s $subsystem $port/subsystems

	if echo transport=rdma,traddr=192.0.2.1,trsvcid=4420,nqn=mlx5sim >/dev/nvme-fabrics; then
		controller=$(dirname "$(grep -lx mlx5sim /sys/class/nvme/*/subsysnqn)")
		disk=/dev/${controller##*/}n1
		timeout 60 sh -c "until [ -b $disk ]; do sleep 0.1; done" &&
			dd if="$tmp/data" of="$disk" bs=96k oflag=direct status=none &&
			dd if="$disk" bs=1M count=4 iflag=direct status=none | cmp - "$tmp/data" &&
			cmp -n 4M "$tmp/disk" "$tmp/data" || status=1
		echo 1 >"$controller/delete_controller"
	else
		status=1
	fi

	rm $port/subsystems/mlx5sim
	rmdir $port $subsystem/namespaces/1 $subsystem
	return $status
}

# What each needs, with commas between, and its command.
tests=()
for link in near far; do
	for events in '' -e; do
		for program in 'ud_pingpong -s 1024' rc_pingpong uc_pingpong srq_pingpong; do
			tests+=("ibv_${program% -*} pair $link ibv_$program -g 1 -c -n 50 $events")
		done
	done
	for program in send_bw 'send_bw -c UD -s 1024' 'send_bw -e' 'send_bw -R' write_bw \
		       'write_bw -R' 'read_bw -e' atomic_bw send_lat 'send_lat -e' write_lat \
		       read_lat atomic_lat; do
		tests+=("ib_${program%% *} pair $link ib_$program -F -n 130 -x 1")
	done
done
tests+=('rping ping_by_rdma_cm near 192.0.2.1' 'rping ping_by_rdma_cm far 192.0.2.2'
	'rping ping_by_rdma_cm far 2001:db8::2'
	'tshark,dumpcap,rping,ib_atomic_lat tshark_decodes_roce_v2'
	'nvmet_rdma.ko,nvme_rdma.ko nvme_over_rdma')
mapfile -t tests < <(printf '%s\n' "${tests[@]}" | grep -E -- "${1-}")

# Whether needs.sh is content. If not, $why says what is missing.
has()
{
	why=$("$here/needs.sh" "$@") && return
	[ $? = "$KSFT_SKIP" ] || ktap_exit_fail_msg "a module did not load"
	return 1
}

ktap_print_header
if ! has basics rdma_ucm.ko; then
	ktap_skip_all "$why"
	exit "$KSFT_SKIP"
fi
ktap_set_plan ${#tests[@]}
tmp=$(mktemp -d)
trap 'rm -r "$tmp"; "$here/links.sh" down' EXIT
"$here/links.sh" up || ktap_exit_fail_msg "cannot make the links"

for test in "${tests[@]}"; do
	read -ra words <<<"$test"
	name=${words[*]:1}
	IFS=, read -ra needs <<<"${words[0]}"
	if ! has "${needs[@]}"; then
		ktap_test_skip "$name: $why"
	elif "${words[@]:1}" >"$tmp/log" 2>&1; then
		ktap_test_pass "$name"
	else
		sed 's/^/# /' "$tmp/log"
		ktap_test_fail "$name"
	fi
done
ktap_finished
