// SPDX-License-Identifier: GPL-2.0
/* Seeded random programs, compared with a model that keeps the state of every byte. */
#include "../harness.h"
#include "rings.h"

#define NR_RINGS	3
#define SIZE		512
/* The addresses of a ring, with those past its end. */
#define SPAN		1024
#define MAX_DEPTH	5
#define MAX_TASKS	64
#define MAX_ACCESSES	4
#define SEEDS		18
#define STEPS		5000

/* A set of unfinished tasks, by their index in model.tasks. */
#define BIT(index) ((uint64_t)1 << (index))

/* @writer and @readers forget what a write has covered; @ever_* do not. */
struct byte {
	uint64_t writer;
	uint64_t readers;
	uint64_t ever_wrote;
	uint64_t ever_read;
};

/* An allocation, or the external memory. @depth is 0 once its scope has ended. */
struct area {
	char *addr;
	struct byte *bytes;
	size_t size;
	int depth;
	uint64_t users;
};

enum kind { CONTIGUOUS, SCATTERED, MOSTLY_WHOLE, SHARED_STRIDES, ANY_STRIDES };

static struct {
	enum kind kind;
	struct memid_rings *rings;
	int depth;
	int64_t tasks[MAX_TASKS];
	uint64_t unfinished;
	struct byte bytes[NR_RINGS + 1][SPAN];
	/* Oldest first. */
	struct area areas[NR_RINGS][SIZE];
	size_t nr_areas[NR_RINGS];
	/* The outermost open scope with memory in each ring, and the total from there on. */
	int holder[NR_RINGS];
	size_t total[NR_RINGS];
	size_t peak[NR_RINGS];
	struct area external;
	/* If SCATTERED, external "byte" i stands for the addresses from edges[i] to the next. */
	uintptr_t edges[SIZE + 1];
	ptrdiff_t strides[MEMID_ACCESS_DIMS];
} model;

static size_t nr_reported, nr_full, nr_deadlocks, nr_overflows;

static size_t used_in(int ring)
{
	const struct area *areas = model.areas[ring], *newest;

	if (!model.nr_areas[ring])
		return 0;
	newest = &areas[model.nr_areas[ring] - 1];
	if ((uintptr_t)newest->addr % PAGE >= SIZE)
		return SIZE;
	return (newest->addr + newest->size - 1 - areas->addr + SIZE) % SIZE + 1;
}

static void reclaim(void)
{
	for (int ring = 0; ring < NR_RINGS; ring++) {
		struct area *areas = model.areas[ring];
		struct memid_ring_stats stats;

		while (model.nr_areas[ring] && !areas->depth && !areas->users)
			memmove(areas, areas + 1, --model.nr_areas[ring] * sizeof(*areas));

		/* Asking also reclaims, so mostly leave that to the calls under test. */
		if (pick(8))
			continue;
		stats = stats_of(model.rings, ring);
		if (stats.used != used_in(ring) || stats.peak != model.peak[ring])
			die("ring %d does not have %zu bytes in use, and a peak of %zu", ring,
			    used_in(ring), model.peak[ring]);
	}
}

static void forget(uint64_t tasks)
{
	for (int ring = 0; ring <= NR_RINGS; ring++)
		for (struct byte *byte = model.bytes[ring]; byte < model.bytes[ring] + SPAN; byte++)
			*byte = (struct byte){ byte->writer & ~tasks, byte->readers & ~tasks,
					       byte->ever_wrote & ~tasks, byte->ever_read & ~tasks };
}

static void finish(uint64_t tasks)
{
	for (int i = 0; i < MAX_TASKS; i++)
		if (tasks & model.unfinished & BIT(i))
			complete(model.rings, model.tasks[i]);
	model.unfinished &= ~tasks;

	forget(tasks);
	for (int ring = 0; ring < NR_RINGS; ring++)
		for (size_t i = 0; i < model.nr_areas[ring]; i++)
			model.areas[ring][i].users &= ~tasks;
	reclaim();
}

static void end_scope(void)
{
	end(model.rings);
	for (int ring = 0; ring < NR_RINGS; ring++) {
		for (size_t i = 0; i < model.nr_areas[ring]; i++)
			if (model.areas[ring][i].depth == model.depth)
				model.areas[ring][i].depth = 0;
		if (model.holder[ring] == model.depth) {
			model.holder[ring] = 0;
			model.total[ring] = 0;
		}
	}
	model.depth--;
	reclaim();
}

static int current_ring(void)
{
	return model.depth < NR_RINGS ? model.depth - 1 : NR_RINGS - 1;
}

