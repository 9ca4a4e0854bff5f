# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=DIR] [CROSS_COMPILE=PREFIX] [all | objects | install | clean]

O	?= .
prefix	?= /usr/local

ifeq ($(origin CC),default)
CC	:= $(CROSS_COMPILE)gcc
endif
CFLAGS	?= -O2 -g
override CFLAGS   += -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes $(EXTRA_CFLAGS)
override CPPFLAGS += -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -MMD -MP
# By its full name, because Debian cannot install libarchive-dev for two architectures.
override LDLIBS   += -lbpf -lelf -l:libarchive.so.13 -ljansson

objects := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))

all: $(O)/bpflens $(O)/libbpflens-syms.a
objects: $(objects)

$(O)/bpflens: $(objects)
	@echo '  LINK    bpflens'
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/libbpflens-syms.a: $(addprefix $(O)/,events.o program.o records.o util.o)
	@$(AR) rcs $@ $^

$(O)/%.o: %.c Makefile
	@echo '  CC      $<'
	@mkdir -p $(O)
	@$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: $(O)/bpflens
	install -D -t '$(DESTDIR)$(prefix)/bin' $<
	install -D -m 644 -t '$(DESTDIR)$(prefix)/include/bpflens' include/bpflens/context.h
	install -D -m 644 completion.bash \
		'$(DESTDIR)$(prefix)/share/bash-completion/completions/bpflens'

clean:
	$(RM) $(O)/bpflens $(O)/libbpflens-syms.a $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)
.PHONY: all objects install clean
