/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the drivers expect of the kernel and a stock one lacks. The root Kbuild
 * forces this header into every file of an out-of-tree build, and defines LACKS_X
 * for each X that it does not find in the kernel's headers.
 */
#ifndef _DRYDOCK_COMPAT_H
#define _DRYDOCK_COMPAT_H

#ifdef CONFIG_ARM64
#include <linux/stacktrace.h>

typedef void user_unwinder_t(stack_trace_consume_fn consume, void *cookie,
			      const struct pt_regs *regs);

int register_user_unwinder(user_unwinder_t *unwinder);
void unregister_user_unwinder(void);
#endif

/* It is exported, but declared in a header that is private to netfilter. */
struct net;
void nf_queue_nf_hook_drop(struct net *net);

#ifdef LACKS_EMPTY_VMA_FLAGS
#define EMPTY_VMA_FLAGS 0
#endif

/* Namespaces were not strings. */
#if defined(NAMESPACES_ARE_TOKENS) && IS_ENABLED(CONFIG_KUNIT)
#include <linux/module.h>
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, ns)
#endif

#ifdef LACKS_hrtimer_setup
#define hrtimer_setup(timer, callback, clock, mode) do {	\
	struct hrtimer *__timer = (timer);			\
								\
	hrtimer_init(__timer, clock, mode);			\
	__timer->function = (callback);				\
} while (0)
#endif

#ifdef LACKS_kmalloc_obj
#define kmalloc_obj(object, gfp) kmalloc(sizeof(object), gfp)
#define kzalloc_obj(object, gfp) kzalloc(sizeof(object), gfp)
#endif

#ifdef LACKS_ib_umem_check_rereg
#define ib_umem_check_rereg(umem, flags, access)				\
	(((flags) & (IB_MR_REREG_ACCESS | IB_MR_REREG_TRANS)) == IB_MR_REREG_ACCESS &&	\
	 ib_access_writable(access) && !(umem)->writable ? -EACCES : 0)
#endif

#ifdef LACKS_ib_umem_get_va
#define ib_umem_get_va ib_umem_get
#endif

#ifdef LACKS_ib_get_curr_port_state
#define ib_get_curr_port_state(netdev) ({					\
	const struct net_device *__netdev = (netdev);				\
										\
	netif_running(__netdev) && netif_carrier_ok(__netdev) ?			\
		IB_PORT_ACTIVE : IB_PORT_DOWN;					\
})
#endif

/* For a device of one port. The last state is kept in port 0, which only a switch has. */
#ifdef LACKS_ib_dispatch_port_state_event
#define ib_dispatch_port_state_event(ibdev, netdev) do {			\
	enum ib_port_state __state = ib_get_curr_port_state(netdev);		\
	struct ib_event __event = {						\
		.device = (ibdev),						\
		.element.port_num = 1,						\
		.event = __state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE :	\
						     IB_EVENT_PORT_ERR,		\
	};									\
										\
	if (xchg(&__event.device->port_data[0].cache.port_state, __state) != __state)	\
		ib_dispatch_event(&__event);					\
} while (0)
#endif

/*
 * These two verbs had other parameters. A macro that has arguments rewrites the function's
 * declaration, its definition and its calls, and leaves its address alone.
 */
#define COMPAT_DROP(...)

#ifdef LACKS_ib_dmah
#define mlx5sim_reg_user_mr(pd, start, length, iova, access, dmah, udata) \
	mlx5sim_reg_user_mr(pd, start, length, iova, access, COMPAT_DROP(dmah) udata)
#endif

#ifdef LACKS_resize_user_cq
#define resize_user_cq resize_cq
#define mlx5sim_resize_cq(cq, cqe, udata) \
	mlx5sim_resize_cq(cq, COMPAT_DROP(cqe) int entries, udata)
#endif

#endif /* _DRYDOCK_COMPAT_H */
