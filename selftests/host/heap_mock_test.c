// SPDX-License-Identifier: GPL-2.0
/* Heaps on a pretended machine, whose clock, CPUs, numbering and room the tests set. */
#include <memoryids/hbwmalloc.h>
#include <memoryids/heap.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

#include "../harness.h"
#include "../kernel.h"

/* The linker sends the calls of @name to mock_@name(). */
#define MOCK(type, name, ...) \
	type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
	type mock_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
	type mock_##name(__VA_ARGS__)

#define LARGE (32 * MIB)

static uint32_t stamp = 1;
static int cpu, callocs_until_failure;
static time_t now = 1000;
static enum { MOVES_WORK, MOVES_FAIL, MOVES_FAIL_AFTER_UNMAP } moves;

/* The list is full while this block of 8 MiB has pages. */
static char *occupant;

/* The latest bind of a range: its policy, and whether huge pages were advised by then. */
static struct memid_policy bound;
static bool was_advised, is_shared_node;

/* Whether the mapping at @addr has that one of the VmFlags. */
static bool has_flag(const void *addr, const char *flag)
{
	FILE *smaps = fopen("/proc/self/smaps", "r");
	bool inside = false, found = false;
	char line[512], *rest;

	while (fgets(line, sizeof(line), smaps)) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (*rest == '-')
			inside = start <= (uintptr_t)addr && (uintptr_t)addr < strtoul(rest + 1, NULL, 16);
		else if (inside && !strncmp(line, "VmFlags:", 8))
			found = strstr(line, flag);
	}
	fclose(smaps);
	return found;
}

MOCK(int, sched_getcpu, void)
{
	return cpu;
}

MOCK(int, clock_gettime, clockid_t clock, struct timespec *time)
{
	*time = (struct timespec){ now };
	return clock == CLOCK_MONOTONIC_COARSE ? 0 : real_clock_gettime(clock, time);
}

MOCK(void *, calloc, size_t count, size_t size)
{
	return callocs_until_failure && !--callocs_until_failure ? NULL : real_calloc(count, size);
}

/* Any text means the id that has the number of the CPU. */
MOCK(int, memid_policy_parse, struct memid_policy *policy, const char *text)
{
	*policy = (struct memid_policy){ PMBIND_BIND, 0, 1, { stamp }, { cpu } };
	return 0;
}

MOCK(int, memid_bind, void *addr, size_t len, const struct memid_policy *policy, unsigned int flags)
{
	return 0;
}

MOCK(void *, mremap, void *from, size_t len, size_t new_len, int flags, void *to)
{
	if (!(flags & MREMAP_FIXED) || moves == MOVES_WORK)
		return real_mremap(from, len, new_len, flags, to);
	if (moves == MOVES_FAIL_AFTER_UNMAP)
		munmap(to, new_len);
	errno = ENOMEM;
	return MAP_FAILED;
}

MOCK(int, memid_private_vm_populate, char *addr, size_t len, const struct memid_policy *policy,
	unsigned int flags)
{
	if (occupant && bytes_present(occupant, 8 * MIB)) {
		errno = ENOMEM;
		return -1;
	}
	bound = *policy;
	was_advised = has_flag(addr, " hg");
	if (is_shared_node)
		madvise(addr, len, MADV_NOHUGEPAGE);
	return madvise(addr, len, MADV_POPULATE_WRITE);
}

static struct memid_policy policy_in_use(struct memid_heap *heap)
{
	void *block = memid_heap_malloc(heap, LARGE);

	if (!block)
		die("no block: %s", memid_heap_last_error());
	memid_heap_free(block);
	return bound;
}

TEST(a_resolved_policy_is_kept_and_compared_whole)
{
	struct memid_policy old = { PMBIND_BIND, 0, 1, { 1 }, { 7 } }, new = old, used;
	struct memid_heap *heap = memid_heap_of(&old);

	new.reserved[0] = ++stamp;
	cpu++;
	used = policy_in_use(heap);
	EXPECT_EQ(0, memcmp(&old, &used, sizeof(old)));
	EXPECT_EQ(heap, memid_heap_of(&old));
	used = policy_in_use(memid_heap_of(&new));
	EXPECT_EQ(0, memcmp(&new, &used, sizeof(new)));
}

