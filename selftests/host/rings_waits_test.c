// SPDX-License-Identifier: GPL-2.0
/* What a task is told to wait for, wherever its memory lies, and the work that takes. */
#include "../../lib/rings/rings.h"
#include "../harness.h"
#include "rings.h"

#define SIZE (8 * MIB)

enum place { OWN_RING, OUTER_RING, EXTERNAL };

FIXTURE(waits) {
	struct memid_rings *rings;
	struct access_map *map;
	char *mem;
};

FIXTURE_VARIANT(waits) {
	enum place place;
};

FIXTURE_VARIANT_ADD(waits, own_ring) { OWN_RING };
FIXTURE_VARIANT_ADD(waits, outer_ring) { OUTER_RING };
FIXTURE_VARIANT_ADD(waits, external) { EXTERNAL };

FIXTURE_SETUP(waits)
{
	struct memid_policy lazy = { .flags = MEMID_POLICY_LAZY };
	static char external[SIZE];

	self->rings = memid_rings_new(&lazy, SIZE);
	ASSERT_NE(NULL, self->rings);
	begin(self->rings);
	self->mem = variant->place == EXTERNAL ? external : alloc(self->rings, SIZE);
	if (variant->place == OUTER_RING)
		begin(self->rings);
	self->map = variant->place == OWN_RING ? &self->rings->levels[0].map :
						 &self->rings->fallback;
}

FIXTURE_TEARDOWN(waits)
{
	memid_rings_free(self->rings);
}

#define RINGS		(self->rings)
#define MEM		(self->mem)
#define TASK(...)	SUBMIT(RINGS, __VA_ARGS__)

/* How many tasks an access waits for, when submitted as a task that then completes. */
#define PROBE(access)	(complete(RINGS, TASK(access)), nr_waits)

TEST_F(waits, reads_follow_a_write_together_and_a_write_follows_them_all)
{
	int64_t writer = TASK(WRITES(MEM, 64)), first, second;

	EXPECT_EQ(0, nr_waits);
	first = TASK(READS(MEM, 64));
	EXPECT_TRUE(WAITED_FOR(writer));
	second = TASK(READS(MEM, 64));
	EXPECT_TRUE(WAITED_FOR(writer));
	TASK(WRITES(MEM, 64));
	EXPECT_TRUE(WAITED_FOR(writer, first, second));
}

TEST_F(waits, a_covering_write_retires_what_lies_under_it)
{
	int64_t cover;

	TASK(WRITES(MEM + 10, 10), READS(MEM + 30, 5, { 3, 20 }));
	cover = TASK(UPDATES(MEM, 100));
	TASK(WRITES(MEM, 100));
	EXPECT_TRUE(WAITED_FOR(cover));
}

TEST_F(waits, partial_overlaps_are_exact_to_the_byte)
{
	int64_t wide = TASK(WRITES(MEM + 100, 5000)), narrow;

	EXPECT_EQ(0, PROBE(READS(MEM, 100)));
	EXPECT_EQ(1, PROBE(READS(MEM, 101)));
	EXPECT_EQ(1, PROBE(READS(MEM + 5099, 9000)));
	EXPECT_EQ(0, PROBE(READS(MEM + 5100, 9000)));

	narrow = TASK(WRITES(MEM + 2000, 10));
	TASK(READS(MEM + 2000, 10));
	EXPECT_TRUE(WAITED_FOR(narrow));
	TASK(READS(MEM + 2009, 2));
	EXPECT_TRUE(WAITED_FOR(wide, narrow));
}

TEST_F(waits, a_task_is_reported_once_and_never_to_itself)
{
	int64_t first = TASK(WRITES(MEM, 8), READS(MEM, 16), WRITES(MEM + 4, 20));

	EXPECT_EQ(0, nr_waits);
	TASK(READS(MEM, 4), WRITES(MEM, 32), READS(MEM + 8, 8));
	EXPECT_TRUE(WAITED_FOR(first));
}

TEST_F(waits, empty_accesses_wait_for_nothing)
{
	int64_t writer = TASK(WRITES(MEM, 64));

	TASK(WRITES(MEM + 8, 0), WRITES(NULL, 0), WRITES(MEM, 8, { 4, 16 }, { 0, 64 }));
	EXPECT_EQ(0, nr_waits);
	EXPECT_GT(memid_task_submit(RINGS, NULL, 0, NULL, NULL), writer);
	TASK(WRITES(MEM, 64));
	EXPECT_TRUE(WAITED_FOR(writer));
}

