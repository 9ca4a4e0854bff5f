# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_PACUNWIND) += pacunwind.o
pacunwind-y := main.o device.o mapping.o registry.o stats.o table.o walk.o

obj-$(CONFIG_PACUNWIND_KUNIT_TEST) += pacunwind_kunit.o
pacunwind_kunit-y := tests/table_kunit.o tests/walk_kunit.o
