# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Running libFuzzer targets, with ASan and UBSan, as KTAP. With FUZZ_SECONDS each runs for
# that long, and keeps its corpus. Without, each makes the same short run every time.

fuzz_cc()
{
	"${CLANG:-clang-19}" -g -O1 -std=gnu2x -D_GNU_SOURCE -Wall -Werror \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all "$@"
}

# make_corpus PROGRAM
make_corpus()
{
	[ -n "${FUZZ_SECONDS-}" ] || rm -rf "$1.corpus"
	mkdir -p "$1.corpus"
}

# fuzz NUMBER PROGRAM RUNS
fuzz()
{
	local length=(-seed=1 "-runs=$3") result=ok

	[ -z "${FUZZ_SECONDS-}" ] || length=("-max_total_time=$FUZZ_SECONDS")
	"$2" "${length[@]}" -timeout=20 -artifact_prefix="$2-" "$2.corpus" >"$2.log" 2>&1 ||
		result='not ok'

	if [ "$result" = ok ]; then
		grep DONE "$2.log"
	else
		tail -n 40 "$2.log"
	fi | sed 's/^/# /'
	echo "$result $1 ${2##*/}"
}
