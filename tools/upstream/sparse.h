/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the newest kernel's headers use, and Debian's sparse does not know.
 */

#define __typeof_unqual__		__typeof__
#define __builtin_strlen(literal)	(sizeof(literal) - 1)
