// SPDX-License-Identifier: MIT
/*
 * Large blocks of a strict kind, in a process whose CPUs have different lists. Populating would put
 * all pages near the thread that allocates. So they are left to faults, and since a fault cannot
 * fail, a block is granted only if there is room for it and for what is untouched of earlier ones.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "../base/ranges.h"
#include "../bind/bind.h"
#include "../bind/route.h"
#include "../heap/arena.h"
#include "../heap/blocks.h"
#include "../os/nodemask.h"
#include "../os/resident.h"
#include "../os/room.h"
#include "touch.h"

/* This share of what is free on the fullest node may be granted without another look. */
#define CREDIT_SHARE	4

/* Each block takes two of the 65,530 mappings of a process. Past this many, only huge ones get any. */
#define MAX_BLOCKS	4096

/**
 * struct view - what the latest look has found for a kind. A look takes many reads of sysfs.
 * @second: when that was. It holds for no longer.
 * @matters: whether the CPUs of the process have different lists
 * @listed: the nodes of those
 * @credit: the bytes that need no steering, since every node has ample room for them
 * @mode: the node policy for those
 * @nodes: and its nodes
 */
struct view {
	uint32_t second;
	bool matters;
	struct nodemask listed;
	size_t credit;
	int mode;
	struct nodemask nodes;
};

/* Guards the views, and is held from the check for room until the block is among the promised. */
static pthread_mutex_t grant_lock = PTHREAD_MUTEX_INITIALIZER;
static struct view views[NR_KINDS];

/* The blocks that may have untouched pages. */
static struct ranges promised[NR_POOLS] = { [0 ... NR_POOLS - 1] = RANGES_INIT };
static atomic_uint nr_blocks;

static void after_fork(void)
{
	pthread_mutex_init(&grant_lock, NULL);
	memset(views, 0, sizeof(views));
	for (int pool = 0; pool < NR_POOLS; pool++)
		ranges_after_fork(&promised[pool]);
}

/* Registered first, this runs before the program's own fork handlers, which may allocate. */
__attribute__((constructor(101))) static void start_touch(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

/* The items of the kind's policy, which make a preferred one. */
static const char *list_of(const struct kind *kind)
{
	return strchr(kind->tag.text, ':') + 1;
}

/* A huge block is worth a look of its own. */
static struct view *view_of(const struct kind *kind, size_t size)
{
	struct view *view = &views[kind - kinds];

	if (view->second != this_second() || size >= HUGE_MIN) {
		view->matters = first_touch_matters(list_of(kind), &view->listed);
		view->credit = 0;
		view->second = this_second();
	}
	return view;
}

static size_t less(size_t value, size_t part)
{
	return value - min_size(value, part);
}

/* Whether @size fits beside @untouched. Sets the credit for what would be left. */
static bool fits(struct view *view, size_t size, size_t untouched)
{
	size_t room = 0, least_free = SIZE_MAX;

	for (int node = 0; node < MAX_NODES; node++) {
		struct node_memory memory;

		if (!nodemask_has(&view->listed, node))
			continue;
		if (read_node_memory(node, &memory))
			memory = (struct node_memory){};
		room += less(memory.room + memory.parked, memory.size / MARGIN_SHARE) * page_size();
		least_free = min_size(least_free, min_size(memory.above_high, free_in_huge_blocks(node)) * page_size());
	}
	view->credit = less(less(least_free, untouched), size) / CREDIT_SHARE;
	return size <= less(room, untouched);
}

/* The first try needs no look at the pages of earlier blocks. */
static bool has_room(const struct kind *kind, struct view *view, size_t size)
{
	struct ranges *earlier = &promised[kind->pool];

	if (fits(view, size, earlier->bytes) && (view->credit || !earlier->bytes))
		return true;
	if (fits(view, size, ranges_prune(earlier, absent_bytes)))
		return true;
	blocks_trim();
	return fits(view, size, ranges_prune(earlier, absent_bytes));
}

static bool names_only_listed(const struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(view->nodes.words); i++)
		if (view->nodes.words[i] & ~view->listed.words[i])
			return false;
	return true;
}

