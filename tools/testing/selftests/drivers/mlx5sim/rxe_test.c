// SPDX-License-Identifier: GPL-2.0-only
/*
 * The same traffic with rxe, which owes nothing to this driver, at the near end.
 */

#define NEAR_DRIVER "rxe"
#define NEAR_MODULE "rdma_rxe.ko"
#include "traffic.h"

FIXTURE_VARIANT_ADD(traffic, to_rxe) { "far", "near", { "far" } };
FIXTURE_VARIANT_ADD(traffic, to_rxe_ipv6) { "far", "near", { "far" }, .ipv6 = true };

/* If the answers to its reads are lost or out of order, 6.12's rxe can hit a warning. */
FIXTURE_VARIANT_ADD(traffic, from_rxe) { "near", "far", { "far" }, .only_pushes = true };
FIXTURE_VARIANT_ADD(traffic, from_rxe_ipv6) { "near", "far", { "far" }, true, true };