static void allocate(void)
{
	int ring = current_ring();
	size_t size = 1 + pick(pick(4) ? 40 : SIZE / 2), align = (size_t)1 << pick(6);
	char *addr = memid_scope_try_alloc(model.rings, size, align);
	size_t total = (model.total[ring] + align - 1) / align * align + size;
	int error = ERRNO_OF_NULL(addr);

	if ((error == EDEADLK) != (total > SIZE))
		die("a scope of %zu bytes got error %d", total, error);
	if (error) {
		nr_full += error == EAGAIN;
		nr_deadlocks += error == EDEADLK;
		if (pick(4))
			return;
		finish(~0ULL);
		addr = memid_scope_try_alloc(model.rings, size, align);
		if (addr ? error != EAGAIN : error != EDEADLK || errno != EDEADLK)
			die("error %d was the wrong one for a full ring", error);
		if (!addr)
			return;
	}

	if ((uintptr_t)addr % align || (uintptr_t)addr % PAGE + size > SPAN)
		die("an allocation is misplaced");
	if ((uintptr_t)addr % PAGE < SIZE && (uintptr_t)addr % PAGE + size > SIZE)
		die("an allocation straddles the end of its ring");
	nr_overflows += (uintptr_t)addr % PAGE >= SIZE;
	model.holder[ring] = model.holder[ring] ?: model.depth;
	model.total[ring] = total;
	for (size_t i = 0; i < model.nr_areas[ring]; i++)
		if (addr < model.areas[ring][i].addr + model.areas[ring][i].size &&
		    model.areas[ring][i].addr < addr + size)
			die("memory that is in use was handed out");
	model.areas[ring][model.nr_areas[ring]++] = (struct area){
		addr, model.bytes[ring] + (uintptr_t)addr % PAGE, size, model.depth };
	if (used_in(ring) > model.peak[ring])
		model.peak[ring] = used_in(ring);
}

/* Tasks with only whole allocations of their own depth take a path of their own. */
static bool mostly_whole(void)
{
	return model.kind == MOSTLY_WHOLE && pick(16);
}

/* Makes up an access within @area, and sets @touched for each of its bytes. */
static struct memid_access make_access(const struct area *area, bool *touched)
{
	struct memid_access access = { .mode = pick(2) ? MEMID_READ : 1 + pick(3) };
	size_t span, offset, below = 0, elements = 1;

	access.len = 1 + pick(pick(4) && area->size > 4 ? 4 : area->size);
	if (!pick(area == &model.external ? 30 : 2) || mostly_whole())
		access.len = area->size;
	span = access.len;
	for (int i = 0; model.kind >= SHARED_STRIDES && i < MEMID_ACCESS_DIMS; i++) {
		size_t stride = model.kind == ANY_STRIDES ? pick(70) : model.strides[i];
		size_t count = 1 + pick(4), extent = (count - 1) * stride;
		bool backwards = !pick(4);

		if (!pick(3) || span + extent > area->size)
			continue;
		access.dims[i] = (struct memid_dim){ count, backwards ? -stride : stride };
		span += extent;
		below += backwards ? extent : 0;
		elements *= count;
	}

	/* Often at the start, so that the same view recurs. */
	offset = below + (pick(3) ? pick(area->size - span + 1) : 0);
	for (size_t element = 0; element < elements; element++) {
		size_t at = offset, rest = element;

		for (int i = 0; i < MEMID_ACCESS_DIMS; i++) {
			at += rest % (access.dims[i].count ?: 1) * access.dims[i].stride;
			rest /= access.dims[i].count ?: 1;
		}
		memset(touched + at, true, access.len);
	}

	access.addr = area->addr + offset;
	if (model.kind == SCATTERED && area == &model.external) {
		access.addr = (void *)model.edges[offset];
		access.len = model.edges[offset + access.len] - model.edges[offset];
	}
	return access;
}

/* The tasks that the latest submission reported. */
static uint64_t reported(void)
{
	uint64_t tasks = 0;

	for (size_t i = 0; i < nr_waits; i++) {
		int at = 0;

		while (at < MAX_TASKS &&
		       !(model.unfinished & ~tasks & BIT(at) && model.tasks[at] == waits[i]))
			at++;
		if (at == MAX_TASKS)
			die("task %lld has finished, or was reported twice", (long long)waits[i]);
		tasks |= BIT(at);
	}
	nr_reported += nr_waits;
	return tasks;
}

