# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_PACUNWIND) += pacunwind.o
pacunwind-y := main.o device.o mapping.o pin.o registry.o stats.o step.o \
	       table.o walk.o
pacunwind-$(CONFIG_UPROBES) += uprobe.o

obj-$(CONFIG_PACUNWIND_KUNIT_TEST) += pacunwind_kunit.o
pacunwind_kunit-y := tests/table_kunit.o tests/walk_kunit.o
