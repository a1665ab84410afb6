// SPDX-License-Identifier: GPL-2.0
/*
 * Allocation failures, on machines/busy under `make test-debug`. Each operation is
 * repeated with its first allocation failing, then its second, and so on until it
 * makes no more. Only those count that have a module on the stack. The guest's log
 * and kmemleak show what this cannot see itself.
 */
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#define TEST_SECONDS 1800
#include "driver.h"
#include "harness.h"
#include "paths.h"

#define LEN		(4 * PAGE)
#define PLACE		(PMBIND_F_MOVE | PMBIND_F_POPULATE)
#define DIMM_STATE	"/sys/devices/system/node/node2/memory32/state"
#define DECLARED	"0x20000000-0x20ffffff"

enum { DDR, NODE1, DIMM, PART, COHERENT, NONCOHERENT };

static int fail_nth;

static void arm(int nth)
{
	dprintf(fail_nth, "%d", nth);
}

/* Returns whether the failure has come. */
static bool disarm(void)
{
	char left[16] = "";

	if (pread(fail_nth, left, sizeof(left) - 1, 0) <= 0)
		die("cannot read fail-nth");
	arm(0);
	return !strtol(left, NULL, 10);
}

/* The body runs once for each allocation, and once more. It calls arm(nth) and disarm(). */
#define FOR_EACH_FAILURE(nth, failed) for (int nth = 1, failed = 1; failed || report(nth - 2); nth++)

static bool report(int failures)
{
	printf("# %d allocations failed in turn\n", failures);
	fflush(stdout);
	if (failures < 1)
		die("no failure was injected");
	return false;
}

static void configure(const char *kind)
{
	static const char *const settings[][2] = {
		{ "verbose", "0" }, { "ignore-gfp-wait", "N" }, { "stacktrace-depth", "32" },
		{ "require-start", "0xffffffffa0000000" }, { "require-end", "0xffffffffff000000" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (try_write(settings[i][1], "/sys/kernel/debug/%s/%s", kind, settings[i][0]))
			die("cannot set %s of %s", settings[i][0], kind);
}

/* x86 uses the page tables for a new direct mapping without checking that it got them. */
static void spare_the_direct_map(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	unsigned long start = 0;
	char line[512];

	while (symbols && !start && fgets(line, sizeof(line), symbols))
		if (strstr(line, " alloc_low_pages\n"))
			start = strtoul(line, NULL, 16);
	if (!start || shell("cd %s && echo %#lx >reject-start && echo %#lx >reject-end",
			    "/sys/kernel/debug/fail_page_alloc", start, start + 512))
		die("cannot spare alloc_low_pages()");
	fclose(symbols);
}

FIXTURE(inject) {};

FIXTURE_SETUP(inject)
{
	if (!exists("/sys/kernel/debug/failslab/require-start"))
		SKIP(return, "needs fault injection");

	configure("failslab");
	configure("fail_page_alloc");
	spare_the_direct_map();
	write_text("N", "/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem");
	write_text("0", "/sys/kernel/debug/fail_page_alloc/min-order");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);

	use_path(LIBRARY);
	write_text(DECLARED " hbm", IDS_DIR "/declare");
	ASSERT_TRUE(try_driver("noncoherent=4"));
	write_text("<4>guest: expecting allocation failures\n", "/dev/kmsg");
}

FIXTURE_TEARDOWN_PARENT(inject)
{
	write_text("<4>guest: the injection is over\n", "/dev/kmsg");
	unload_driver();
	set_module(false);
}

static bool is_bearable(int err)
{
	return !err || err == ENOMEM;
}

/* In a process of its own, because the first bind of a process allocates more. */
static int bind_once(int nth, int from, int to)
{
	char *addr = map(3 * LEN, MADV_NOHUGEPAGE);
	struct memid_extent extent;
	bool failed;
	int err;

	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	fill(addr, 2 * LEN);
	if (from != DDR && raw_bind_list(addr, 3 * LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(from)))
		return 2;

	arm(nth);
	err = raw_bind_list(addr + LEN, 2 * LEN, PMBIND_PREFERRED, PLACE, NULL, LIST(to));
	if (!is_bearable(err) || !is_bearable(ERRNO_OF(memid_where(addr, 3 * LEN, &extent, 1))))
		return 3;
	munmap(addr + 2 * LEN + PAGE, PAGE);
	failed = disarm();
	return !intact(addr, 2 * LEN) || !all_zero(addr + 2 * LEN, PAGE) ? 4 : failed;
}

TEST_F(inject, into_binds_between_all_kinds_of_id)
{
	static const int moves[][2] = {
		{ DDR, NODE1 }, { NODE1, PART }, { DDR, COHERENT }, { COHERENT, NONCOHERENT },
		{ NONCOHERENT, DIMM },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		FOR_EACH_FAILURE(nth, failed) {
			pid_t child = fork();

			if (!child)
				_exit(bind_once(nth, moves[i][0], moves[i][1]));
			failed = exit_status(child);
			ASSERT_TRUE(failed == 0 || failed == 1) TH_LOG("%zu, %d: %d", i, nth, failed);
		}
	}
	EXPECT_EQ(4 * MIB, number_in(COHERENT, "free"));
	EXPECT_EQ(4 * MIB, number_in(NONCOHERENT, "free"));
}

TEST_F(inject, into_a_move_by_workers_and_a_query_of_hugetlb)
{
	size_t len = 2 * PMBIND_THREAD_BYTES;
	char *addr = map_on(0, len, MADV_NOHUGEPAGE);
	char *huge = mmap(NULL, HUGE_PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB |
			  MAP_NORESERVE, -1, 0);
	struct memid_extent extent;

	ASSERT_NE(MAP_FAILED, huge);
	FOR_EACH_FAILURE(nth, failed) {
		int asked, bound;

		arm(nth);
		asked = ERRNO_OF(memid_where(huge, HUGE_PAGE, &extent, 1));
		bound = raw_bind_list(addr, len, PMBIND_BIND, PMBIND_F_MOVE, NULL,
				      LIST(nth % 2 ? DIMM : NODE1));
		failed = disarm();
		EXPECT_TRUE(is_bearable(asked) && is_bearable(bound));
		EXPECT_TRUE(intact(addr, len));
		if (!bound)
			EXPECT_EQ(len, bytes_on(addr, len, nth % 2 ? 2 : 1));
	}
}

TEST_F(inject, into_a_move_of_the_rebalancer_and_a_fault_on_a_device_page)
{
	FOR_EACH_FAILURE(nth, failed) {
		char *addr = map_on(0, LEN, MADV_NOHUGEPAGE);
		bool whole;
		int err;

		ASSERT_EQ(0, raw_bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_KEEP, NULL,
					   LIST(NONCOHERENT)));
		arm(nth);
		err = raw_bind_list(addr, LEN, PMBIND_PREFERRED, PMBIND_F_MOVE | PMBIND_F_WHILE_KEPT, NULL,
				    LIST(NONCOHERENT));
		whole = intact(addr, LEN);
		failed = disarm();
		EXPECT_TRUE(is_bearable(err));
		EXPECT_TRUE(whole);
		munmap(addr, LEN);
	}
}