TEST(a_number_keeps_the_meaning_that_it_had_when_the_heap_was_made)
{
	static const char *const texts[] = { "2", "bind:2", "hbm, 2", "interleave: 2*3,ddr" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct memid_heap *old = memid_heap_get(texts[i], 0), *new;

		cpu++;
		EXPECT_EQ(old, memid_heap_get(texts[i], 0));
		EXPECT_EQ(cpu, policy_in_use(old).ids[0]);

		stamp++;
		cpu++;
		EXPECT_EQ(stamp - 1, policy_in_use(old).reserved[0]);
		EXPECT_EQ(cpu - 2, bound.ids[0]);
		new = memid_heap_get(texts[i], 0);
		EXPECT_EQ(stamp, policy_in_use(new).reserved[0]);
		EXPECT_EQ(new, memid_heap_get(texts[i], 0));
	}
}

TEST(a_class_is_resolved_for_each_cpu_under_any_numbering)
{
	struct memid_heap *heap = memid_heap_get("interleave:hbm@1*2,ddr", 0);

	stamp++;
	cpu++;
	EXPECT_EQ(heap, memid_heap_get("interleave:hbm@1*2,ddr", 0));
	EXPECT_EQ(cpu, policy_in_use(heap).ids[0]);
	EXPECT_EQ(stamp, bound.reserved[0]);
}

/* The fast path asks the kernel for the CPU, and serves nothing unless the pretended one agrees. */
static void stay_on_real_cpu(void)
{
	cpu = real_sched_getcpu();
	run_on(cpu);
}

/* No two arenas share a segment. */
static uintptr_t segment_of_small_block(struct memid_heap *heap)
{
	void *block = memid_heap_malloc(heap, 64);
	uintptr_t segment = (uintptr_t)block / (64 * MIB);

	if (!block)
		die("no block: %s", memid_heap_last_error());
	memid_heap_free(block);
	return segment;
}

TEST(a_cached_block_stays_behind_when_its_thread_changes_cpu)
{
	struct memid_heap *heap = memid_heap_get("hbm", 0);
	uintptr_t segments[2];
	int cpus[2], count = 0;
	cpu_set_t allowed;

	ASSERT_EQ(0, sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int i = 0; i < CPU_SETSIZE && count < 2; i++)
		if (CPU_ISSET(i, &allowed))
			cpus[count++] = i;
	if (count < 2)
		SKIP(return, "needs two CPUs");

	for (int i = 0; i < 8; i++) {
		cpu = cpus[i % 2];
		run_on(cpu);
		if (i < 2)
			segments[i] = segment_of_small_block(heap);
		EXPECT_EQ(segments[i % 2], segment_of_small_block(heap));
	}
	EXPECT_NE(segments[0], segments[1]);
}

TEST(each_of_many_heaps_gives_its_own_small_blocks)
{
	struct memid_heap *heaps[40];
	uintptr_t segments[40];

	stay_on_real_cpu();
	for (unsigned int i = 0; i < ARRAY_SIZE(heaps); i++) {
		heaps[i] = memid_heap_of(&(struct memid_policy){ PMBIND_BIND, 0, 1, { i + 1 } });
		segments[i] = segment_of_small_block(heaps[i]);
		for (unsigned int other = 0; other < i; other++)
			EXPECT_NE(segments[other], segments[i]);
	}
	for (size_t i = 0; i < 3 * ARRAY_SIZE(heaps); i++)
		EXPECT_EQ(segments[i % ARRAY_SIZE(heaps)], segment_of_small_block(heaps[i % ARRAY_SIZE(heaps)]));
}

TEST(huge_pages_are_advised_before_the_bind_and_not_after_the_free)
{
	void *block;

	if (!exists(THP))
		SKIP(return, "needs transparent huge pages");
	ASSERT_EQ(0, hbw_posix_memalign_psize(&block, 64, 4 * MIB, HBW_PAGESIZE_2MB));
	EXPECT_TRUE(was_advised);
	EXPECT_FALSE(has_flag(hbw_malloc(MIB), " hg"));
	hbw_free(block);
	EXPECT_FALSE(has_flag(block, " hg"));

	is_shared_node = true;
	ASSERT_EQ(0, hbw_posix_memalign_psize(&block, 64, 8 * MIB, HBW_PAGESIZE_2MB));
	EXPECT_TRUE(has_flag(block, " nh"));
}

