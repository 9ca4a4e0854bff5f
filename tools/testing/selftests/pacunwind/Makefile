# SPDX-License-Identifier: GPL-2.0-only
#
# The tests need the pacunwind tool, perf and the pacmix sample in PATH. Outside a
# kernel tree, set KSELFTEST to the selftests directory of one.
KSELFTEST ?= ..

CFLAGS += -O2 -g -Wall -I$(KSELFTEST) $(KHDR_INCLUDES)

TEST_GEN_PROGS := ioctl_test
TEST_PROGS := stacks_test.py tool_test.py module_test.py
TEST_FILES := lib.py perf_script.py

include $(KSELFTEST)/lib.mk
