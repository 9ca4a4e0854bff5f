# SPDX-License-Identifier: GPL-2.0-only
#
# The tests need rdma-core's libraries, and iproute2. Outside a kernel tree, set
# KSELFTEST to the selftests directory of one.
KSELFTEST ?= ../..

CFLAGS += -O2 -g -Wall -I$(KSELFTEST) $(KHDR_INCLUDES)
LDLIBS += -libverbs -lmlx5

TEST_GEN_PROGS := abi_test ah_test link_test
LOCAL_HDRS := sim.h

include $(KSELFTEST)/lib.mk