TEST(a_full_list_is_enomem_only_after_a_trim)
{
	static const size_t sizes[] = { 8, MIB, LARGE };
	struct memid_heap *other = memid_heap_get("ddr", MEMID_POLICY_KEEP);
	struct memid_heap *heap = memid_heap_get("hbm", 0);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *block;

		memid_heap_trim();
		occupant = memid_heap_aligned_alloc(other, 2 * MIB, 8 * MIB);
		EXPECT_EQ(NULL, memid_heap_malloc(heap, sizes[i]));
		EXPECT_EQ(ENOMEM, errno);

		memid_heap_free(occupant);
		errno = EDOM;
		block = memid_heap_malloc(heap, sizes[i]);
		EXPECT_EQ(EDOM, errno);
		ASSERT_NE(NULL, block);
		memid_heap_free(block);
		occupant = NULL;
	}
}

TEST(a_block_that_the_kernel_refuses_to_move_is_copied)
{
	struct memid_heap *heap = memid_heap_get("hbm", 0);

	for (moves = MOVES_FAIL; moves <= MOVES_FAIL_AFTER_UNMAP; moves++) {
		char *old = memid_heap_malloc(heap, LARGE), *new;

		fill(old, LARGE);
		new = memid_heap_realloc(heap, old, 3 * LARGE);
		ASSERT_NE(NULL, new);
		EXPECT_TRUE(intact(new, LARGE));
		EXPECT_EQ(ENOMEM, ERRNO_OF(msync(old, PAGE, MS_ASYNC)));
		memid_heap_free(new);
	}
}

static void make_small_calls(struct memid_heap *heap)
{
	for (int i = 0; i < 300; i++)
		memid_heap_free(memid_heap_malloc(heap, 8));
}

TEST(freed_memory_is_given_back_by_calls_on_any_heap_after_ten_seconds)
{
	struct memid_heap *heap = memid_heap_get("hbm", 0);
	struct memid_heap *busy = memid_heap_get("hbm", MEMID_POLICY_KEEP);
	char *small = memid_heap_aligned_alloc(heap, PAGE, 1);
	char *large = memid_heap_aligned_alloc(heap, 2 * MIB, 8 * MIB);

	/* From here on, the small calls never leave the tcache. */
	stay_on_real_cpu();
	make_small_calls(busy);
	memid_heap_free(small);
	memid_heap_free(large);
	now += 9;
	make_small_calls(busy);
	EXPECT_EQ(8 * MIB, bytes_present(large, 8 * MIB));
	now += 2;
	make_small_calls(busy);
	EXPECT_EQ(0, bytes_present(large, 8 * MIB));

	/* Its ten seconds began when it left the tcache. */
	now += 9;
	make_small_calls(busy);
	EXPECT_EQ(0, bytes_present(small, PAGE));
}

static void allocate_late(void *heap)
{
	char *block = memid_heap_malloc(heap, 64);

	fill(block, 64);
	memid_heap_free(block);
}

static void *exit_with_a_destructor(void *heap)
{
	pthread_key_t key;

	make_small_calls(heap);
	return pthread_key_create(&key, allocate_late) || pthread_setspecific(key, heap) ? NULL : heap;
}

TEST(a_thread_can_allocate_in_its_last_destructor)
{
	pthread_t thread;
	void *result;

	stay_on_real_cpu();
	pthread_create(&thread, NULL, exit_with_a_destructor, memid_heap_get("ddr", 0));
	pthread_join(thread, &result);
	EXPECT_NE(NULL, result);
}

TEST(no_failure_of_malloc_loses_a_block_or_a_run)
{
	static const size_t sizes[] = { 100, 3 * MIB, 5 * MIB, MIB, LARGE, 3 * LARGE };
	struct memid_heap *heap = memid_heap_get("hbm", 0);

	for (int nth = 1; !callocs_until_failure; nth++) {
		char *first, *block;

		callocs_until_failure = nth;
		first = memid_heap_aligned_alloc(heap, MIB, 64);
		block = memid_heap_malloc(heap, 64);
		fill(block, 64);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			block = memid_heap_realloc(heap, block, sizes[i]) ?: block;
			ASSERT_TRUE(intact(block, 64));
		}
		memid_heap_free(block);
		memid_heap_free(first);
		memid_heap_trim();
		ASSERT_EQ(ENOMEM, ERRNO_OF(msync(first, PAGE, MS_ASYNC)));
	}
}

TEST_HARNESS_MAIN
