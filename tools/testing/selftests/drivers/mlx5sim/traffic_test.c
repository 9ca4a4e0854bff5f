// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traffic within one link, and between two.
 */

#include "traffic.h"

FIXTURE_VARIANT_ADD(traffic, direct) { "near", "near", { "near" } };
FIXTURE_VARIANT_ADD(traffic, ipv4) { "near", "far", { "near", "far" } };
FIXTURE_VARIANT_ADD(traffic, ipv6) { "far", "near", { "far", "near" }, .ipv6 = true };
