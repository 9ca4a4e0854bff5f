/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_DEVICE_H
#define _PACUNWIND_DEVICE_H

int pacunwind_device_init(void);
void pacunwind_device_exit(void);

#endif /* _PACUNWIND_DEVICE_H */
