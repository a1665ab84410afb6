// SPDX-License-Identifier: MIT
/*
 * The blocks of a strict kind, in a process whose CPUs have different lists. Populating would put
 * all pages near the thread that allocates, so they are left to faults.
 *
 * They come from a heap without a policy, whose ranges get one here. Most are runs of base pages,
 * which share the mapping of a segment and lose their pages when they are freed.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "../base/ranges.h"
#include "../bind/bind.h"
#include "../heap/fail.h"
#include "../heap/registry.h"
#include "../ids/ids.h"
#include "../vm/vm.h"
#include "promise.h"
#include "touch.h"

/* A block of this size gets a mapping of its own, for the sake of huge pages. */
#define MAPPING_MIN	((size_t)4 << 20)

/* Each of those takes two of the 65,530 mappings of a process. Past this many, only huge blocks get any. */
#define MAX_MAPPINGS	4096

/* A range is steered until it is written, but a segment is used again. So its start stays empty. */
#define UNUSED_START	((size_t)4 << 20)

#define CACHE_LINE	64

/**
 * struct view - what a kind needs for first touch
 * @tag: first, as a block leads here
 * @heap: the tag's
 * @segments: those of @heap
 * @supply: the memory on the lists of the process's CPUs
 * @second: when @supply and @matters were found. They hold for no longer.
 * @matters: whether those lists differ
 * @steers_segments: whether page cache has ever been in the way of faults in @segments
 */
struct view {
	struct heap_tag tag;
	struct memid_heap *heap;
	struct ranges segments;
	struct supply supply;
	atomic_uint second;
	atomic_bool matters;
	bool steers_segments;
};

/* Guards the views, and is held from the check for room until the block is among the promised. */
static pthread_mutex_t grant_lock = PTHREAD_MUTEX_INITIALIZER;
static struct view views[NR_KINDS] = {
	[0 ... NR_KINDS - 1] = { .tag = { .text = "unbound", .is_for_first_touch = true }, .segments = RANGES_INIT }
};
static atomic_uint nr_mappings;

static void after_fork(void)
{
	pthread_mutex_init(&grant_lock, NULL);
	for (struct view *view = views; view < views + NR_KINDS; view++) {
		view->second = 0;
		ranges_after_fork(&view->segments);
	}
}

