// SPDX-License-Identifier: GPL-2.0-only
/*
 * mlx5sim's code, which its module exports only to KUnit.
 */

#include "av.c"
#include "rate.c"
