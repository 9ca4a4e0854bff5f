# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=DIR] [CC=COMPILER] [CLANG=COMPILER]. Kbuild has the module.

O	?= .
CFLAGS	?= -O2 -g
override CFLAGS	+= -D_GNU_SOURCE -Wall -Wextra $(EXTRA_CFLAGS)

all: $(addprefix $(O)/,bpftry bitfields.bpf.o misreads.bpf.o context.bpf.o context-plain.bpf.o)

include bpf.mk

$(O)/bpftry: bpftry.c Makefile
	@echo '  CC      $(@F)'
	@mkdir -p $(O)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< -lbpf

$(O)/bitfields.bpf.o $(O)/misreads.bpf.o: bitfields.h sample.h

.PHONY: all
