# SPDX-License-Identifier: GPL-2.0-only
#
# Rules for BPF objects in $(O). NAME-plain.bpf.o is built without <bpflens/context.h>.

BPFLENS_INCLUDE := $(dir $(lastword $(MAKEFILE_LIST)))../../tools/bpf/bpflens/include
CLANG ?= clang-19

# <linux/bpf.h> needs an <asm/types.h>, and BPF has none of its own.
BPF_CFLAGS = --target=bpf -O2 -g -Wall $(filter -Werror,$(CFLAGS)) -I$(BPFLENS_INCLUDE) \
	     -fdebug-compilation-dir=. -idirafter /usr/include/$(shell $(CC) -print-multiarch)

define compile_bpf
@echo '  CC      $(@F)'
@mkdir -p $(@D)
@$(CLANG) $(BPF_CFLAGS) $(1) -c -o $@ $<
endef

$(O)/%.bpf.o: %.bpf.c $(BPFLENS_INCLUDE)/bpflens/context.h
	$(call compile_bpf)

$(O)/%-plain.bpf.o: %.bpf.c
	$(call compile_bpf,-DWITHOUT_THE_HEADER)
