# SPDX-License-Identifier: GPL-2.0-only
#
# The tests need bpflens, perf and the bpftry sample in PATH, with the sample's objects
# beside it. Outside a kernel tree, set KSELFTEST to the selftests directory of one.
KSELFTEST ?= ..

TEST_PROGS := context_test.py reads_test.py syms_test.py
TEST_FILES := harness.py lib.py
TEST_GEN_FILES := contexts.bpf.o contexts-plain.bpf.o guards.bpf.o calls.bpf.o calls-bare.bpf.o

ifeq ($(ARCH),arm64)
TEST_GEN_FILES += armhf
endif

include $(KSELFTEST)/lib.mk

O := $(OUTPUT)
TOOL := ../../../bpf/bpflens
include ../../../../samples/bpflens/bpf.mk

# clang warns of a variable index, and the verifier is to have its say too.
$(O)/contexts.bpf.o: BPF_CFLAGS += -w

$(O)/calls-bare.bpf.o: calls.bpf.c
	$(call compile_bpf,-g0)

# A 32-bit build of the tool, and the libraries that it needs.
$(O)/armhf: $(wildcard $(TOOL)/*.[ch])
	$(MAKE) -C $(TOOL) O=$@-objects EXTRA_CFLAGS=-Werror CFLAGS=-O2 CPPFLAGS= LDLIBS= \
		LDFLAGS=-fuse-ld=lld CC='$(CLANG) --target=arm-linux-gnueabihf'
	qemu-arm /usr/lib/ld-linux-armhf.so.3 --list $@-objects/bpflens | \
		awk '/=>/ { print $$3 }' | xargs install -D -t $@ $@-objects/bpflens
