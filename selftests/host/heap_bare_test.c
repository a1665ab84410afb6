// SPDX-License-Identifier: GPL-2.0
/* Heaps, apart from where their memory lies. */
#include <memoryids/hbwmalloc.h>
#include <memoryids/heap.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../harness.h"
#include "../kernel.h"

#define SLOTS 256

static struct memid_heap *heaps[3];
static size_t *_Atomic slots[SLOTS];

/* Blocks begin with their size, and pass between threads and heaps. */
static void *churn(void *seed_value)
{
	unsigned int seed = (uintptr_t)seed_value;

	for (int i = 1; i < 20000; i++) {
		struct memid_heap *heap = heaps[rand_r(&seed) % 3];
		size_t size = 16 + (size_t)rand_r(&seed) % (16 << rand_r(&seed) % 14) * 8;
		size_t *block = atomic_exchange(&slots[rand_r(&seed) % SLOTS], NULL);

		if (block) {
			size_t kept = *block < size ? *block : size;

			block = memid_heap_realloc(heap, block, size);
			if (!block || !intact((char *)(block + 1), kept - 8))
				die("realloc lost a block of %zu bytes", size);
		} else {
			block = memid_heap_calloc(heap, size, 1);
			if (!block || !all_zero((char *)block, size))
				die("calloc gave no %zu zeroes", size);
		}
		*block = size;
		fill((char *)(block + 1), size - 8);
		memid_heap_free(atomic_exchange(&slots[rand_r(&seed) % SLOTS], block));
		if (i % 500 == 0)
			memid_heap_trim();
	}
	return NULL;
}

TEST(blocks_survive_threads_trims_and_forks)
{
	pthread_t threads[3];

	heaps[0] = memid_heap_get("ddr", 0);
	heaps[1] = memid_heap_get("ddr", MEMID_POLICY_LAZY);
	heaps[2] = memid_heap_get(NULL, 0);
	for (uintptr_t i = 0; i < 3; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, churn, (void *)i));
	for (int i = 0; i < 30; i++) {
		pid_t child = fork();

		if (!child)
			_exit(!memid_heap_malloc(heaps[i % 3], 5 * MIB));
		EXPECT_EQ(0, exit_status(child));
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

TEST(a_block_has_its_pages_until_it_is_freed_and_trimmed)
{
	char *block = memid_heap_aligned_alloc(memid_heap_get("ddr", 0), 2 * MIB, 8 * MIB);

	EXPECT_EQ(0, (uintptr_t)block % (2 * MIB));
	EXPECT_EQ(8 * MIB, bytes_present(block, 8 * MIB));
	memid_heap_free(block);
	memid_heap_trim();
	EXPECT_EQ(0, bytes_present(block, 8 * MIB));
}

TEST(a_large_block_is_exact_and_moves_though_it_is_several_mappings)
{
	struct memid_heap *heap = memid_heap_get("bind:ddr", 0);
	char *block = memid_heap_malloc(heap, 33 * MIB);

	EXPECT_EQ(33 * MIB, memid_heap_usable_size(block));
	fill(block, 33 * MIB);
	ASSERT_EQ(0, madvise(block + MIB, MIB, MADV_DONTDUMP));
	EXPECT_EQ(NULL, memid_heap_realloc(heap, block, SIZE_MAX));
	block = memid_heap_realloc(heap, block, 70 * MIB);
	EXPECT_TRUE(intact(block, 33 * MIB));
	EXPECT_EQ(70 * MIB, bytes_present(block, 70 * MIB));
}

TEST(a_huge_block_of_a_preferred_heap_takes_no_memory_until_it_is_touched)
{
	char *block = memid_heap_malloc(memid_heap_get("ddr", 0), 64 * MIB);

	ASSERT_NE(NULL, block);
	EXPECT_EQ(0, bytes_present(block, 64 * MIB));
	EXPECT_EQ(1, memid_bind_first_touch(block, MIB, "bind:ddr"));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_bind_first_touch(block, MIB, "fast")));
}

#define CROWD 64

static pthread_barrier_t crowd;

static void *hold_small_blocks(void *heap)
{
	pthread_barrier_wait(&crowd);
	for (size_t size = 8; size <= 2048; size *= 2)
		fill(memid_heap_malloc(heap, size), size);
	pthread_barrier_wait(&crowd);
	pthread_barrier_wait(&crowd);
	return NULL;
}

static size_t anonymous_bytes(void)
{
	return field(read_text("/proc/self/smaps_rollup"), "Anonymous:") * 1024;
}

TEST(many_threads_share_the_pages_of_a_heap)
{
	struct memid_heap *heap = memid_heap_get("ddr", 0);
	pthread_t thread;
	size_t before;

	/* Stacks and malloc() would blur the count with huge pages of their own. */
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	pthread_barrier_init(&crowd, NULL, CROWD + 1);
	for (int i = 0; i < CROWD; i++)
		ASSERT_EQ(0, pthread_create(&thread, NULL, hold_small_blocks, heap));
	before = anonymous_bytes();
	pthread_barrier_wait(&crowd);
	pthread_barrier_wait(&crowd);
	EXPECT_LT(anonymous_bytes() - before, CROWD * (40 * PAGE));
}

