// SPDX-License-Identifier: MIT
/*
 * Where the library and the module meet. The query says what kind of page each run of a range
 * holds, and this picks an engine for each, lowest address first. The counts and the ids that
 * are full pass from run to run, so one order holds for the whole range.
 */
#include "../base/debug.h"
#include "../base/error.h"
#include "request.h"

#define RUNS_PER_QUERY	64

/* Threads fill their parts in any order, so a fast path gets only this share of what is free. */
#define SHARE_OF_ROOM	3

enum engine {
	ENGINE_NONE, ENGINE_MODULE, ENGINE_MODULE_ONLY, ENGINE_HUGE, ENGINE_HOLES, ENGINE_LAST_HOLES, ENGINE_SYSCALLS,
};

/**
 * struct walk - one pass over the range of a request
 * @request: what was asked, and the counts
 * @addr: the next address to place
 * @thp_is_always_on: whether a fault gives a huge page unasked, or -1 until that matters
 * @module_moves_huge_pages: its feature, or -1 until that matters
 * @has_forbidden_thp: whether the range has been given MADV_NOHUGEPAGE for a shared node
 * @next: the first of @runs that is not done. It may have been begun.
 * @count: how many the latest query gave
 * @runs: those
 */
struct walk {
	struct request *request;
	char *addr;
	int thp_is_always_on;
	int module_moves_huge_pages;
	bool has_forbidden_thp;
	size_t next;
	size_t count;
	struct memid_extent runs[RUNS_PER_QUERY];
};

/* An entry that is a repeat, offline or outside the cpuset has no room of its own. */
static void skip_unusable_entries(struct request *request)
{
	while (request->nr_full < request->nr_ids &&
	       (!is_usable(request, request->nr_full) ||
		entry_of_id(request, request->ids[request->nr_full]) < request->nr_full))
		request->nr_full++;
}

/* Whether no listed id that may have room comes before the one that @run lies on. */
static bool is_in_place(const struct request *request, const struct memid_extent *run)
{
	unsigned int entry = entry_of_id(request, (uint64_t)run->id);

	if (run->state != MEMID_RESIDENT || entry == request->nr_ids)
		return false;
	if (request->mode != PMBIND_INTERLEAVE)
		return entry <= request->nr_full;
	return run->len <= block_length((char *)(uintptr_t)run->addr, SIZE_MAX) &&
	       request->ids[first_choice(request, (char *)(uintptr_t)run->addr, BLOCK_BYTES)] == (uint64_t)run->id;
}

static bool would_fault_huge_pages(struct walk *walk, const struct memid_extent *run)
{
	if (stripes_cut_huge_pages(walk->request))
		return false;
	if (run->kind & MEMID_KIND_F_HUGE_ADVICE)
		return true;
	if (walk->thp_is_always_on < 0)
		walk->thp_is_always_on = huge_pages_are_always_on();
	return walk->thp_is_always_on;
}

static bool module_moves_huge_pages(struct walk *walk)
{
	if (walk->module_moves_huge_pages < 0)
		walk->module_moves_huge_pages =
			!!(target_features(&walk->request->target).features & MEMORYIDS_FEATURE_MOVES_HUGE_PAGES);
	return walk->module_moves_huge_pages;
}

static enum engine engine_for(struct walk *walk, const struct memid_extent *run)
{
	bool moves = walk->request->flags & MOVING_FLAGS, populates = walk->request->flags & PMBIND_F_POPULATE;

	if (is_in_place(walk->request, run))
		return ENGINE_NONE;

	/* System calls populate by faulting, which a userfaultfd would intercept. */
	if (populates && (run->kind & MEMID_KIND_F_USERFAULTFD))
		return ENGINE_MODULE_ONLY;

	switch (run->kind & MEMID_KIND_MASK) {
	case MEMID_KIND_HUGE:
		return !moves ? ENGINE_MODULE : stripes_cut_huge_pages(walk->request) ? ENGINE_SYSCALLS : ENGINE_HUGE;
	case MEMID_KIND_LARGE:
		return moves ? ENGINE_SYSCALLS : ENGINE_MODULE;
	case MEMID_KIND_EMPTY:
		return populates && would_fault_huge_pages(walk, run) ? ENGINE_HOLES : ENGINE_MODULE;
	case MEMID_KIND_FILE:
	case MEMID_KIND_HUGETLB:
	case MEMID_KIND_KSM:
		return ENGINE_SYSCALLS;
	default:
		return ENGINE_MODULE;
	}
}