TEST_F(waits, column_blocks_of_one_matrix_are_independent)
{
	int64_t left = TASK(WRITES(MEM, 128, { 64, 256 }));
	int64_t right = TASK(WRITES(MEM + 128, 128, { 64, 256 })), again;

	EXPECT_EQ(0, nr_waits);
	/* The same block, given element by element and from its last row. */
	again = TASK(WRITES(MEM + 63 * 256, 4, { 32, 4 }, { 64, -256 }, { 9, 0 }));
	EXPECT_TRUE(WAITED_FOR(left));
	TASK(READS(MEM + 5 * 256, 256));
	EXPECT_TRUE(WAITED_FOR(again, right));
	TASK(READS(MEM + 5 * 256 + 128, 128));
	EXPECT_TRUE(WAITED_FOR(right));
}

TEST_F(waits, five_dimensions_are_exact)
{
	/* The corners of a 16x16x16x16x16 array, of which each element uses 2 bytes in 4. */
	static const ptrdiff_t strides[] = { 4, 64, 1024, 16384, 262144 };
	struct memid_access corner = WRITES(MEM, 2);

	for (int i = 0; i < 5; i++)
		corner.dims[i] = (struct memid_dim){ 8, strides[i] };
	for (int which = 0; which < 32; which++) {
		corner.addr = MEM;
		for (int i = 0; i < 5; i++)
			corner.addr += (which >> i & 1) * 8 * strides[i];
		TASK(corner);
		EXPECT_EQ(0, nr_waits);
	}

	corner.mode = MEMID_READ;
	corner.addr = MEM + 2;
	EXPECT_EQ(0, PROBE(corner));
	corner.addr = MEM;
	for (int i = 0; i < 5; i++) {
		corner.addr += strides[i];
		EXPECT_EQ(2 << i, PROBE(corner));
	}
}

TEST_F(waits, an_overlap_that_is_too_hard_to_find_is_assumed)
{
	/* Every stride is even but the last, so the search meets thousands of near misses. */
	struct memid_access odd = READS(MEM + 1, 1, { 40, 2006 }, { 40, 1994 }, { 40, 1982 });
	int64_t writer = TASK(WRITES(MEM, 1, { 40, 2018 }, { 40, 1966 }, { 2, 7 }));

	TASK(odd);
	EXPECT_TRUE(WAITED_FOR(writer));
}

TEST_F(waits, there_is_no_cap_on_results_or_accesses)
{
	static struct memid_access accesses[20000];
	int64_t last = 0, all;

	for (int i = 0; i < 100000; i++)
		last = TASK(READS(MEM, 64));
	for (size_t i = 0; i < ARRAY_SIZE(accesses); i++)
		accesses[i] = WRITES(MEM + 16 * i, 8);
	all = submit(RINGS, accesses, ARRAY_SIZE(accesses));

	EXPECT_EQ(100000, nr_waits);
	for (size_t i = 0; i < nr_waits; i++) {
		ASSERT_LE(waits[i], last);
		complete(RINGS, waits[i]);
	}
	TASK(READS(accesses[19999].addr, 1));
	EXPECT_TRUE(WAITED_FOR(all));
}

TEST_F(waits, a_slot_that_is_reused_before_clean_up_is_not_taken_for_its_old_task)
{
	/* The first keeps the second's entry from being retired. */
	int64_t slow = TASK(WRITES(MEM + 4096, 8)), old = TASK(WRITES(MEM, 8)), task;

	complete(RINGS, old);
	for (;;) {
		task = submit(RINGS, NULL, 0);
		if (task_slot(&RINGS->tasks, task) == task_slot(&RINGS->tasks, old))
			break;
		complete(RINGS, task);
	}
	ASSERT_EQ(2, self->map->next - self->map->oldest);

	EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_complete(RINGS, old)));
	TASK(WRITES(MEM, 8192));
	EXPECT_TRUE(WAITED_FOR(slow));
	complete(RINGS, task);
}

TEST_F(waits, only_an_unfinished_task_can_complete)
{
	int64_t task = TASK(WRITES(MEM, 8)), other = TASK(WRITES(MEM + 8, 8));
	const int64_t bad[] = { task, ~task, -2, other + 1, other + 64, INT64_MIN, INT64_MAX };

	complete(RINGS, task);
	for (int reclaimed = 0; reclaimed < 2; reclaimed++) {
		for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
			EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_complete(RINGS, bad[i])));
		stats_of(RINGS, 0);
	}
	TASK(READS(MEM, 16));
	EXPECT_TRUE(WAITED_FOR(other));
}