#define BYTES_OF_A_CLASS (33 << 10)

/* Each count is just above a power of two, which is the worst for refills that double. */
static void *hold_many_blocks(void *heap)
{
	for (size_t size = 256; size <= 1024; size *= 2)
		for (size_t held = 0; held < BYTES_OF_A_CLASS; held += size)
			fill(memid_heap_malloc(heap, size), size);
	pthread_barrier_wait(&crowd);
	pthread_barrier_wait(&crowd);
	return NULL;
}

TEST(threads_take_little_more_of_a_heap_than_they_use)
{
	struct memid_heap *heap = memid_heap_get("ddr", 0);
	char *first = memid_heap_malloc(heap, 8);
	size_t threads = 200, live = threads * 3 * BYTES_OF_A_CLASS;
	pthread_t thread;

	pthread_barrier_init(&crowd, NULL, threads + 1);
	for (size_t i = 0; i < threads; i++)
		ASSERT_EQ(0, pthread_create(&thread, NULL, hold_many_blocks, heap));
	pthread_barrier_wait(&crowd);
	EXPECT_GE(bytes_present(first, 64 * MIB), live);
	EXPECT_LT(bytes_present(first, 64 * MIB), live * 3 / 2);
}

TEST(sizes_are_rounded_up_by_at_most_a_quarter)
{
	struct memid_heap *heap = memid_heap_get(NULL, 0);

	for (size_t size = 64; size < 40 * MIB; size += 1 + size / 1000) {
		void *block = memid_heap_malloc(heap, size);

		ASSERT_GE(memid_heap_usable_size(block), size);
		ASSERT_LE(memid_heap_usable_size(block), size + size / 4);
		memid_heap_free(block);
	}
}

TEST(a_lazy_heap_touches_no_block)
{
	char *block = memid_heap_calloc(memid_heap_get("ddr", MEMID_POLICY_LAZY), 8, MIB);

	EXPECT_EQ(0, bytes_present(block, 8 * MIB));
}

TEST(locked_memory_is_taken_and_given_back_in_the_same_steps)
{
	struct memid_heap *heap = memid_heap_get("ddr", 0);
	char *held, *block;

	if (geteuid() || mlockall(MCL_FUTURE))
		SKIP(return, "needs to lock any amount of memory");
	held = memid_heap_aligned_alloc(heap, 2 * MIB, 2 * MIB);
	block = memid_heap_aligned_alloc(heap, 2 * MIB, 4 * MIB);
	EXPECT_EQ(6 * MIB, bytes_present(held, 64 * MIB));
	memid_heap_free(block);
	memid_heap_trim();
	EXPECT_EQ(2 * MIB, bytes_present(held, 64 * MIB));
}

static int status_of_freeing(void *first, void *second)
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		close(STDERR_FILENO);
		memid_heap_free(first);
		memid_heap_free(second);
		memid_heap_trim();
		_exit(0);
	}
	return exit_status(child);
}

TEST(a_pointer_that_is_no_block_aborts)
{
	static const size_t sizes[] = { 64, MIB, 32 * MIB };
	char *foreign = malloc(64);

	EXPECT_EQ(-SIGABRT, status_of_freeing(foreign, NULL));
	free(foreign);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *block = memid_heap_malloc(memid_heap_get(NULL, 0), sizes[i]);

		EXPECT_EQ(0, status_of_freeing(block, NULL));
		EXPECT_EQ(-SIGABRT, status_of_freeing(block + sizes[i] / 2, NULL));
		EXPECT_EQ(-SIGABRT, status_of_freeing(block, block));
	}
}

TEST(a_block_of_a_segment_that_is_gone_aborts)
{
	void *block = memid_heap_malloc(memid_heap_get(NULL, 0), 64);

	memid_heap_free(block);
	memid_heap_trim();
	EXPECT_EQ(-SIGABRT, status_of_freeing(block, NULL));
}

static int pretended_page_size;

/* The libraries call this in place of the C library's. */
int getpagesize(void)
{
	return pretended_page_size ?: (int)sysconf(_SC_PAGESIZE);
}

TEST(a_wish_for_pages_of_2_mib_does_not_take_one_of_512)
{
	void *block;

	pretended_page_size = 64 << 10;
	ASSERT_EQ(0, hbw_posix_memalign_psize(&block, 64, 1, HBW_PAGESIZE_2MB));
	EXPECT_EQ(0, (uintptr_t)block % (2 * MIB));
	EXPECT_EQ(2 * MIB, hbw_malloc_usable_size(block));
}

TEST(bad_arguments_are_explained)
{
	struct memid_heap *heap = memid_heap_get("ddr", 0);

	EXPECT_EQ(NULL, memid_heap_get("fast", 0));
	EXPECT_NE(NULL, strstr(memid_heap_last_error(), "'fast' is not"));
	EXPECT_EQ(NULL, memid_heap_of(&(struct memid_policy){ .mode = 99 }));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(NULL, memid_heap_aligned_alloc(heap, 48, 1));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(NULL, memid_heap_calloc(heap, SIZE_MAX / 2 + 2, 2));
	EXPECT_EQ(ENOMEM, errno);
}

TEST_HARNESS_MAIN
