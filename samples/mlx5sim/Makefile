# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=DIR] [CC=COMPILER]

O	?= .
CFLAGS	?= -O2 -g
override CFLAGS	+= -D_GNU_SOURCE -Wall -Wextra $(EXTRA_CFLAGS)

all: $(O)/rate_sweep $(O)/raw_wqe

$(O)/raw_wqe: LDLIBS += -lmlx5

$(O)/%: %.c device.h Makefile
	@echo '  CC      $(@F)'
	@mkdir -p $(O)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LDLIBS) -libverbs

.PHONY: all
