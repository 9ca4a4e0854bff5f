# SPDX-License-Identifier: GPL-2.0-only
#
# The tests need the pacunwind tool, perf and the pacmix sample in PATH. Outside a
# kernel tree, set KSELFTEST to the selftests directory of one.
KSELFTEST ?= ..

CFLAGS += -O2 -g -Wall -I$(KSELFTEST) $(KHDR_INCLUDES)

ARCH ?= $(shell uname -m)

ifneq ($(filter aarch64 arm64,$(ARCH)),)
TEST_GEN_PROGS := ioctl_test
TEST_GEN_FILES := corners hostile
TEST_PROGS := stacks_test.py steps_test.py tool_test.py module_test.py daemon_test.py \
	      stress_test.py corners_test.py isolation_test.py
TEST_FILES := device.py harness.py lib.py perf_script.py recording.py tracefs.py

include steps/variants.mk
endif

include $(KSELFTEST)/lib.mk

# Each of its functions has to be a frame, with a frame record.
$(OUTPUT)/corners: CFLAGS += -O0 -fno-omit-frame-pointer

$(OUTPUT)/arm32: arm32.S
	$(CLANG) --target=armv7-linux-gnueabihf -fuse-ld=lld -nostdlib -static -o $@ $<

$(OUTPUT)/stepper: $(addprefix steps/,stepper.c sampler.c witness.c stepper.h steps.h)
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -ldw

$(OUTPUT)/libbare.so: steps/bare.c steps/scenes.h
	$(gcc) $(CFLAGS) -g0 $(pac) $(no_fp) $(filter-out -g,$(no_eh)) -fPIC -shared \
		-nostartfiles -o $@ $<

$(OUTPUT)/stage.o: steps/stage.c steps/scenes.h steps/steps.h
	$(gcc) $(CFLAGS) $(pac) -fno-omit-frame-pointer -fPIC -c -o $@ $<

$(OUTPUT)/scenes-%: $(addprefix steps/,scenes.c throw.cc by_hand.S sve.c scenes.h variants.mk) \
		    $(OUTPUT)/stage.o $(OUTPUT)/libbare.so
	$(build-$*) -Wno-unused-command-line-argument -march=armv8.2-a+sve -fno-lto -c \
		-o $@-sve.o steps/sve.c
	$(build-$*) -Wall $(USERCFLAGS) -D_GNU_SOURCE -o $@ $(wordlist 1,3,$^) $@-sve.o \
		$(OUTPUT)/stage.o -lstdc++ $(if $(findstring static,$*),steps/bare.c,\
		-L$(OUTPUT) -lbare -Wl,-rpath='$$ORIGIN')
