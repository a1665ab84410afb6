// SPDX-License-Identifier: GPL-2.0
/* The model of the heap, under ASan and UBSan. */
#define STEPS 10000

#include "heap_model.h"

TEST_HARNESS_MAIN
