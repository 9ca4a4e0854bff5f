# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # the variables are for the script that sources this
#
# Checks that pass by saying nothing, as KTAP. The kernel's source is at /linux.

# shellcheck source=/dev/null
. /linux/tools/testing/selftests/kselftest/ktap_helpers.sh

CHECKPATCH=(/linux/scripts/checkpatch.pl --strict --terse --no-summary --show-types)

# Userspace lacks the kernel's helpers and types, and libelf's names are not ours.
NOT_FOR_USERSPACE=ARRAY_SIZE,BIT_MACRO,CAMELCASE,NEW_TYPEDEFS,PREFER_KERNEL_TYPES
NOT_FOR_USERSPACE+=,PREFER_DEFINED_ATTRIBUTE_MACRO,EMBEDDED_FILENAME

# run_checks 'FUNCTION [ARG...]'...
run_checks()
{
	local check output

	ktap_print_header
	ktap_set_plan $#
	for check; do
		if output=$($check 2>&1) && [ -z "$output" ]; then
			ktap_test_pass "$check"
		else
			echo "# ${output//$'\n'/$'\n'# }"
			ktap_test_fail "$check"
		fi
	done
	ktap_finished
}