static void complete_it(int64_t task, void *rings)
{
	note_wait(task, NULL);
	complete(rings, task);
}

static void complete_both(int64_t task, void *rings)
{
	note_wait(task, NULL);
	complete(rings, 0);
	complete(rings, 1);
}

TEST_F(waits, the_callback_may_complete_tasks)
{
	struct memid_access write = WRITES(MEM, 8);

	TASK(READS(MEM, 8));
	TASK(READS(MEM, 8));
	ASSERT_EQ(2, memid_task_submit(RINGS, &write, 1, complete_both, RINGS));
	EXPECT_EQ(1, nr_waits);

	nr_waits = 0;
	ASSERT_EQ(3, memid_task_submit(RINGS, &write, 1, complete_it, RINGS));
	EXPECT_TRUE(WAITED_FOR(2));
}

static void submit_more(int64_t task, void *context)
{
	FIXTURE_DATA(waits) *self = context;
	struct memid_access read = READS(MEM, 8);

	note_wait(task, NULL);
	for (int i = 0; i < 100; i++)
		if (memid_task_submit(RINGS, &read, 1, note_wait, NULL) < 0 || waits[--nr_waits] != 3)
			die("a task from the callback did not wait for the one being submitted");
}

TEST_F(waits, the_callback_may_submit_tasks)
{
	struct memid_access write = WRITES(MEM, 8);

	for (int i = 0; i < 3; i++)
		TASK(READS(MEM, 8));
	ASSERT_EQ(3, memid_task_submit(RINGS, &write, 1, submit_more, self));
	EXPECT_TRUE(WAITED_FOR(0, 1, 2));
}

TEST_F(waits, a_submit_that_is_refused_changes_nothing)
{
	char *top = (char *)UINTPTR_MAX;
	const struct memid_access bad[] = {
		{ MEM, 8, 0 },
		{ MEM, 8, MEMID_WRITE << 1 },
		{ MEM, 8, MEMID_READ, .flags = 1 },
		{ MEM, 8, MEMID_READ, .reserved = 1 },
		READS(NULL, 8),
		READS(MEM, SIZE_MAX),
		READS(top, 2),
		READS(top - 100, 1, { 2, 101 }),
		READS((char *)100, 1, { 2, -101 }),
		READS(MEM, 1, { SIZE_MAX / 2 + 2, 2 }),
		READS(MEM, 1, { 2, PTRDIFF_MIN }, { 2, PTRDIFF_MIN }),
	};
	int64_t writer = TASK(WRITES(MEM, 64));

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct memid_access both[] = { WRITES(MEM, 64), bad[i] };

		EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_submit(RINGS, both, 2, note_wait, NULL)));
		EXPECT_NE(NULL, strstr(memid_last_error(), "access 1"));
	}
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_submit(RINGS, NULL, 1, note_wait, NULL)));
	EXPECT_EQ(E2BIG, ERRNO_OF(memid_task_submit(RINGS, bad, SIZE_MAX, note_wait, NULL)));
	EXPECT_EQ(0, nr_waits);

	EXPECT_EQ(writer + 1, TASK(READS(MEM, 64)));
	EXPECT_TRUE(WAITED_FOR(writer));
	complete(RINGS, writer);
	complete(RINGS, writer + 1);
	end(RINGS);
	if (variant->place == OUTER_RING)
		end(RINGS);
	EXPECT_EQ(0, stats_of(RINGS, 0).used);
}

TEST_F(waits, an_access_goes_to_one_map)
{
	TASK(WRITES(MEM, 8));
	EXPECT_EQ(1, self->map->next - self->map->oldest);
	EXPECT_EQ(variant->place == OWN_RING, RINGS->levels[0].map.capacity > 0);
	EXPECT_EQ(variant->place != OWN_RING, RINGS->fallback.capacity > 0);
	EXPECT_EQ(0, RINGS->levels[1].map.capacity);
}

