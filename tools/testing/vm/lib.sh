# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What every script of the harness needs: paths, messages and the sandbox.

set -euo pipefail
shopt -s inherit_errexit

VM_DIR=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
TOP=$(realpath "$VM_DIR/../../..")
BUILD=$TOP/build/vm
CACHE=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/drydock")
export CACHE

# By Debian's name. "vm --arch" changes it, for the scripts that it runs too.
export GUEST_ARCH=${GUEST_ARCH:-arm64}

# The harness is often a child of make, whose variables would reach kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL

say()
{
	printf '%s\n' "$*" >&2
}

# 125 is what env(1) and timeout(1) return for a failure of their own.
die()
{
	say "${0##*/}: $*"
	exit 125
}

# is_running PID: unlike "kill -0", this is false for one that has not been reaped yet.
is_running()
{
	local stat

	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null && [[ ${stat##*) } != Z* ]]
}

is_orphaned()
{
	local pid

	for pid in $DRYDOCK_OWNERS; do
		is_running "$pid" || return 0
	done
	return 1
}

# A process that is killed outright cannot stop its children, so they have to notice. Their
# owners are the harness's scripts above them, and a make whose recipe started one of those.
export DRYDOCK_OWNERS+=" $$"
! grep -qsxE 'g?make' "/proc/$PPID/comm" || DRYDOCK_OWNERS+=" $PPID"
! is_orphaned || die "the run that started this has ended"

# quietly LOG COMMAND...: run COMMAND, and show its output only if it fails.
quietly()
{
	local log=$1
	shift

	"$@" >"$log" 2>&1 && return
	tail -n 60 "$log" >&2
	die "that step failed; its whole output is in $log"
}

guest_machine()
{
	if [ "$GUEST_ARCH" = arm64 ]; then echo aarch64; else echo x86_64; fi
}

# sandbox [BWRAP-OPTION...] COMMAND...
#
# Run COMMAND in the root that $TOOLCHAIN names, with no network. The checkout
# is /src, read-only, and its build/vm is /build: kbuild cannot cope with a
# space in a path, and these have none wherever the checkout lives.
sandbox()
{
	local as_root=() arch=arm64

	[ "$GUEST_ARCH" = arm64 ] || arch=x86_64
	# Real root keeps its own namespace, or it could not read users' files.
	[ "$EUID" = 0 ] || as_root=(--unshare-user --uid 0 --gid 0)
	mkdir -p "$BUILD"
	bwrap "${as_root[@]}" --unshare-pid --unshare-net --die-with-parent \
		--ro-bind "$TOOLCHAIN/usr" /usr --ro-bind "$TOOLCHAIN/etc" /etc \
		--symlink usr/bin /bin --symlink usr/sbin /sbin \
		--symlink usr/lib /lib --symlink usr/lib64 /lib64 \
		--dev /dev --proc /proc --tmpfs /tmp --dir /var/tmp \
		--ro-bind "$TOP" /src --bind "$BUILD" /build --chdir /src \
		--clearenv --setenv PATH /usr/bin:/usr/sbin \
		--setenv HOME /tmp --setenv LC_ALL C.UTF-8 \
		--setenv ARCH $arch --setenv CROSS_COMPILE "$(guest_machine)-linux-gnu-" \
		"$@"
}

git_identity()
{
	local name email

	if ! name=$(git config user.name 2>/dev/null) || ! email=$(git config user.email); then
		name='Your Name' email=you@example.com
		say "git has no user.name and user.email, so the author is \"$name <$email>\"."
	fi
	echo "$name <$email>"
}

# The kernel source that patches are for.
upstream_tree()
{
	if [ -z "${KSRC-}" ]; then
		"$VM_DIR/fetch" latest-source
	elif [ -e "$KSRC/MAINTAINERS" ] && [ -e "$KSRC/Kbuild" ]; then
		realpath "$KSRC"
	else
		die "KSRC=$KSRC: not a kernel source tree"
	fi
}

# with_build_lock COMMAND...: keep other runs out of $BUILD meanwhile.
with_build_lock()
{
	mkdir -p "$BUILD"
	(
		flock 9
		"$@"
	) 9>"$BUILD/lock"
}