/* Binds @block in full, and keeps its node policy for the blocks that come on credit, if that alone will do. */
static bool steer(const struct kind *kind, struct view *view, const struct huge *block)
{
	bool is_bound = !memid_bind_first_touch(block->base, block->end, kind->fault_list ?: list_of(kind));

	if (!is_bound || get_mempolicy(&view->mode, view->nodes.words, MASK_BITS, block->base, MPOL_F_ADDR) ||
	    nodemask_count(&view->nodes) < 2 || !names_only_listed(view))
		view->credit = 0;
	return is_bound;
}

/*
 * Where page cache is in the way, faults go to another node and the pages are moved afterwards. The mover
 * stops when all but a huge page of a block is written, so it would leave too much of a small one behind.
 */
static bool bind_new(const struct kind *kind, struct view *view, const struct huge *block)
{
	return steer(kind, view, block) && (block->end > 2 * huge_page_size() || names_only_listed(view));
}

static void promise(const struct kind *kind, const struct huge *block)
{
	/* A runtime writes its header there at once, which must not place a whole huge page. */
	madvise(block->base, block->start + page_size(), MADV_NOHUGEPAGE);
	ranges_add(&promised[kind->pool], huge_address(block), huge_size(block), SIZE_MAX);
}

static void forget_promise(const struct huge *block)
{
	const struct kind *kind = (const struct kind *)block->arena->tag;

	ranges_remove(&promised[kind->pool], huge_address(block), huge_size(block));
}

void touch_free(struct huge *block)
{
	forget_promise(block);
	nr_blocks--;
	huge_free(block);
}

static bool grant(struct kind *kind, struct view *view, size_t size, size_t align, void **result)
{
	bool on_credit = size <= view->credit;
	struct huge *block;

	view->credit -= on_credit ? size : 0;
	*result = on_credit || has_room(kind, view, size) ? huge_alloc(kind->heap, size, align, HUGE_BARE) : NULL;
	if (!*result) {
		view->credit = 0;
		return true;
	}

	nr_blocks++;
	block = touched_block(*result);
	if (on_credit ? mbind(block->base, block->end, view->mode, view->nodes.words, MASK_BITS, 0) != 0 :
			!bind_new(kind, view, block)) {
		touch_free(block);
		return false;
	}
	promise(kind, block);
	return true;
}

/* The pages keep their places. If the bind fails now, the new ones are left to the thread's policy. */
static void *resize(const struct kind *kind, struct view *view, struct huge *block, size_t size)
{
	void *ptr = NULL;

	if (size <= huge_size(block) || has_room(kind, view, size - huge_size(block))) {
		forget_promise(block);
		ptr = huge_resize(block, size);
		steer(kind, view, block);
		promise(kind, block);
	}
	view->credit = 0;
	return ptr;
}

/* Makes a block, resizes @block, or without @result only asks. Reading files would be a cancellation point. */
static bool serve(struct kind *kind, struct huge *block, size_t size, size_t align, void **result)
{
	int cancel_state, saved = errno;
	struct view *view;
	bool served;

	if (kind->pool == NO_POOL || size < TOUCH_MIN)
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&grant_lock);
	view = view_of(kind, size);
	served = view->matters;
	if (served && block)
		*result = resize(kind, view, block, size);
	else if (served && result)
		served = grant(kind, view, size, align, result);
	pthread_mutex_unlock(&grant_lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = served && result && !*result ? ENOMEM : saved;
	return served;
}

bool touch_applies(struct kind *kind, size_t size)
{
	return serve(kind, NULL, size, 0, NULL);
}

/* The kind is available. The block is all zeroes. */
bool touch_alloc(struct kind *kind, size_t size, size_t align, void **result)
{
	return (size >= HUGE_MIN || nr_blocks < MAX_BLOCKS) && serve(kind, NULL, size, align, result);
}

bool touch_resize(struct kind *kind, struct huge *block, size_t size, void **result)
{
	return block->arena->tag == &kind->tag && serve(kind, block, size, 0, result);
}
