/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Random operations on each allocator, against a model of what it should hold.
 * MEMORYIDS_SEED in the environment picks other sequences.
 */
#ifndef SELFTEST_ALLOC_MODEL_H
#define SELFTEST_ALLOC_MODEL_H

#include "alloc_checks.h"

#define NR_SEEDS	8
#define NR_STEPS	1500
#define NR_OBJECTS	12
#define MAX_BYTES	((size_t)1 << 19)

FIXTURE(model) {
	struct memid_policy policies[3];
	unsigned int first_seed;
};

FIXTURE_SETUP(model)
{
	const char *seed = getenv("MEMORYIDS_SEED");

	self->first_seed = seed ? strtoul(seed, NULL, 0) : 1;
	self->policies[1].flags = MEMID_POLICY_LAZY;
	ASSERT_EQ(0, memid_policy_parse(&self->policies[2], "ddr"));
}

FIXTURE_TEARDOWN(model) {}

static struct {
	unsigned int seed;
	unsigned int state;
	int step;
} run;

#define FOR_EACH_SEED() \
	for (run.seed = self->first_seed; run.state = run.seed, \
	     run.seed < self->first_seed + NR_SEEDS; run.seed++)

#define MUST(condition) \
	((condition) ? (void)0 : die("seed %u, step %d, line %d: %s", run.seed, run.step, __LINE__, \
				     #condition))

static size_t below(size_t limit)
{
	return (size_t)rand_r(&run.state) % limit;
}

/* Every magnitude is as likely as any other, and so are sizes next to a power of two. */
static size_t any_size(void)
{
	size_t power = MAX_BYTES / 2 >> below(19);

	return below(3) ? below(power) : power - 1 + below(3);
}

static size_t any_align(void)
{
	return (size_t)1 << below(below(8) ? 8 : 23) >> 1;
}

static bool is_aligned(const void *addr, size_t align)
{
	return !((uintptr_t)addr % (align ?: _Alignof(max_align_t)));
}

/* A buffer or a block, and what it should hold. */
static struct array {
	struct memid_buf *buf;
	char *data;
	char *pinned;
	size_t size;
	size_t align;
	char bytes[MAX_BYTES];
} arrays[NR_OBJECTS];

/* Checks what was kept, and gives the new bytes a value. */
static void settle(struct array *array, size_t size)
{
	size_t kept = size < array->size ? size : array->size;

	MUST(is_aligned(array->data, array->align));
	MUST(!kept || !memcmp(array->data, array->bytes, kept));
	if (size > kept) {
		memset(array->bytes + kept, (int)below(256), size - kept);
		memcpy(array->data + kept, array->bytes + kept, size - kept);
	}
	array->size = size;
}

static void change_buf(struct array *array, const struct memid_policy *policy)
{
	size_t size = array->size, wanted = any_size(), capacity = memid_buf_capacity(array->buf);
	size_t from = below(size + 1), len = below(size - from + 1) % (MAX_BYTES - size + 1);
	char *before = array->data;

	switch (below(12)) {
	case 0 ... 3:
		size = wanted;
		MUST(!memid_buf_resize(array->buf, size));
		MUST(size > capacity || memid_buf_data(array->buf) == before);
		MUST(memid_buf_capacity(array->buf) >= capacity);
		break;
	case 4 ... 6:
		MUST(!memid_buf_append(array->buf, len ? before + from : NULL, len));
		memcpy(array->bytes + size, array->bytes + from, len);
		size = array->size += len;
		break;
	case 7:
		MUST(!memid_buf_reserve(array->buf, wanted));
		MUST(memid_buf_capacity(array->buf) >= wanted);
		break;
	case 8 ... 9:
		MUST(!memid_buf_shrink_to_fit(array->buf));
		MUST(memid_buf_capacity(array->buf) <= 2 * size + PAGE + array->align);
		break;
	case 10:
		MUST(!memid_buf_rebind(array->buf, policy, below(2) ? PMBIND_F_MOVE : 0));
		break;
	default:
		MUST(!memid_buf_pin(array->buf, MAX_BYTES));
		array->pinned = array->pinned ?: memid_buf_data(array->buf);
	}

	array->data = memid_buf_data(array->buf);
	MUST(!array->pinned || array->data == array->pinned);
	MUST(memid_buf_size(array->buf) == size && memid_buf_capacity(array->buf) >= size);
	settle(array, size);
}

static void change_block(struct array *array)
{
	size_t size = any_size(), align = below(8) ? 0 : any_align();

	array->data = memid_block_realloc(array->data, size, 1, align);
	MUST(array->data);
	if (align > (array->align ?: _Alignof(max_align_t)))
		array->align = align;
	settle(array, size);
}

static void drop_array(struct array *array)
{
	settle(array, array->size);
	if (array->buf)
		memid_buf_free(array->buf);
	else
		MUST(!memid_block_free(array->data));
	memset(array, 0, offsetof(struct array, bytes));
}

/* With these alive, buffers of many pages share theirs too. */
static void set_crowd(bool present)
{
	static void *crowd[200];

	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++) {
		MUST(!memid_block_free(crowd[i]));
		crowd[i] = present ? memid_block_alloc(NULL, 1, PAGE, 0) : NULL;
		MUST(crowd[i] || !present);
	}
}

TEST_F(model, buffers_and_blocks)
{
	FOR_EACH_SEED() {
		for (run.step = 0; run.step < NR_STEPS; run.step++) {
			const struct memid_policy *policy = &self->policies[below(3)];
			struct array *array = &arrays[below(NR_OBJECTS)];

			if (run.step % 500 == 0)
				set_crowd(below(2));
			if (!below(10)) {
				drop_array(array);
			} else if (array->buf) {
				change_buf(array, policy);
			} else if (array->data) {
				change_block(array);
			} else {
				array->align = any_align();
				if (below(3))
					array->buf = memid_buf_new(policy, array->align);
				else
					array->data = memid_block_alloc(policy, 0, 0, array->align);
				MUST(array->buf || array->data);
			}
		}
		for (size_t i = 0; i < NR_OBJECTS; i++)
			drop_array(&arrays[i]);
	}
	set_crowd(false);
}

/* An arena's live allocations, and every mark that it has given. */
static struct {
	struct memid_arena *arena;
	size_t peak;
	size_t limit;
	size_t nr_live;
	size_t nr_marks;
	struct { char *addr; size_t size; size_t used; int byte; } live[NR_STEPS];
	struct { struct memid_mark mark; size_t used; bool stale; } marks[NR_STEPS];
} stack;

static void push(void)
{
	size_t size = any_size(), align = any_align(), used = stats_of(stack.arena).used;
	size_t most = used + PAGE + 2 * align + _Alignof(max_align_t) + size;
	char *addr = memid_arena_alloc(stack.arena, size, align);
	size_t now = stats_of(stack.arena).used;

	if (!addr) {
		MUST(errno == ENOMEM && most > stack.limit && now == used);
		return;
	}
	MUST(is_aligned(addr, align) && now >= used + size && now <= most && now <= stack.limit);
	memset(addr, run.step, size);
	stack.live[stack.nr_live++] = (typeof(*stack.live)){ addr, size, now, run.step };
	stack.peak = now > stack.peak ? now : stack.peak;
}

/* Anything that overlapped an allocation, or took its pages, shows when it is dropped. */
static void pop_to(size_t used)
{
	for (; stack.nr_live && stack.live[stack.nr_live - 1].used > used; stack.nr_live--) {
		typeof(*stack.live) *top = &stack.live[stack.nr_live - 1];

		MUST(!top->size || (*top->addr == (char)top->byte &&
				    !memcmp(top->addr, top->addr + 1, top->size - 1)));
	}
}

static void reset_to_any_mark(void)
{
	size_t back = below(below(4) ? 3 : stack.nr_marks) % stack.nr_marks;
	typeof(*stack.marks) *chosen = &stack.marks[stack.nr_marks - 1 - back];
	struct memid_arena_stats before = stats_of(stack.arena);

	if (chosen->stale) {
		MUST(ERRNO_OF(memid_arena_reset(stack.arena, chosen->mark)) == EINVAL);
		MUST(stats_of(stack.arena).used == before.used);
		return;
	}

	pop_to(chosen->used);
	MUST(!memid_arena_reset(stack.arena, chosen->mark));
	MUST(stats_of(stack.arena).used == chosen->used);
	MUST(stats_of(stack.arena).capacity == before.capacity);
	for (size_t i = 0; i < stack.nr_marks; i++)
		stack.marks[i].stale |= stack.marks[i].used > chosen->used;
}

static void change_arena(const struct memid_policy *policy)
{
	size_t used = stats_of(stack.arena).used;

	switch (stack.nr_marks ? below(20) : 0) {
	case 0 ... 3:
		stack.marks[stack.nr_marks++] =
			(typeof(*stack.marks)){ memid_arena_checkpoint(stack.arena), used, false };
		break;
	case 4 ... 7:
		reset_to_any_mark();
		break;
	case 8:
		memid_arena_trim(stack.arena);
		MUST(stats_of(stack.arena).capacity < used + PAGE);
		break;
	case 9:
		stack.limit = below(3) ? SIZE_MAX : used + any_size();
		MUST(!memid_arena_set_limit(stack.arena, stack.limit));
		break;
	case 10:
		MUST(!memid_arena_rebind(stack.arena, policy, 0));
		break;
	default:
		push();
	}
	MUST(stats_of(stack.arena).peak == stack.peak);
}

TEST_F(model, arenas)
{
	FOR_EACH_SEED() {
		for (run.step = 0; run.step < NR_STEPS;) {
			/* A young arena spills most. */
			memset(&stack, 0, sizeof(stack));
			stack.limit = SIZE_MAX;
			stack.arena = memid_arena_new(&self->policies[below(3)], 1);
			MUST(stack.arena);

			for (int i = 0; i < 100; i++, run.step++)
				change_arena(&self->policies[below(3)]);
			pop_to(0);
			memid_arena_free(stack.arena);
		}
	}
}

#endif
