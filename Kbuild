# SPDX-License-Identifier: GPL-2.0-only

ifneq ($(KBUILD_EXTMOD),)
# No Kconfig is read for an external build. Turn on each module whose options
# the kernel has, and name what the others lack.
pacunwind-needs	:= ARM64 SMP PERF_EVENTS FUNCTION_TRACER DYNAMIC_FTRACE
mlx5sim-needs	:= INET NETFILTER_INGRESS CRC32 INFINIBAND INFINIBAND_USER_ACCESS
sample-needs	:= BPF_SYSCALL BPF_JIT DEBUG_INFO_BTF_MODULES

# These follow from the options above, given the right compiler or memory model.
pacunwind-implied := PER_VMA_LOCK DYNAMIC_FTRACE_WITH_ARGS
mlx5sim-implied	:= INFINIBAND_VIRT_DMA

unset	= $(strip $(foreach option,$(1),$(if $(CONFIG_$(option)),,CONFIG_$(option))))
lacks	= $(or $(call unset,$($(1)-needs)),$(call unset,$($(1)-implied)))
why-not	= $(if $(2),the kernel has its own,$(if $(lacks),it needs a kernel with $(lacks)))
enable	= $(if $(why-not),$(if $(need-modorder),$(info Not building $(1): $(why-not))),m)

in-tree := $(CONFIG_PACUNWIND)$(CONFIG_MLX5SIM)

export CONFIG_PACUNWIND			:= $(call enable,pacunwind,$(CONFIG_PACUNWIND))
export CONFIG_MLX5SIM			:= $(call enable,mlx5sim,$(CONFIG_MLX5SIM))
export CONFIG_PACUNWIND_KUNIT_TEST	:= $(if $(CONFIG_KUNIT),$(CONFIG_PACUNWIND))
export CONFIG_MLX5SIM_KUNIT_TEST	:= $(if $(CONFIG_KUNIT),$(CONFIG_MLX5SIM))
export CONFIG_SAMPLE_BPFLENS		:= $(if $(call lacks,sample),,m)

ifeq ($(need-modorder)$(in-tree)$(CONFIG_PACUNWIND)$(CONFIG_MLX5SIM),1)
$(error This kernel can have neither module. Enable the options above and rebuild it)
endif
endif

# By name and not by version, because stable kernels backport interfaces.
has	= $(shell grep -slw '$(1)' $(srctree)/include/$(2))
probe	= $(if $(has),,-DLACKS_$(1))

subdir-ccflags-y := -I$(src)/include/uapi -include $(src)/compat/compat.h \
		    $(if $(call has,__stringify.ns,linux/module.h),-DNAMESPACES_ARE_TOKENS) \
		    $(call probe,EMPTY_VMA_FLAGS,linux/mm_types.h) \
		    $(call probe,hrtimer_setup,linux/hrtimer.h) \
		    $(call probe,ib_dispatch_port_state_event,rdma/ib_verbs.h) \
		    $(call probe,ib_dmah,rdma/ib_verbs.h) \
		    $(call probe,ib_get_curr_port_state,rdma/ib_verbs.h) \
		    $(call probe,ib_umem_check_rereg,rdma/ib_umem.h) \
		    $(call probe,ib_umem_get_va,rdma/ib_umem.h) \
		    $(call probe,kmalloc_obj,linux/slab.h) \
		    $(call probe,resize_user_cq,rdma/ib_verbs.h)

obj-$(CONFIG_PACUNWIND)	+= drivers/perf/pacunwind/
obj-$(CONFIG_MLX5SIM)	+= drivers/infiniband/sw/mlx5sim/
obj-$(CONFIG_SAMPLE_BPFLENS) += samples/bpflens/
