# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # the variables are for the script that sources this
#
# Choosing a kernel, and building against it.

# select_kernel stock|16k|latest|debug|DIR. It sets, with paths as the sandbox sees them:
#
#   KERNEL_BINDS	the sandbox's options that make those paths exist
#   KDIR		the tree to build modules against
#   KERNEL_IMAGE	what QEMU boots
#   KERNEL_MODULES	the tree of the kernel's own modules
#   KERNEL_METADATA	where their modules.order and modules.builtin are
#   KERNEL_OUT		our objects for this kernel, below $BUILD
#   HOST_KDIR		KDIR, if the host's compiler is the one to use
select_kernel()
{
	local dir name=$1

	HOST_KDIR=
	case $1 in
	stock | 16k | latest)
		dir=$("$VM_DIR/fetch" "$1")
		KERNEL_BINDS=(--ro-bind "$dir" /kernel)
		KDIR=/kernel/kdir
		KERNEL_IMAGE=/kernel/Image
		KERNEL_METADATA=/kernel/modules
		KERNEL_MODULES=/kernel/modules/kernel
		;;
	debug)
		dir=$("$VM_DIR/fetch" debug)
		KERNEL_BINDS=(--ro-bind "$dir" /kernel
			      --ro-bind "$("$VM_DIR/fetch" source)" /linux)
		select_built_tree /kernel
		;;
	*)
		dir=$(realpath -e -- "$1" 2>/dev/null) ||
			die "--kernel $1: not stock, 16k, latest, debug or a directory"
		name=own
		select_own_kernel "$dir"
		;;
	esac
	KERNEL_OUT=$name-$(echo "$dir $TOOLCHAIN" | cksum | cut -d' ' -f1)
}

select_built_tree()
{
	KDIR=$1
	KERNEL_IMAGE=$1/arch/arm64/boot/Image
	KERNEL_METADATA=$1
	KERNEL_MODULES=$1
}

select_own_kernel()
{
	local file lacks

	[ -e "$1/.config" ] || die "$1 is not a configured kernel tree: it has no .config"

	lacks=$(sed -n 's/^\(CONFIG.*\)=y/\1/p' "$VM_DIR/boot.config" |
		grep -vxFf <(sed -n 's/=[ym]$//p' "$1/.config") | xargs) || true
	[ -z "$lacks" ] || die "$1 cannot boot in the VM. Enable $lacks, and rebuild it."

	for file in arch/arm64/boot/Image Module.symvers modules.order; do
		[ -e "$1/$file" ] || die "$1 has no $file. Run \"make Image modules\" there."
	done

	# The tree of "make check-patches" was built in the sandbox, and has its paths.
	if [[ $1 == "$BUILD"/* ]]; then
		KERNEL_BINDS=()
		select_built_tree "/build${1#"$BUILD"}"
		return
	fi

	# A tree that was built with O= refers to its source by absolute path.
	select_built_tree "$1"
	KERNEL_BINDS=(--ro-bind "$1" "$1")
	if [ -d "$1/source" ]; then
		file=$(realpath "$1/source")
		KERNEL_BINDS=(--ro-bind "$file" "$file" "${KERNEL_BINDS[@]}")
	fi

	# Modules are best built by the compiler that built their kernel.
	if grep -q ^CONFIG_CC_IS_CLANG=y "$1/.config" ||
	   command -v aarch64-linux-gnu-gcc >/dev/null; then
		HOST_KDIR=$1
	fi
}

# kernel_sandbox [BWRAP-OPTION...] COMMAND...: a sandbox with the kernel in it.
kernel_sandbox()
{
	sandbox "${KERNEL_BINDS[@]}" "$@"
}

# Our objects that do not depend on the kernel, below $BUILD.
user_out()
{
	echo "user-$GUEST_ARCH-${TOOLCHAIN##*-}"
}

# Bring the modules, tools and samples up to date. The caller holds the lock.
build_for_guest()
{
	local out=$BUILD/$KERNEL_OUT make=(make "-j$(nproc)")

	[ -d "$out" ] || say "Building the modules, tools and samples"
	mkdir -p "$out"

	quietly "$out/user.log" sandbox "${make[@]}" O="/build/$(user_out)" tools samples
	if [ -n "$HOST_KDIR" ]; then
		quietly "$out/modules.log" "${make[@]}" -C "$TOP" O="$out" KDIR="$HOST_KDIR" modules
	else
		quietly "$out/modules.log" kernel_sandbox "${make[@]}" O="/build/$KERNEL_OUT" \
			KDIR="$KDIR" modules
	fi
	grep '^Not building' "$out/modules.log" >&2 || true
}
