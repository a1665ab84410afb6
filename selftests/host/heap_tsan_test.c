// SPDX-License-Identifier: GPL-2.0
/* The model of the heap, under TSan. */
#define STEPS 1500

#include "heap_model.h"

TEST_HARNESS_MAIN