TEST_F(waits, a_lookup_stops_at_the_first_retired_entry)
{
	int64_t tasks[40], newest;
	uint64_t before;

	/* One bucket, and no twins. */
	for (int i = 0; i < 40; i++)
		tasks[i] = TASK(READS(MEM, 200 + i));
	newest = TASK(READS(MEM, 199));
	for (int i = 0; i < 40; i++)
		complete(RINGS, tasks[i]);

	before = self->map->visits;
	TASK(WRITES(MEM, 1));
	EXPECT_TRUE(WAITED_FOR(newest));
	EXPECT_LT(self->map->visits - before, 20);
}

TEST_F(waits, a_lookup_goes_on_past_a_finished_entry_that_has_older_live_ones)
{
	int64_t oldest = TASK(READS(MEM, 200));

	for (int i = 0; i < 40; i++)
		complete(RINGS, TASK(READS(MEM, 200 + i % 3)));
	TASK(WRITES(MEM, 1));
	EXPECT_TRUE(WAITED_FOR(oldest));
}

TEST_F(waits, the_readers_of_a_neighbour_cost_a_write_nothing)
{
	for (int i = 0; i < 10000; i++) {
		TASK(READS(MEM, 64), UPDATES(MEM + 64, 64));
		ASSERT_EQ(!!i, nr_waits);
	}
	EXPECT_LT(self->map->visits, 50 * 10000);
}

TEST_F(waits, small_accesses_elsewhere_cost_a_large_one_nothing)
{
	uint64_t before;

	for (int i = 0; i < 20000; i++)
		TASK(WRITES(MEM + 8 * i, 8));
	before = self->map->visits;
	TASK(READS(MEM + 8 * 19999, SIZE / 2));
	EXPECT_EQ(1, nr_waits);
	EXPECT_LT(self->map->visits - before, 1000);
}

TEST_F(waits, the_other_tiles_of_a_matrix_cost_a_tile_nothing)
{
	/* 4 rows of 1,000 tiles, each of 8 rows of 24 bytes. */
	const size_t pitch = 24000;
	int64_t first = -1;

	for (size_t i = 0; i < 4000; i++) {
		int64_t task = TASK(WRITES(MEM + i / 1000 * 8 * pitch + i % 1000 * 24, 24,
					   { 8, pitch }));

		ASSERT_EQ(0, nr_waits);
		first = i ? first : task;
	}
	EXPECT_LT(self->map->visits, 50 * 4000);

	TASK(READS(MEM + 24 * 7, 1, { 32, pitch }));
	EXPECT_TRUE(WAITED_FOR(first + 7, first + 1007, first + 2007, first + 3007));
	TASK(READS(MEM + 8 * pitch - 1, 2));
	EXPECT_TRUE(WAITED_FOR(first + 999, first + 1000));
	EXPECT_EQ(1000, PROBE(READS(MEM + pitch, pitch)));
}

TEST_F(waits, views_of_many_pitches_and_heights_are_all_found)
{
	for (int i = 0; i < 100; i++)
		TASK(WRITES(MEM + i * 4096, 4, { 2, 64 + i }));
	for (int i = 0; i < 100; i++) {
		EXPECT_EQ(1, PROBE(READS(MEM + i * 4096 + 64 + i, 1)));
		EXPECT_EQ(0, PROBE(READS(MEM + i * 4096 + 4, 60 + i)));
	}
	EXPECT_EQ(100, PROBE(READS(MEM, 1, { SIZE / 64, 64 })));
}

TEST_F(waits, an_entry_that_straddles_two_cells_is_found_among_aligned_ones)
{
	char *aligned = MEM + -(uintptr_t)MEM % 64;
	int64_t straddler;

	TASK(WRITES(aligned, 64));
	straddler = TASK(WRITES(aligned + 96, 64));
	/* Enough for the map to be rebuilt. */
	for (int i = 0; i < 1000; i++) {
		complete(RINGS, TASK(READS(aligned + 128, 1), WRITES(aligned + 256, 64)));
		ASSERT_TRUE(WAITED_FOR(straddler));
	}
}

/* Tasks 0 and 1 have written one whole allocation each. */
FIXTURE(whole) {
	struct memid_rings *rings;
	char *blocks[2];
};

FIXTURE_SETUP(whole)
{
	RINGS = new_rings(1, MIB);
	begin(RINGS);
	for (int i = 0; i < 2; i++) {
		self->blocks[i] = alloc(RINGS, 8);
		ASSERT_EQ(i, TASK(WRITES(self->blocks[i], 8)));
	}
}