static void submit_task(void)
{
	int index = __builtin_ctzll(~model.unfinished);
	uint64_t self = BIT(index), needed = 0, conflicting = 0, got;
	struct memid_access accesses[MAX_ACCESSES];
	size_t count = pick(MAX_ACCESSES + 1);

	for (size_t i = 0; i < count; i++) {
		size_t ring = pick(NR_RINGS + 1);
		struct area *area = &model.external;
		bool touched[SIZE] = {};

		if (model.depth && (pick(2) || mostly_whole()))
			ring = current_ring();
		if (ring < NR_RINGS && model.nr_areas[ring])
			area = &model.areas[ring][pick(model.nr_areas[ring])];
		/* Or tasks would keep renewing their hold on what should drain. */
		if (!area->depth && pick(model.kind == MOSTLY_WHOLE ? 2 : 4))
			area = &model.external;
		area->users |= self;
		accesses[i] = make_access(area, touched);

		for (size_t at = 0; at < area->size; at++) {
			struct byte *byte = &area->bytes[at];

			if (!touched[at])
				continue;
			needed |= byte->writer;
			conflicting |= byte->ever_wrote;
			if (accesses[i].mode & MEMID_WRITE) {
				needed |= byte->readers;
				conflicting |= byte->ever_read;
				*byte = (struct byte){ self, 0, byte->ever_wrote | self,
						       byte->ever_read };
			} else {
				byte->readers |= self;
				byte->ever_read |= self;
			}
		}
	}

	model.tasks[index] = submit(model.rings, accesses, count);
	got = reported();
	model.unfinished |= self;

	if (needed & ~self & ~got)
		die("task %lld misses a wait", (long long)model.tasks[index]);
	/* A strided write retires only what it covers whole, so an implied wait may stay. */
	if (model.kind != ANY_STRIDES && got & ~(model.kind == SHARED_STRIDES ? conflicting : needed))
		die("task %lld has a needless wait", (long long)model.tasks[index]);
}

static void start(enum kind kind, bool interleaved)
{
	static char external[SIZE];

	memset(&model, 0, sizeof(model));
	model.kind = kind;
	model.rings = new_rings(NR_RINGS, SIZE);
	model.external = (struct area){ external, model.bytes[NR_RINGS], SIZE, -1 };

	/* Above all that mmap() gives. */
	model.edges[0] = UINTPTR_MAX / 2;
	for (int i = 0; i < SIZE; i++)
		model.edges[i + 1] = model.edges[i] + ((1 + pick(100)) << pick(pick(8) ? 4 : 44));

	/* Either views interleave with themselves, or these are the strides of an array. */
	for (int i = 0; i < MEMID_ACCESS_DIMS; i++)
		model.strides[i] = interleaved ? 2 + pick(60) : (i ? 3 * model.strides[i - 1] : 3);
}

static void step(size_t most_tasks)
{
	size_t choice = pick(20);

	if (choice < 2 && model.depth < MAX_DEPTH) {
		begin(model.rings);
		model.depth++;
	} else if (choice < 4 && model.depth) {
		end_scope();
	} else if (choice < 8 && model.depth) {
		allocate();
	} else if (choice < 18 && (size_t)__builtin_popcountll(model.unfinished) < most_tasks) {
		submit_task();
	} else {
		finish(BIT(pick(most_tasks)) | BIT(pick(most_tasks / 2)));
	}
}

FIXTURE(model) {};
FIXTURE_SETUP(model) {}
FIXTURE_TEARDOWN(model) {}

FIXTURE_VARIANT(model) {
	enum kind kind;
};

FIXTURE_VARIANT_ADD(model, contiguous) { CONTIGUOUS };
FIXTURE_VARIANT_ADD(model, scattered_over_all_sizes) { SCATTERED };
FIXTURE_VARIANT_ADD(model, mostly_whole_allocations) { MOSTLY_WHOLE };
FIXTURE_VARIANT_ADD(model, shared_strides) { SHARED_STRIDES };
FIXTURE_VARIANT_ADD(model, any_strides) { ANY_STRIDES };

TEST_F(model, agrees_byte_by_byte)
{
	for (int round = 0; round < SEEDS; round++) {
		seed = round;
		start(variant->kind, round % 2);
		for (int i = 0; i < STEPS; i++)
			step(round % 3 ? MAX_TASKS : 8);
		memid_rings_free(model.rings);
	}

	/* Or the programs have tested little. */
	EXPECT_GT(nr_reported, STEPS);
	EXPECT_GT(nr_full, SEEDS);
	EXPECT_GT(nr_deadlocks, SEEDS);
	EXPECT_GT(nr_overflows, SEEDS);
}

TEST_HARNESS_MAIN
