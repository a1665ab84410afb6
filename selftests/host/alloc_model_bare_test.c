// SPDX-License-Identifier: GPL-2.0
/* The model through the arena's inline path, which ASan turns off. */
#include "alloc_model.h"

TEST_HARNESS_MAIN
