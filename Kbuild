# SPDX-License-Identifier: GPL-2.0-only

ifneq ($(KBUILD_EXTMOD),)
# No Kconfig is read for an external build. Turn on each module whose options
# the kernel has, and name what the others lack.
pacunwind-needs	:= ARM64 SMP PERF_EVENTS FUNCTION_TRACER DYNAMIC_FTRACE
mlx5sim-needs	:= INET INFINIBAND INFINIBAND_USER_ACCESS

# These follow from the options above, given the right compiler or memory model.
pacunwind-implied := PER_VMA_LOCK DYNAMIC_FTRACE_WITH_ARGS
mlx5sim-implied	:= INFINIBAND_VIRT_DMA

unset	= $(strip $(foreach option,$(1),$(if $(CONFIG_$(option)),,CONFIG_$(option))))
lacks	= $(or $(call unset,$($(1)-needs)),$(call unset,$($(1)-implied)))
explain	= $(if $(need-modorder),$(info Not building $(1): it needs a kernel with $(call lacks,$(1))))
enable	= $(if $(call lacks,$(1)),$(call explain,$(1)),m)

export CONFIG_PACUNWIND			:= $(call enable,pacunwind)
export CONFIG_MLX5SIM			:= $(call enable,mlx5sim)
export CONFIG_PACUNWIND_KUNIT_TEST	:= $(if $(CONFIG_KUNIT),$(CONFIG_PACUNWIND))
export CONFIG_MLX5SIM_KUNIT_TEST	:= $(if $(CONFIG_KUNIT),$(CONFIG_MLX5SIM))

ifeq ($(need-modorder)$(CONFIG_PACUNWIND)$(CONFIG_MLX5SIM),1)
$(error This kernel can have neither module. Enable the options above and rebuild it)
endif
endif

subdir-ccflags-y := -I$(src)/include/uapi -include $(src)/compat/compat.h

obj-$(CONFIG_PACUNWIND)	+= drivers/perf/pacunwind/
obj-$(CONFIG_MLX5SIM)	+= drivers/infiniband/sw/mlx5sim/
