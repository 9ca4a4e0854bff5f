/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mlx5sim

#if !defined(_MLX5SIM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _MLX5SIM_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

TRACE_EVENT(mlx5sim_ah_refused,
	    TP_PROTO(const struct ib_device *ibdev, u8 static_rate, const char *why),
	    TP_ARGS(ibdev, static_rate, why),
	    TP_STRUCT__entry(__string(link, dev_name(&ibdev->dev))
			     __field(u8, static_rate)
			     __string(why, why)),
	    TP_fast_assign(__assign_str(link);
			   __entry->static_rate = static_rate;
			   __assign_str(why);),
	    TP_printk("%s static_rate=%u: %s", __get_str(link), __entry->static_rate,
		      __get_str(why)));

TRACE_EVENT(mlx5sim_wqe_refused,
	    TP_PROTO(const struct ib_qp *ibqp, bool is_receive, u64 id, const char *why),
	    TP_ARGS(ibqp, is_receive, id, why),
	    TP_STRUCT__entry(__string(link, dev_name(&ibqp->device->dev))
			     __field(u32, qpn)
			     __field(bool, is_receive)
			     __field(u16, index)
			     __string(why, why)),
	    TP_fast_assign(__assign_str(link);
			   __entry->qpn = ibqp->qp_num;
			   __entry->is_receive = is_receive;
			   __entry->index = ibqp->uobject ? id : 0;
			   __assign_str(why);),
	    TP_printk("%s qpn=%#x %s wqe=%u: %s", __get_str(link), __entry->qpn,
		      __entry->is_receive ? "receive" : "send", __entry->index, __get_str(why)));

TRACE_EVENT(mlx5sim_packet_refused,
	    TP_PROTO(const struct ib_device *ibdev, u8 opcode, u32 qpn, u32 psn, const char *why),
	    TP_ARGS(ibdev, opcode, qpn, psn, why),
	    TP_STRUCT__entry(__string(link, dev_name(&ibdev->dev))
			     __field(u32, qpn)
			     __field(u32, psn)
			     __field(u8, opcode)
			     __string(why, why)),
	    TP_fast_assign(__assign_str(link);
			   __entry->qpn = qpn;
			   __entry->psn = psn;
			   __entry->opcode = opcode;
			   __assign_str(why);),
	    TP_printk("%s qpn=%#x opcode=%#x psn=%u: %s", __get_str(link), __entry->qpn,
		      __entry->opcode, __entry->psn, __get_str(why)));

#endif /* _MLX5SIM_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
