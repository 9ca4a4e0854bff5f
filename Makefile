# SPDX-License-Identifier: GPL-2.0-only
#
# "make help" lists the targets. The kernel's build system reads Kbuild instead.

TOP	:= $(shell dirname '$(strip $(MAKEFILE_LIST))')
KDIR	?= /lib/modules/$(shell uname -r)/build
O	?= build
prefix	?= /usr/local

MAKEFLAGS += --no-print-directory

# kbuild has an O of its own, which it takes only from the command line.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
export O

# Build for whatever the kernel in KDIR was built for, unless told otherwise.
override KDIR := $(or $(wildcard $(KDIR)),$(KDIR))
kernel_has = $(shell grep -sx 'CONFIG_$(1)=y' '$(KDIR)/.config')

ifneq ($(call kernel_has,ARM64),)
export ARCH ?= arm64
ifneq ($(shell uname -m),aarch64)
export CROSS_COMPILE ?= aarch64-linux-gnu-
endif
endif
ifneq ($(call kernel_has,CC_IS_CLANG),)
export LLVM ?= 1
endif

USER_CC	:= $(if $(filter default,$(origin CC)),$(CROSS_COMPILE)gcc,$(CC))
target	= $(shell $(USER_CC) -dumpmachine 2>/dev/null)
objects	= $(abspath $(O))/$(target)
kbuild	= $(MAKE) -C '$(KDIR)' M='$(abspath $(O))/kbuild'

# $(call user_make,DIRECTORY): a make of tools or samples.
user_make = $(MAKE) -C $(1) O='$(objects)/$(1)' CC='$(USER_CC)'

# $(call links,HEADER,LIBRARY[,SYMBOL]): whether the target has a library, with that symbol.
links = $(shell echo 'int main(void) { (void)$(or $(3),0); return 0; }' | \
	$(USER_CC) $(CPPFLAGS) $(LDFLAGS) -D_GNU_SOURCE -include $(1) -x c - -o /dev/null \
	-l$(2) 2>/dev/null && echo y)

# $(call lacks,PACKAGE,VERSION,HEADER,LIBRARY,SYMBOL): what is wrong with a library, if
# anything. SYMBOL is the newest that we use, and VERSION the one that brought it.
lacks = $(if $(call links,$(3),$(4),$(5)),,$(1)$(if $(CROSS_COMPILE),:$(ARCH)) is \
	$(if $(call links,$(3),$(4)),too old,missing) (install $(2) or later).)

no_libc		= $(call lacks,libc6-dev,2.34,unistd.h,c,closefrom)
no_libdw	= $(call lacks,libdw-dev,0.165,elfutils/libdw.h,dw,elf_compress)
no_jansson	= $(call lacks,libjansson-dev,2.0,jansson.h,jansson,json_pack)
no_uapi		= $(call lacks,linux-libc-dev,6.0,linux/bpf.h,c,BPF_CORE_TYPE_MATCHES)
no_libbpf	= $(call lacks,libbpf-dev,1.0,bpf/btf.h,bpf,btf_is_any_enum)
no_libarchive	= $(call lacks,libarchive-dev,3.3.3,archive.h,:libarchive.so.13,ARCHIVE_FILTER_ZSTD)
no_ibverbs	= $(call lacks,libibverbs-dev,32,infiniband/verbs.h,ibverbs,ibv_query_gid_ex)
no_compiler	= $(if $(target),,$(USER_CC) is missing.)
no_clang	= $(if $(shell command -v '$(CLANG)'),,$(CLANG) is missing.)

# Why each cannot be built, if it cannot.
no_pacunwind	= $(strip $(or $(no_compiler),$(no_libc) $(no_libdw) $(no_jansson)))
no_bpflens	= $(strip $(or $(no_compiler),$(no_uapi) $(no_libbpf) $(no_libarchive) $(no_jansson)))
no_rdma_samples	= $(or $(no_compiler),$(no_ibverbs))
no_bpf_samples	= $(or $(no_compiler),$(no_libbpf),$(no_clang))

# $(call unless,REASON,WHAT,COMMAND): COMMAND, or else the reason for leaving WHAT out.
unless = $(if $(1),echo 'Not building $(2): $(1)',$(3))

TOOLS		:= pacunwind bpflens
pacunwind_dir	:= tools/pacunwind
bpflens_dir	:= tools/bpf/bpflens
CLANG		?= clang-19

# Someone who wants only the modules should not have to install libraries.
all:
	@$(foreach tool,$(TOOLS),$(call unless,$(no_$(tool)),the $(tool) tool,$(MAKE) $(tool)) &&) \
		$(MAKE) samples modules

tools: $(TOOLS)

$(TOOLS):
	$(if $(no_$@),$(error cannot build $@: $(no_$@)))
	@+$(call user_make,$($@_dir))
	@install -CD -t '$(O)/bin' '$(objects)/$($@_dir)/$@'

samples:
	@$(if $(filter aarch64%,$(target)),$(call user_make,samples/pacunwind))
	@$(call unless,$(no_rdma_samples),the mlx5sim samples,$(call user_make,samples/mlx5sim))
	@$(call unless,$(no_bpf_samples),the bpflens samples,\
		$(call user_make,samples/bpflens) CLANG='$(CLANG)')

oldest_kernel	= $(shell sed -n 's/^OLDEST_KERNEL=//p' dkms.conf)
release		= $(shell cat '$(KDIR)/include/config/kernel.release' 2>/dev/null)
is_old_kernel	= $(shell printf '%s\n' $(oldest_kernel) $(release) | sort -CV || echo y)

