# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_MLX5SIM) += mlx5sim.o
mlx5sim-y := main.o ah.o av.o context.o device.o pd.o rate.o

obj-$(CONFIG_MLX5SIM_KUNIT_TEST) += mlx5sim_kunit.o
mlx5sim_kunit-y := tests/ah_kunit.o tests/rate_kunit.o