/* The bytes from the next address on that are for @engine. The module passes over what is in place. */
static size_t length_for(struct walk *walk, enum engine engine)
{
	size_t len = walk->runs[walk->next].len;

	for (size_t i = walk->next + 1; engine != ENGINE_NONE && i < walk->count; i++) {
		enum engine other = engine_for(walk, &walk->runs[i]);

		if (other != engine && (engine != ENGINE_MODULE || other != ENGINE_NONE))
			break;
		len += walk->runs[i].len;
	}
	return len;
}

/* The least room among the ids that some block would try first. Only whole nodes have any @free. */
static struct memoryids_room_args room_of_first_choices(const struct request *request)
{
	bool interleaves = request->mode == PMBIND_INTERLEAVE;
	unsigned int end = interleaves ? request->nr_ids : request->nr_full + 1;
	struct memoryids_room_args least = { .free = SIZE_MAX, .room = SIZE_MAX };

	if (request->nr_full == request->nr_ids || (interleaves && request->nr_full))
		return (struct memoryids_room_args){ .room = SIZE_MAX };

	for (unsigned int entry = request->nr_full; entry < end; entry++) {
		struct memoryids_room_args own = module_room(request, entry);

		least.free = min_size(least.free, own.free);
		least.room = min_size(least.room, own.room);
	}
	return least;
}

static size_t whole_huge_pages(size_t len)
{
	return len - len % huge_page_size();
}

/* Cuts @len down to the rest of the huge page at the next address, and @room more. */
static size_t limit_to(const struct walk *walk, size_t len, size_t room)
{
	return min_size(len, huge_length(walk->addr, len) + whole_huge_pages(min_size(room, len)));
}

/*
 * Only what is free will do for a fast path: a fault goes elsewhere rather than drop page
 * cache. The slow one stops soon after the id is full, since the next may have ample room.
 */
static enum engine fit_to_room(struct walk *walk, enum engine engine, size_t *len)
{
	struct memoryids_room_args room = room_of_first_choices(walk->request);
	size_t ample = whole_huge_pages(room.free / SHARE_OF_ROOM);

	*len = ample ? min_size(*len, ample) : limit_to(walk, *len, room.room / SHARE_OF_ROOM);
	if (engine == ENGINE_HUGE && module_moves_huge_pages(walk))
		return ENGINE_MODULE;
	if (ample)
		return engine;
	return engine == ENGINE_HUGE ? ENGINE_SYSCALLS : ENGINE_LAST_HOLES;
}

/* The first entry that may still get pages and is an id of a shared node, or the list's length. */
static unsigned int first_shared_entry(const struct request *request)
{
	unsigned int entry = request->mode == PMBIND_INTERLEAVE ? 0 : request->nr_full;

	while (entry < request->nr_ids && (request->sources[entry] != SOURCE_SHARED_NODE || request->nodes[entry] < 0))
		entry++;
	return entry;
}

static bool has_pages_to_place(const struct request *request, const struct memid_extent *run)
{
	if (run->state == MEMID_UNKNOWN)
		return true;
	return request->flags & (run->state == MEMID_RESIDENT ? MOVING_FLAGS : PMBIND_F_POPULATE);
}

/*
 * khugepaged could take pages from an id of a shared node to another before the bind ends. So
 * MADV_NOHUGEPAGE has to come before the first of them, and is harmful if there will be none.
 * Returns whether it is time for that, and otherwise cuts *@len down to what surely fits before.
 */
static bool must_forbid_thp(const struct walk *walk, size_t *len)
{
	const struct request *request = walk->request;
	const struct memid_extent *run = &walk->runs[walk->next];
	unsigned int shared = first_shared_entry(request);
	size_t room = 0;

	if (walk->has_forbidden_thp || request->leaves_no_trace || shared == request->nr_ids ||
	    (run->kind & MEMID_KIND_MASK) >= MEMID_KIND_FILE)
		return false;
	if (!has_pages_to_place(request, run)) {
		*len = run->len;
		return false;
	}

	for (unsigned int entry = request->nr_full; request->mode != PMBIND_INTERLEAVE && entry < shared; entry++)
		if (entry_of_id(request, request->ids[entry]) == entry)
			room += module_room(request, entry).room;
	if (room < 2 * huge_page_size())
		return *len > room;
	*len = limit_to(walk, *len, room / 2 - huge_page_size());
	return false;
}