FIXTURE_TEARDOWN(whole)
{
	memid_rings_free(RINGS);
}

TEST_F(whole, a_writer_is_reported_once_however_many_accesses_meet_it)
{
	struct memid_access accesses[20];

	for (size_t count = 2; count <= ARRAY_SIZE(accesses); count++) {
		for (size_t i = 0; i < count; i++)
			accesses[i] = READS(self->blocks[i % 2], 8);
		submit(RINGS, accesses, count);
		EXPECT_TRUE(WAITED_FOR(0, 1));
	}
}

TEST_F(whole, a_task_that_the_callback_has_completed_is_not_reported)
{
	struct memid_access reads[] = { READS(self->blocks[0], 8), READS(self->blocks[1], 8) };

	ASSERT_EQ(2, memid_task_submit(RINGS, reads, 2, complete_both, RINGS));
	EXPECT_EQ(1, nr_waits);
}

/* Enough for the table of tasks and the pins to move. */
static void read_often(int64_t task, void *context)
{
	FIXTURE_DATA(whole) *self = context;
	struct memid_access read = READS(self->blocks[0], 8);

	note_wait(task, NULL);
	for (int i = 0; i < 100; i++)
		if (memid_task_submit(RINGS, &read, 1, note_wait, NULL) < 0 || waits[--nr_waits] != 2)
			die("a task from the callback did not wait for the one being submitted");
}

TEST_F(whole, the_callback_may_submit_tasks)
{
	struct memid_access writes[] = { WRITES(self->blocks[0], 8), WRITES(self->blocks[1], 8) };

	ASSERT_EQ(2, memid_task_submit(RINGS, writes, 2, read_often, self));
	EXPECT_TRUE(WAITED_FOR(0, 1));
}

TEST_F(whole, a_submit_that_is_refused_changes_nothing)
{
	const struct memid_access bad[] = {
		{ self->blocks[1], 8, 0 },
		{ self->blocks[1], 8, MEMID_WRITE << 1 },
		{ self->blocks[1], 8, MEMID_READ, .flags = 1 },
		{ self->blocks[1], 8, MEMID_READ, .reserved = 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct memid_access both[] = { WRITES(self->blocks[0], 8), bad[i] };

		EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_submit(RINGS, both, 2, note_wait, NULL)));
	}
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_submit(RINGS, NULL, 1, note_wait, NULL)));
	EXPECT_EQ(2, TASK(READS(self->blocks[0], 8)));
	EXPECT_TRUE(WAITED_FOR(0));
}

TEST_F(whole, allocations_that_share_a_hint_are_told_apart)
{
	struct ring *ring = &RINGS->levels[0].ring;
	int64_t writer;
	char *twin;

	alloc(RINGS, HINT_PRIME - 16);
	twin = alloc(RINGS, 8);
	ASSERT_EQ(ring_hint(ring, 0), ring_hint(ring, twin - self->blocks[0]));
	writer = TASK(WRITES(twin, 8));
	TASK(READS(self->blocks[0], 8), READS(twin, 8));
	EXPECT_TRUE(WAITED_FOR(0, writer));
}

TEST_F(whole, a_reclaimed_allocation_cannot_be_accessed)
{
	end(RINGS);
	complete(RINGS, 0);
	begin(RINGS);
	EXPECT_EQ(EFAULT,
		  ERRNO_OF(memid_task_submit(RINGS, &READS(self->blocks[0], 8), 1, NULL, NULL)));
}

TEST_F(whole, one_slow_task_keeps_its_block_whichever_slot_it_has)
{
	end(RINGS);
	complete(RINGS, 0);
	for (int round = 0; round < 300; round++) {
		/* The last rounds make the table grow. */
		int64_t tasks[200];
		int count = round < 200 ? 1 : round - 100;

		begin(RINGS);
		alloc(RINGS, 8);
		for (int i = 0; i < count; i++)
			tasks[i] = submit(RINGS, NULL, 0);
		for (int i = 0; i < count; i++)
			complete(RINGS, tasks[i]);
		end(RINGS);

		/* As if the blocker had completed, which makes the ring look again. */
		RINGS->levels[0].pins.blocker = NO_TASK;
		ASSERT_EQ(8 * (round + 2), stats_of(RINGS, 0).used);
	}
	complete(RINGS, 1);
	EXPECT_EQ(0, stats_of(RINGS, 0).used);
}

