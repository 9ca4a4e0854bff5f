# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_MLX5SIM) += mlx5sim.o
mlx5sim-y := main.o ah.o av.o completer.o context.o copy.o counters.o cq.o \
	     cqe.o datagram.o debugfs.o device.o devx.o dm.o engine.o \
	     fabric.o firewall.o gid.o mcast.o mkey.o mr.o packet.o pd.o \
	     pin.o qp.o qp_run.o qp_state.o rate.o receive.o reply.o \
	     requester.o responder.o rq.o sq.o srq.o trace.o uar.o wire.o \
	     wqe.o
CFLAGS_trace.o := -I$(src)

obj-$(CONFIG_MLX5SIM_KUNIT_TEST) += mlx5sim_kunit.o
mlx5sim_kunit-y := tests/ah_kunit.o tests/context_kunit.o tests/copy_kunit.o \
		   tests/mkey_kunit.o tests/packet_kunit.o tests/rate_kunit.o \
		   tests/wqe_kunit.o
