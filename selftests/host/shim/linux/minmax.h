/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_MINMAX_H
#define SHIM_LINUX_MINMAX_H

#include "../kernel.h"

#define min(a, b)			((a) < (b) ? (a) : (b))
#define max(a, b)			((a) > (b) ? (a) : (b))
#define max_t(type, a, b)		max((type)(a), (type)(b))
#define clamp_t(type, value, low, high)	min(max_t(type, value, low), (type)(high))

#endif
