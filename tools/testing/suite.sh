# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Running one suite, on the host or in a guest, and keeping its KTAP in out/.
# The script that sources this sets TOOLCHAIN and SOURCE.

OUT=$TOP/out
SELFTESTS=/linux/tools/testing/selftests

source_sandbox()
{
	sandbox --ro-bind "$SOURCE" /linux --bind "$OUT" /out "$@"
}

# suite NAME COMMAND...: run something that prints KTAP, and show its results.
suite()
{
	local name=$1 log=$OUT/$1.ktap status=0 start=$SECONDS
	shift

	"$@" | tee "$log" | sed -nu "s/^\(# \)\?\(\(not \)\?ok\) [0-9]* /$name: \2 /p" ||
		status=$?
	echo "== $name took $((SECONDS - start)) seconds"

	# A crash or a kernel warning need not show in the KTAP.
	[ $status = 0 ] || grep -q '^not ok' "$log" ||
		echo "not ok 0 $name ended with status $status" | tee -a "$log"
}

# in_guest NAME VM-OPTION... -- COMMAND...: as suite, and then look for leaks.
in_guest()
{
	local name=$1 options=()

	while shift && [ "$1" != -- ]; do
		options+=("$1")
	done
	suite "$name" "$VM_DIR/vm" --log "$OUT/$name.log" "${options[@]}" \
		-- bash -c "$(<"$VM_DIR/check-leaks")" check-leaks "${@:2}"
}

# Build and install the kselftests as the kernel's own Makefile would.
build_kselftests()
{
	local dir objects install=kselftest-$GUEST_ARCH collections=(drivers/mlx5sim bpflens)

	[ "$GUEST_ARCH" != arm64 ] || collections+=(pacunwind)
	rm -rf "${BUILD:?}/$install"
	mkdir -p "$BUILD/$install"
	cp -r "$SOURCE"/tools/testing/selftests/{kselftest,run_kselftest.sh} "$BUILD/$install"

	for dir in "${collections[@]}"; do
		objects=selftests-$GUEST_ARCH-${TOOLCHAIN##*-}/$dir
		mkdir -p "$BUILD/$objects"
		set -- make -sC "tools/testing/selftests/$dir" KSELFTEST=$SELFTESTS \
			OUTPUT="/build/$objects" KHDR_INCLUDES=-I/src/include/uapi \
			USERCFLAGS=-Werror CLANG=clang-19
		quietly "$BUILD/kselftest.log" source_sandbox "$@" "-j$(nproc)" \
			INSTALL_PATH="/build/$install/$dir" install
		source_sandbox "$@" COLLECTION="$dir" emit_tests \
			>>"$BUILD/$install/kselftest-list.txt"
	done
}

# kselftests NAME 'PROGRAM[=CASE,...] ...' VM-OPTION...
#
# One boot. It runs the programs that match both a PROGRAM and FILTER. A CASE is an argument
# for the program. To one in Python, that is a regular expression for the start of a test's name.
kselftests()
{
	local item program cases tests=() variables=() folder=$BUILD/kselftest-$GUEST_ARCH

	set -f
	for item in $2; do
		IFS='=' read -r program cases <<<"$item"
		grep -qP -- "$program" "$folder/kselftest-list.txt" || die "no kselftest is $program"
		mapfile -t -O ${#tests[@]} tests < <(
			grep -P -- "$program" "$folder/kselftest-list.txt" |
			grep -E -- "${FILTER-}" | sed 's/^/-t\n/')
		[ -z "$cases" ] || variables+=("KSELFTEST_${program^^}"{,_PY}"_ARGS=${cases//,/ }")
	done
	set +f
	[ ${#tests[@]} != 0 ] || return 0

	# Hiding kallsyms saves seconds each time that perf starts. The runner opens
	# /dev/stdout, which has to be a pipe for that.
	in_guest "$1" --share "$folder" "${@:3}" -- \
		env STRESS_SECONDS="${STRESS_SECONDS-}" "${variables[@]}" \
		bash -ec 'sysctl -q kernel.kptr_restrict=2
			  cp -r /mnt /tmp/kselftest
			  /tmp/kselftest/run_kselftest.sh "$@" | cat' - "${tests[@]}" \
		${STRESS_SECONDS:+-o $((STRESS_SECONDS + 600))}
}
