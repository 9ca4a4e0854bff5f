# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=DIR] [CROSS_COMPILE=PREFIX] [all | install | clean]

O	?= .
prefix	?= /usr/local
bindir	?= $(prefix)/bin
unitdir	?= $(prefix)/lib/systemd/system

ifeq ($(origin CC),default)
CC	:= $(CROSS_COMPILE)gcc
endif
CFLAGS	?= -O2 -g
override CFLAGS   += -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes $(EXTRA_CFLAGS)
override CPPFLAGS += -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
# In a kernel tree, the headers beside ours are not fit for userspace.
override CPPFLAGS += -idirafter ../../include/uapi -MD -MP
override LDLIBS   += -ldw -lelf -ljansson

objects := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))

all: $(O)/pacunwind

$(O)/pacunwind: $(objects)
	@echo '  LINK    pacunwind'
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(O)/%.o: %.c Makefile
	@echo '  CC      $<'
	@mkdir -p $(O)
	@$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: $(O)/pacunwind
	install -D -t '$(DESTDIR)$(bindir)' $<
	sed 's|@bindir@|$(bindir)|' pacunwind.service >$(O)/unit
	install -D -m 644 $(O)/unit '$(DESTDIR)$(unitdir)/pacunwind.service'
	install -D -m 644 completion.bash \
		'$(DESTDIR)$(prefix)/share/bash-completion/completions/pacunwind'

clean:
	$(RM) $(O)/pacunwind $(O)/unit $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)
.PHONY: all install clean
