# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=DIR] [CC=COMPILER-FOR-ARM64]

O	?= .
CFLAGS	?= -O2 -g
override CFLAGS	+= -D_GNU_SOURCE -Wall -Wextra -fPIC -fomit-frame-pointer $(EXTRA_CFLAGS)

protection-keya		:= pac-ret
protection-plain	:= none
protection-keyb		:= pac-ret+b-key

all: $(O)/pacmix $(O)/libpacmix_keyb.so

$(O)/libpacmix_plain.so: leaf.c

$(O)/libpacmix_%.so: hops.c pacmix.h Makefile
	@echo '  CC      $(@F)'
	@mkdir -p $(O)
	@$(CC) $(CFLAGS) $(LDFLAGS) -mbranch-protection=$(protection-$*) -DLIBRARY=$* \
		-shared -o $@ $(filter %.c,$^)

$(O)/pacmix: pacmix.c $(O)/libpacmix_keya.so $(O)/libpacmix_plain.so
	@echo '  CC      $(@F)'
	@$(CC) $(CFLAGS) $(LDFLAGS) -mbranch-protection=pac-ret -pie -o $@ $< \
		-L$(O) -Wl,--no-as-needed,-rpath,'$$ORIGIN' -lpacmix_keya -lpacmix_plain

.PHONY: all