TEST_F(inject, into_unbinding_the_driver)
{
	char *addr = map_on(0, LEN, MADV_NOHUGEPAGE);

	FOR_EACH_FAILURE(nth, failed) {
		ASSERT_EQ(0, raw_bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(COHERENT)));
		arm(nth);
		write_text(pci_name(), DRIVER_DIR "/unbind");
		failed = disarm();
		EXPECT_FALSE(exists(ID_DIR, COHERENT));
		EXPECT_TRUE(intact(addr, LEN));
		write_text(pci_name(), DRIVER_DIR "/bind");
	}
}

TEST_F(inject, into_binding_the_driver)
{
	FOR_EACH_FAILURE(nth, failed) {
		int err;

		try_write(pci_name(), DRIVER_DIR "/unbind");
		arm(nth);
		err = try_write(pci_name(), DRIVER_DIR "/bind");
		failed = disarm();
		if (err)
			EXPECT_FALSE(exists(ID_DIR, COHERENT));
	}
	EXPECT_EQ(4 * MIB, number_in(NONCOHERENT, "free"));
}

TEST_F(inject, into_declaring_and_hotplug)
{
	FOR_EACH_FAILURE(nth, failed) {
		arm(nth);
		try_write(DECLARED, IDS_DIR "/undeclare");
		try_write(DECLARED " hbm", IDS_DIR "/declare");
		memid_list_free(memid_list_new());
		failed = disarm();
	}
	EXPECT_EQ(16 * MIB, number_in(PART, "size"));

	FOR_EACH_FAILURE(nth, failed) {
		arm(nth);
		write_text("offline", DIMM_STATE);
		write_text("online_movable", DIMM_STATE);
		failed = disarm();
	}
	EXPECT_EQ(128 * MIB, number_in(DIMM, "size"));
}

TEST_F(inject, into_loading_the_module)
{
	struct utsname system;
	char path[128];
	int fd;

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/memoryids.ko", system.release);
	fd = open(path, O_RDONLY);
	unload_driver();

	FOR_EACH_FAILURE(nth, failed) {
		bool loaded;

		set_module(false);
		arm(nth);
		loaded = !syscall(SYS_finit_module, fd, "", 0);
		failed = disarm();
		EXPECT_EQ(loaded, exists(DEVICE));
		EXPECT_EQ(loaded, exists(ID_DIR, DIMM));
	}
	EXPECT_TRUE(exists(DEVICE));
}

TEST_HARNESS_MAIN
