# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Test cases in shell that run on the host, as KTAP. Source vm/lib.sh first.

# shellcheck source=/dev/null
. "$("$VM_DIR/fetch" source)/tools/testing/selftests/kselftest/ktap_helpers.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# expect STATUS COMMAND...: its output is left in the files out and err.
expect()
{
	local status=0

	"${@:2}" >out 2>err || status=$?
	[ $status = "$1" ] && return
	echo "status $status, not $1, from: ${*:2}"
	tail -n 20 out err
	return 1
}

# Run each test_*() that FILTER matches, in an empty folder, until a command of it fails.
run_cases()
{
	local tests test status

	mapfile -t tests < <(compgen -A function test_ | grep -E -- "${FILTER-}")
	ktap_print_header
	ktap_set_plan ${#tests[@]}

	for test in "${tests[@]}"; do
		mkdir "$scratch/$test"

		# Not as a condition, which would turn errexit off inside the test.
		set +e
		(
			set -e
			cd "$scratch/$test"
			trap 'echo "failed: $BASH_COMMAND"' ERR
			set -E
			"$test"
		) >"$scratch/output" 2>&1
		status=$?
		set -e

		if [ $status = 0 ]; then
			ktap_test_pass "${test#test_}"
		else
			tail -n 50 "$scratch/output" | sed 's/^/# /'
			ktap_test_fail "${test#test_}"
		fi
	done
	ktap_finished
}
