// SPDX-License-Identifier: GPL-2.0
/* The model under ASan, which also checks that nothing live is poisoned. */
#include "alloc_model.h"

TEST_HARNESS_MAIN
