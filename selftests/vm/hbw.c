// SPDX-License-Identifier: GPL-2.0
/* What the tests of the packages build against the heap. */
#include <hbwmalloc.h>

int main(void)
{
	void *block = hbw_malloc(1 << 20);

	return !block || hbw_verify_memory_region(block, 1 << 20, HBW_TOUCH_PAGES);
}