/* Registered first, this runs before the program's own fork handlers, which may allocate. */
__attribute__((constructor(101))) static void start_touch(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static struct kind *kind_of(const struct view *view)
{
	return &kinds[view - views];
}

struct kind *touch_kind(const void *ptr)
{
	return kind_of((const struct view *)arena_at(ptr)->tag);
}

/* The items of the kind's policy, which make a preferred one. */
static const char *list_of(const struct kind *kind)
{
	return strchr(kind->tag.text, ':') + 1;
}

/* A fault takes the nearest node that has free pages. Steering also moves what has missed the right one. */
static bool set_policy(const struct view *view, char *addr, size_t len, bool steers)
{
	const struct kind *kind = kind_of(view);

	return (steers && !memid_bind_first_touch(addr, len, kind->fault_list ?: list_of(kind))) ||
	       !mbind(addr, len, MPOL_PREFERRED_MANY, view->supply.nodes.words, MASK_BITS, 0);
}

static void update_segments(struct view *view)
{
	char *addr = NULL;
	size_t len;

	ranges_for_each(&view->segments, addr, len, RANGES_END)
		set_policy(view, addr, len, view->steers_segments);
}

/* A fault cannot choose among the ids of one node. */
static void remove_shared_nodes(struct nodemask *nodes)
{
	struct memid_list *ids = list_new_unmeasured();

	for (int node = 0; ids && node < MAX_NODES; node++)
		if (nodemask_has(nodes, node) && !list_sole_id_of(ids, node))
			nodemask_remove(nodes, node);
	memid_list_free(ids);
}

static void refresh(struct view *view)
{
	struct nodemask nodes;
	bool matters = first_touch_matters(list_of(kind_of(view)), &nodes);

	if (matters) {
		remove_shared_nodes(&nodes);
		view->heap = view->heap ?: heap_of_tag(&view->tag);
	}
	if (matters && !nodemask_equal(&nodes, &view->supply.nodes)) {
		view->supply.nodes = nodes;
		update_segments(view);
	}
	view->supply.credit = 0;
	view->matters = matters && view->heap;
	view->second = this_second();
}

static struct huge *mapping_at(const void *ptr)
{
	return owner_of(ptr)->arena_number == NO_ARENA ? to_huge(owner_of(ptr)) : NULL;
}

static struct run *run_at(const void *ptr)
{
	struct run *run = to_segment(owner_of(ptr))->runs[page_index(ptr)];

	if (!run || run->is_free || run->extent.start / RUN_PAGE != page_index(ptr))
		die_of_bad_pointer();
	return run;
}

/* The start of the block's first page. */
static char *pages_of(const void *ptr)
{
	return (char *)ptr - (uintptr_t)ptr % RUN_PAGE;
}

size_t touch_size(const void *ptr)
{
	return mapping_at(ptr) ? huge_size(mapping_at(ptr)) : run_size(run_at(ptr)) - (uintptr_t)ptr % RUN_PAGE;
}

static void make_promise(const void *ptr)
{
	promise_add(touch_kind(ptr)->pool, pages_of(ptr), round_up(touch_size(ptr), RUN_PAGE));
}

static void forget_promise(const void *ptr)
{
	promise_remove(touch_kind(ptr)->pool, pages_of(ptr), round_up(touch_size(ptr), RUN_PAGE));
}

void touch_free(void *ptr)
{
	int saved = errno;

	forget_promise(ptr);
	if (mapping_at(ptr)) {
		nr_mappings--;
		huge_free(mapping_at(ptr));
	} else {
		struct run *run = run_at(ptr);

		vm_purge(run_address(run), run_size(run));
		views[touch_kind(ptr) - kinds].supply.freed = run_size(run);
		run_free(run);
	}
	errno = saved;
}

/* A runtime writes its header at once, which must not place a whole huge page. */
static bool prepare_mapping(const struct view *view, const struct huge *block, bool steers)
{
	bool is_set = set_policy(view, block->base, block->end, steers);

	madvise(block->base, block->start + page_size(), MADV_NOHUGEPAGE);
	return is_set;
}

static void *new_mapping(const struct view *view, size_t size, size_t align)
{
	void *ptr = huge_alloc(view->heap, size, align, HUGE_BARE);

	if (ptr && !prepare_mapping(view, mapping_at(ptr), size >= HUGE_MIN || !view->supply.is_ample)) {
		huge_free(mapping_at(ptr));
		return NULL;
	}
	nr_mappings += !!ptr;
	return ptr;
}

/* @first stays, so the segment does too. A huge page would place many blocks at one touch. */
static bool prepare_segment(struct view *view, struct run *first)
{
	char *base = first->segment->base;

	madvise(base, SEGMENT_SIZE, MADV_NOHUGEPAGE);
	if (run_resize(first, UNUSED_START) && set_policy(view, base, SEGMENT_SIZE, view->steers_segments)) {
		ranges_add(&view->segments, base, SEGMENT_SIZE, SIZE_MAX);
		return true;
	}
	run_free(first);
	return false;
}

/* The block ends with its last page, so that as little as can be shares the first with a runtime's header. */
static void *new_run(struct view *view, size_t size, size_t align)
{
	size_t len = round_up(size, page_size());
	struct run *run;

	/* Steering lets a page wait in the CPU's own DDR, which cannot help if that is the one to make room in. */
	if (!view->steers_segments && view->supply.has_cache && !view->supply.is_ample && kind_of(view)->pool != DDR_POOL) {
		view->steers_segments = true;
		update_segments(view);
	}
	do {
		run = run_alloc(heap_arena(view->heap), len, max_size(align, page_size()), false);
		if (!run || (!run->extent.start && !prepare_segment(view, run)))
			return NULL;
	} while (!run->extent.start);
	return run_address(run) + ((len - size) % RUN_PAGE & -max_size(align, CACHE_LINE));
}

/* If the range cannot be had or bound, the kind's own heap serves the block. */
static bool grant(struct view *view, size_t size, size_t align, void **result)
{
	bool is_mapping = align >= MAPPING_MIN || size >= (nr_mappings < MAX_MAPPINGS ? MAPPING_MIN : HUGE_MIN);

	*result = NULL;
	if (size > SIZE_MAX / 2 || !promise_fits(kind_of(view)->pool, &view->supply, round_up(size, page_size())))
		return true;
	*result = is_mapping ? new_mapping(view, size, align) : new_run(view, size, align);
	if (*result)
		make_promise(*result);
	return *result;
}

/* Returns NULL unless the run can have its new size where it is. */
static void *resize_run(void *ptr, size_t size)
{
	size_t len = round_up((uintptr_t)ptr % RUN_PAGE + size, page_size());
	struct run *run = run_at(ptr);

	if (len < run_size(run))
		vm_purge(run_address(run) + len, run_size(run) - len);
	return run_resize(run, len) ? ptr : NULL;
}

/* The pages keep their places. If the bind of a mapping fails now, its new ones are left to the thread's policy. */
static bool resize(struct view *view, void *ptr, size_t size, void **result)
{
	struct huge *mapping = mapping_at(ptr);

	*result = NULL;
	if (!mapping && size >= max_size(MAPPING_MIN, touch_size(ptr)))
		return false;
	if (size > touch_size(ptr) && !promise_fits(kind_of(view)->pool, &view->supply, size - touch_size(ptr)))
		return true;

	forget_promise(ptr);
	*result = mapping ? huge_resize(mapping, size) : resize_run(ptr, size);
	if (mapping)
		prepare_mapping(view, mapping, true);
	make_promise(*result ?: ptr);
	return *result || mapping;
}

/* A huge block is worth a look of its own. */
static bool is_current(const struct view *view, size_t size)
{
	return view->second == this_second() && size < HUGE_MIN;
}

/* Makes a block, resizes @ptr, or without @result only asks. Reading files would be a cancellation point. */
static bool serve(struct kind *kind, void *ptr, size_t size, size_t align, void **result)
{
	struct view *view = &views[kind - kinds];
	int cancel_state, saved = errno;
	bool served;

	if (kind->pool == NO_POOL || size < page_size() || (is_current(view, size) && !view->matters))
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&grant_lock);
	if (!is_current(view, size))
		refresh(view);
	served = view->matters;
	if (served && ptr)
		served = resize(view, ptr, size, result);
	else if (served && result)
		served = grant(view, size, align, result);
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
	return serve(kind, NULL, size, align, result);
}

bool touch_resize(struct kind *kind, void *ptr, size_t size, void **result)
{
	return touch_kind(ptr) == kind && serve(kind, ptr, size, 0, result);
}
