// SPDX-License-Identifier: GPL-2.0
/* What moves pages behind a test's back: NUMA balancing, kcompactd and khugepaged. */
#include <linux/kernel-page-flags.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../kernel.h"

#define DAY_MS "86400000"

void set_numa_balancing(bool on)
{
	write_text(on ? "1" : "0", "/proc/sys/kernel/numa_balancing");
}

/* On means the kernel's defaults. */
void set_background_compaction(bool on)
{
	write_text(on ? "20" : "0", "/proc/sys/vm/compaction_proactiveness");
	write_text(on ? "15000" : "0", "/proc/sys/vm/watermark_boost_factor");
}

/* It has no switch but that of huge pages, so off means a long sleep. A write wakes it once. */
void set_khugepaged(unsigned int pause_ms)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", pause_ms);
	write_text(pause_ms ? "4096" : "1", THP "/khugepaged/pages_to_scan");
	write_text(pause_ms ? text : DAY_MS, THP "/khugepaged/alloc_sleep_millisecs");
	write_text(pause_ms ? text : DAY_MS, THP "/khugepaged/scan_sleep_millisecs");
}

uint64_t khugepaged_scans(void)
{
	return field(read_text(THP "/khugepaged/full_scans"), "");
}

/* Has it go over all of this process. A block that it must collapse proves that it did. */
void wait_for_khugepaged(void)
{
	char *control = map(HUGE_PAGE, MADV_NOHUGEPAGE);
	uint64_t scans;
	bool ran;

	fill(control, HUGE_PAGE);
	if (madvise(control, HUGE_PAGE, MADV_HUGEPAGE))
		die("madvise");
	/* Linux 6.1 may put a process on the list only at a fault in such a mapping. */
	*map(HUGE_PAGE, MADV_HUGEPAGE) = 1;

	set_khugepaged(1);
	ran = within(60, bytes_flagged(control, HUGE_PAGE, KPF_THP) == HUGE_PAGE);
	scans = khugepaged_scans();
	ran = ran && within(60, khugepaged_scans() >= scans + 3);
	set_khugepaged(KHUGEPAGED_OFF);
	if (!ran)
		die("khugepaged has not been over this process");
	munmap(control, HUGE_PAGE);
}