# kbuild writes beside the sources, so give it a tree of links to them. It does
# not notice a change of kernel, so start afresh after one.
modules:
	$(if $(wildcard $(KDIR)/.config),,$(error $(KDIR) is not a configured kernel tree. \
		Install the kernel's headers, or set KDIR. "make run" needs neither))
	$(if $(is_old_kernel),$(error the modules need Linux $(oldest_kernel) or later, and $(KDIR) \
		has $(release). Set KDIR, or run "make tools"))
	$(if $(word 2,$(CURDIR)),$(error kbuild cannot work in a path that has a space: $(CURDIR)))
	$(if $(LLVM)$(target),,$(error $(USER_CC) is missing. Install it, or set CROSS_COMPILE))
	@id="$(CURDIR) $(realpath $(KDIR)) $$(cksum <'$(KDIR)/.config')"; \
	if [ "$$id" != "$$(cat '$(O)/kbuild/kernel' 2>/dev/null)" ]; then \
		rm -rf '$(O)/kbuild' '$(O)/modules'; \
		mkdir -p '$(O)/kbuild' '$(O)/modules'; \
		echo "$$id" >'$(O)/kbuild/kernel'; \
	fi
	@find '$(O)/kbuild' -xtype l -delete
	@find Kbuild compat drivers include samples/bpflens -type f ! -name '*.mod.c' \
		\( -name '*.[ch]' -o -name Makefile -o -name Kbuild \) | \
	while read -r file; do \
		[ -e "$(O)/kbuild/$$file" ] || { mkdir -p "$(O)/kbuild/$$(dirname $$file)" && \
			ln -s "$(CURDIR)/$$file" "$(O)/kbuild/$$file"; } || exit; \
	done
	@$(kbuild) modules
	@cp '$(KDIR)/include/config/kernel.release' '$(O)/modules/release'
	@find '$(O)/kbuild' -name '*.ko' -exec cp -pt '$(O)/modules' {} +

install: all
	$(if $(CROSS_COMPILE),$(if $(DESTDIR),,$(error this is a cross build: set DESTDIR \
		to the root of the system that will run it)))
	@$(kbuild) INSTALL_MOD_PATH='$(DESTDIR)' DEPMOD=true modules_install
	PATH=$$PATH:/sbin depmod -b '$(DESTDIR)/' "$$(cat '$(O)/modules/release')"
	@$(foreach tool,$(TOOLS),$(if $(no_$(tool)),,\
		$(call user_make,$($(tool)_dir)) prefix='$(prefix)' install &&)) true

# These two are the user's text, for a shell and a pattern. make must not expand them.
override CMD	:= $(value CMD)
override FILTER	:= $(value FILTER)
export CMD FILTER

# With -C, the folder that the user is in is not make's.
run: export CMD_DIR = $(if $(shell grep -czE '^(-C|--directory)' /proc/$$PPID/cmdline | \
			       grep -vx 0),$(value PWD),$(CURDIR))
run:
	@'$(TOP)/tools/testing/demo/demo'

test:
	@'$(TOP)/tools/testing/run-tests' test

lint kunit kselftest stress:
	@'$(TOP)/tools/testing/run-tests' $@

test-peers:
	@'$(TOP)/tools/testing/run-tests' peers

test-kernels:
	@'$(TOP)/tools/testing/run-tests' kernels

fuzz:
	@FUZZ_SECONDS=$${FUZZ_SECONDS:-300} '$(TOP)/tools/testing/run-tests' fuzz

bench:
	@'$(TOP)/tools/testing/bench/bench'

override KSRC := $(value KSRC)
export KSRC

patches:
	@'$(TOP)/tools/upstream/patches'

check-patches:
	@'$(TOP)/tools/testing/run-tests' upstream

docs deb:
	@'$(TOP)/tools/dist/dist' $@

check-deb: deb
	@'$(TOP)/tools/testing/run-tests' deb

clean:
	rm -rf '$(TOP)/build' '$(TOP)/out'

define HELP
In a VM, with everything fetched for you:
  make run                    profile, run RDMA on a simulated mlx5, catch a BPF misread
  make run CMD='./prog ARG'   profile your own arm64 program, from this folder
  make test                   lint, the host's tests, KUnit and the main kselftests
  make test-peers             the slower tests: other people's software, and other kernels
  make lint                   checkpatch, sparse, W=1, shellcheck and mypy
  make kunit [FILTER=GLOB]    the KUnit suites, or those that match
  make kselftest [FILTER=RE]  the kselftests, or those that match
  make test-kernels           more of the kselftests on the other kernels, and on amd64
  make stress                 ten minutes of ill treatment for each module
  make fuzz                   five minutes of libFuzzer on each parser
  make bench                  pacunwind beside perf, mlx5sim beside rxe, and bpflens
  tools/testing/vm/vm --help  a shell or a command in that VM

For upstream and for distributions, also with everything fetched:
  make patches [KSRC=DIR]     four series in out/patches, for the newest kernel or DIR
  make check-patches          apply, build and run them in a scratch tree; takes KSRC too
  make deb                    a DKMS package and the tools' packages, in out/deb
  make check-deb              install those in a guest, and use them
  make docs                   the manual as HTML and as man pages, in out/docs

For your own kernel, with your own compiler and no download:
  make [KDIR=DIR]             build/modules/*.ko, the tools in build/bin, and the samples
  make modules|tools|samples  one of those
  make pacunwind|bpflens      one of the tools
  make install [DESTDIR=DIR]  install the modules and the tools
  ARCH, CROSS_COMPILE and LLVM follow from KDIR unless you set them.

  make clean                  remove build/ and out/; downloads stay in the cache
endef

help:
	@$(info $(HELP)):

.PHONY: all tools $(TOOLS) samples modules install
.PHONY: patches check-patches docs deb check-deb
.PHONY: run test test-peers test-kernels lint kunit kselftest stress fuzz bench clean help
