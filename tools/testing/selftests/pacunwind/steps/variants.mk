# SPDX-License-Identifier: GPL-2.0-only
#
# The stepper, and the scenes as each toolchain builds them: $(OUTPUT)/scenes-NAME.

CLANG	?= clang
gcc	= $(CROSS_COMPILE)gcc
clang	= $(CLANG) --target=aarch64-linux-gnu
lld	= -fuse-ld=lld -B$(dir $(realpath $(shell command -v $(CLANG))))
pac	= -mbranch-protection=standard
no_pac	= -mbranch-protection=none
no_fp	= -fomit-frame-pointer
no_eh	= -g -fno-asynchronous-unwind-tables -fno-unwind-tables

build-gcc-pac		= $(gcc) -O2 $(pac) $(no_fp)
build-gcc-plain		= $(gcc) -O2 $(no_pac) $(no_fp) -fno-plt -fno-pie -no-pie
build-gcc-O0		= $(gcc) -O0 -mbranch-protection=pac-ret+leaf+b-key
build-gcc-hardened	= $(gcc) -O3 $(pac) -march=armv8.5-a -fstack-clash-protection \
			  -fstack-protector-all -Wl,-z,now,-z,separate-code
build-gcc-static	= $(gcc) -Os $(pac) $(no_fp) -flto -static
build-gcc-debug-frame	= $(gcc) -O2 $(pac) $(no_fp) $(no_eh) -gz
build-gcc-lld		= $(gcc) -O2 $(no_pac) -freorder-blocks-and-partition $(lld)
build-clang-pac		= $(clang) -O2 $(pac) $(no_fp) $(lld)
build-clang-plain	= $(clang) -O2 $(no_pac) $(no_fp)
build-clang-O0		= $(clang) -O0 -mbranch-protection=pac-ret+leaf+b-key $(lld)
build-clang-hardened	= $(clang) -O3 $(pac) -march=armv8.5-a -fstack-clash-protection \
			  -fstack-protector-all -flto $(lld) -Wl,-z,now
build-clang-Oz		= $(clang) -Oz $(pac) $(no_fp) $(lld) -Wl,--icf=all -ffunction-sections

variants := $(patsubst build-%,%,$(filter build-%,$(.VARIABLES)))
ifeq ($(shell command -v $(CLANG)),)
variants := $(filter-out clang-% %-lld,$(variants))
else
TEST_GEN_FILES += arm32
endif

TEST_GEN_FILES += stepper libbare.so $(addprefix scenes-,$(variants))
