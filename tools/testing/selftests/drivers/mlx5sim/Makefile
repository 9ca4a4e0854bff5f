# SPDX-License-Identifier: GPL-2.0-only
#
# The tests need rdma-core's libraries and programs, iproute2, nft, perftest and tshark.
# Outside a kernel tree, set KSELFTEST to the selftests directory of one.
KSELFTEST ?= ../..

CFLAGS += -O2 -g -Wall -I$(KSELFTEST) $(KHDR_INCLUDES)
LDLIBS += -libverbs -lmlx5 -lpthread

TEST_GEN_PROGS := abi_test ah_test firewall_test link_test memory_test queue_test raw_test \
		  removal_test traffic_test word_test rxe_test fuzz_test
TEST_PROGS := programs_test.sh rdma_core_test.py
TEST_FILES := links.sh needs.sh
LOCAL_HDRS := ends.h linked.h needs.h pair.h raw.h sim.h traffic.h
EXTRA_CLEAN = $(OUTPUT)/*.o

include $(KSELFTEST)/lib.mk

$(TEST_GEN_PROGS): $(OUTPUT)/ends.o
$(OUTPUT)/raw_test $(OUTPUT)/fuzz_test: $(OUTPUT)/raw.o

$(OUTPUT)/%.o: %.c ends.h raw.h
	$(CC) $(CFLAGS) -c -o $@ $<