TEST(slow_readers_keep_their_block_while_pins_are_requeued_and_renumbered)
{
	struct memid_rings *rings = new_rings(1, PAGE);
	struct pins *pins = &rings->levels[0].pins;
	int64_t first, second, writer;
	char *idle, *busy;

	pins->oldest = RENUMBER_PINS_AT - 500;
	pins->next = pins->oldest;
	begin(rings);
	busy = alloc(rings, 8);
	idle = alloc(rings, 8);
	first = SUBMIT(rings, READS(busy, 8));
	complete(rings, SUBMIT(rings, READS(idle, 8)));
	second = SUBMIT(rings, READS(busy, 8));
	for (int i = 0; i < 1000; i++)
		complete(rings, SUBMIT(rings, READS(busy, 8)));
	EXPECT_LT(pins->next, 1000);
	EXPECT_EQ(64, pins->capacity);

	EXPECT_EQ(0, (complete(rings, SUBMIT(rings, WRITES(idle, 8))), nr_waits));
	writer = SUBMIT(rings, WRITES(busy, 8));
	EXPECT_TRUE(WAITED_FOR(first, second));
	end(rings);
	complete(rings, writer);
	complete(rings, second);
	EXPECT_EQ(16, stats_of(rings, 0).used);
	complete(rings, first);
	EXPECT_EQ(0, stats_of(rings, 0).used);
	memid_rings_free(rings);
}

TEST(sparse_accesses_cost_a_huge_one_nothing)
{
	struct memid_rings *rings = new_rings(1, PAGE);
	/* Above all that mmap() gives. */
	char *base = (char *)(UINTPTR_MAX / 2);
	const size_t span = SIZE_MAX >> 6;
	int64_t window[1000];

	for (size_t i = 0; i < 10 * ARRAY_SIZE(window); i++) {
		if (i >= ARRAY_SIZE(window))
			complete(rings, window[i % ARRAY_SIZE(window)]);
		window[i % ARRAY_SIZE(window)] =
			SUBMIT(rings, WRITES(base + (pick(1 << 29) << 29) + pick(1 << 29), 1));

		if (i % 100 == 0) {
			uint64_t before = rings->fallback.visits;

			complete(rings, SUBMIT(rings, READS(base + span + 1, span)));
			ASSERT_EQ(0, nr_waits);
			ASSERT_LT(rings->fallback.visits - before, 300);
		}
	}
	memid_rings_free(rings);
}

TEST(the_ends_of_the_address_space_can_be_accessed)
{
	struct memid_rings *rings = new_rings(1, PAGE);
	char *top = (char *)UINTPTR_MAX;
	int64_t task = SUBMIT(rings, WRITES(top, 1), WRITES((char *)1, 1));

	SUBMIT(rings, READS(top - (SIZE_MAX >> 4), (SIZE_MAX >> 4) + 1));
	EXPECT_TRUE(WAITED_FOR(task));
	SUBMIT(rings, READS((char *)101, 1, { 2, -100 }));
	EXPECT_TRUE(WAITED_FOR(task));
	memid_rings_free(rings);
}

TEST(an_access_to_a_ring_must_lie_in_one_allocation_that_is_not_reclaimed)
{
	struct memid_rings *rings = new_rings(1, PAGE);
	struct memid_access bad[5];
	char *first, *second;
	int64_t task;

	begin(rings);
	first = alloc(rings, 100);
	second = memid_scope_alloc(rings, 100, 128);
	bad[0] = READS(first - 1, 2);
	bad[1] = READS(first + 100, 1);
	bad[2] = READS(first, 1, { 2, 128 });
	bad[3] = READS(second, 101);
	bad[4] = READS(second, 2 * PAGE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(EFAULT, ERRNO_OF(memid_task_submit(rings, &bad[i], 1, NULL, NULL)));

	task = SUBMIT(rings, WRITES(second, 100));
	end(rings);
	EXPECT_EQ(EFAULT, ERRNO_OF(memid_task_submit(rings, &READS(first, 1), 1, NULL, NULL)));
	complete(rings, SUBMIT(rings, READS(second, 1)));
	EXPECT_TRUE(WAITED_FOR(task));
	complete(rings, task);
	EXPECT_EQ(EFAULT, ERRNO_OF(memid_task_submit(rings, &READS(second, 1), 1, NULL, NULL)));
	memid_rings_free(rings);
}

TEST_HARNESS_MAIN