/* With the node policy, so that the range can merge with one that is bound alike. Both may cut huge pages. */
static int forbid_thp(struct walk *walk)
{
	struct request *request = walk->request;

	debug("%p: pages go to a shared node from here, so the range gets MADV_NOHUGEPAGE", walk->addr);
	forbid_huge_pages(&request->target, request->addr, request->len);
	walk->has_forbidden_thp = true;
	walk->next = walk->count;
	request->steered = 0;
	return set_node_policy(request);
}

static void advance(struct walk *walk, size_t len)
{
	walk->addr += len;
	while (len) {
		struct memid_extent *run = &walk->runs[walk->next];
		size_t part = min_size(len, run->len);

		run->addr += part;
		run->len -= part;
		len -= part;
		walk->next += !run->len;
	}
}

static int place_next_run(struct walk *walk)
{
	static const struct {
		const char *name;
		int (*place)(struct request *request, char *addr, size_t len);
	} engines[] = {
		[ENGINE_NONE]		= { "in place already", NULL },
		[ENGINE_MODULE]		= { "by the module", place_run_by_module },
		[ENGINE_MODULE_ONLY]	= { "by the module alone", place_run_by_module_only },
		[ENGINE_HUGE]		= { "huge pages, by move_pages(2)", place_run_of_huge_pages },
		[ENGINE_HOLES]		= { "new huge pages, by faults", place_run_of_holes },
		[ENGINE_LAST_HOLES]	= { "by the module", place_run_of_last_holes },
		[ENGINE_SYSCALLS]	= { "block by block, by system calls", place_run_by_syscalls },
	};
	const struct memid_extent *run = &walk->runs[walk->next];
	struct request *request = walk->request;
	enum engine engine = engine_for(walk, run);
	size_t len = length_for(walk, engine);

	if (engine != ENGINE_NONE && must_forbid_thp(walk, &len))
		return forbid_thp(walk);
	if (engine == ENGINE_HUGE || engine == ENGINE_HOLES)
		engine = fit_to_room(walk, engine, &len);

	debug("%p+%zu: %s, with %u of %u ids full", walk->addr, len, engines[engine].name, request->nr_full,
	      request->nr_ids);
	if (engine == ENGINE_NONE)
		request->placed[entry_of_id(request, (uint64_t)run->id)] += len / page_size();
	else if (engines[engine].place(request, walk->addr, len))
		return -1;
	advance(walk, len);
	return 0;
}

/* Places and counts all of a range whose binding has been recorded. */
static int place_runs(struct request *request)
{
	struct walk walk;

	walk.request = request;
	walk.addr = request->addr;
	walk.thp_is_always_on = -1;
	walk.module_moves_huge_pages = -1;
	walk.has_forbidden_thp = false;
	walk.next = 0;
	walk.count = 0;
	while (walk.addr < request->addr + request->len) {
		if (walk.next == walk.count) {
			ssize_t count = module_query_runs(request, walk.addr, walk.runs, RUNS_PER_QUERY);

			if (count < 0)
				return -1;
			walk.next = 0;
			walk.count = (size_t)count;
		}
		skip_unusable_entries(request);
		if (place_next_run(&walk))
			return -1;
	}
	return result_of_counts(request);
}

/* Most small ranges hold only what the module can move, and then one call does it all. */
static int move_small_range(struct request *request, unsigned int flags)
{
	int err = module_bind(request, flags), code = errno;

	if (!pages_for_syscalls(&request->report) || !target_can_move_pages(&request->target)) {
		errno = code;
		return err;
	}

	request->nr_full = 0;
	request->report = (struct pmbind_report){};
	memset(request->placed, 0, request->nr_ids * sizeof(*request->placed));
	return place_runs(request);
}

/*
 * Records the binding, fills in the request's nodes and sources, and places the pages.
 * @flags are those for the module. Without @syscalls, it is the only engine.
 */
int bind_with_module(struct request *request, unsigned int flags, bool syscalls)
{
	const struct target *target = &request->target;

	syscalls &= request->mode != PMBIND_DEFAULT && (flags & (MOVING_FLAGS | PMBIND_F_POPULATE));
	if (syscalls && request->len < huge_page_size() && !(flags & PMBIND_F_POPULATE)) {
		debug("a small move: one call of the module first");
		return move_small_range(request, flags);
	}
	if (!syscalls || !target_can_move_pages(target)) {
		debug("one call of the module");
		return module_bind(request, flags);
	}

	if ((flags & PMBIND_F_MOVE_ALL) && target_move_pages(target, 0, NULL, NULL, NULL, MPOL_MF_MOVE_ALL))
		return fail_no_privilege();
	return module_bind(request, (flags & ~PLACING_FLAGS) | PMBIND_F_DEFER) ?: place_runs(request);
}
