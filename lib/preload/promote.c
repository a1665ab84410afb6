// SPDX-License-Identifier: MIT
/*
 * Page cache that arrives between an allocation and its first touch takes its room, and a fault
 * falls back to another node rather than reclaim cache. A migration does reclaim it. So large
 * allocations are watched until they are fully resident, and pages that spilled while the first
 * id had room are moved there. So are those of a large mapped file, which a fault finds wherever
 * they were cached before.
 */
#include <stdlib.h>

#include "../base/ranges.h"
#include "../os/budget.h"
#include "../os/resident.h"
#include "preload.h"

/* A program with less than this waiting for its first touch gets no signal. */
#define WORTH_WATCHING	(16 * MIB)

/* Residency is checked a chunk at a time, and the node of one page in each stride. */
#define CHUNK		(16 * MIB)
#define STRIDE		((size_t)256 << 10)
#define MIN_PAGE_SIZE	4096

/* A file may be mapped far beyond what is ever used, so a pass takes only this many of its chunks. */
#define FILE_CHUNKS	256

/* The pause between two passes, in CPU time. It is at least COST_FACTOR times that of a pass. */
#define MIN_PAUSE	(SECOND / 100)
#define MAX_PAUSE	SECOND
#define COST_FACTOR	200

/**
 * struct pass - one pass over the watched allocations
 * @budgets: for each list, what its first id may take
 * @full: the nodes that have turned out to have no room
 * @move_time: the CPU time that has gone into moves
 * @progress: whether any chunk has been finished or moved
 */
struct pass {
	struct budget *budgets;
	struct nodemask full;
	uint64_t move_time;
	bool progress;
};

/* @files also has the parts of mapped files that need no more watching. */
static struct ranges watched = RANGES_INIT, watched_files = RANGES_INIT, files = RANGES_INIT;
static atomic_int threads_with_own_policy;
static atomic_flag pass_is_running;

/* The list that should have a page which lies on @node, or NULL if that is the place for it. */
static const struct list *list_to_promote_to(int node)
{
	const struct list *chosen = list_of_cpu(&settings.lists, sched_getcpu());

	for_each_list(list, &settings.lists) {
		if (list->in_use && list->entries->whole_nodes && list->entries->node == node)
			return NULL;
		if (list->in_use && list->node == node)
			chosen = list;
	}
	return node >= 0 && chosen->entries->whole_nodes ? chosen : NULL;
}

static void promote(struct pass *pass, const struct list *list, char *addr, size_t len)
{
	struct budget *budget = &pass->budgets[list - settings.lists.all];
	int targets[STRIDE / MIN_PAGE_SIZE], results[ARRAY_SIZE(targets)], node = list->entries->node;
	uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	size_t count = len / page_size();
	void *pages[ARRAY_SIZE(targets)];

	for (size_t i = 0; i < count; i++) {
		pages[i] = addr + i * page_size();
		targets[i] = node;
	}

	/* Any of these may take a whole huge page along. */
	if (budget_spend(budget, node, huge_page_size() / page_size()) <= 0 ||
	    move_pages(0, count, pages, targets, results, MPOL_MF_MOVE) < 0)
		nodemask_add(&pass->full, node);
	else
		pass->progress = true;
	pass->move_time += nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void scan_chunk(struct pass *pass, struct ranges *set, char *addr, size_t len)
{
	bool is_file = set == &watched_files;
	size_t absent = is_file ? 0 : absent_bytes(addr, len), count = round_up(len, STRIDE) / STRIDE;
	void *samples[CHUNK / STRIDE];
	int nodes[CHUNK / STRIDE];

	for (size_t i = 0; i < count; i++)
		samples[i] = addr + min_size((i + 1) * STRIDE, len) - page_size();
	if (absent == len || move_pages(0, count, samples, NULL, nodes, 0))
		count = 0;

	for (size_t i = 0; i < count; i++) {
		const struct list *list = list_to_promote_to(nodes[i]);

		/* A page of a file is resident as soon as it is cached, but can move only once it is mapped. */
		absent += is_file && nodes[i] < 0;
		if (list && !nodemask_has(&pass->full, list->entries->node))
			promote(pass, list, addr + i * STRIDE, min_size(STRIDE, len - i * STRIDE));
	}
	if (!absent) {
		ranges_remove(set, addr, len);
		pass->progress = true;
	}
}

/* Scans at most @chunks chunks of @set from @addr on. Returns where to go on, which is NULL after the last. */
static char *scan_set(struct pass *pass, struct ranges *set, char *addr, size_t chunks)
{
	size_t len;

	for (; chunks && (len = ranges_next(set, &addr, RANGES_END)); chunks--) {
		len = min_size(len, CHUNK);
		scan_chunk(pass, set, addr, len);
		addr += len;
	}
	for (size_t i = 0; i < settings.lists.count; i++)
		budget_close(&pass->budgets[i]);
	return chunks ? NULL : addr;
}

/* The cache of the mapped files is no room for them, or one that is larger than the node would push itself out. */
static void scan_files(struct pass *pass)
{
	static char *cursor;

	for (size_t i = 0; i < settings.lists.count; i++)
		pass->budgets[i].kept_cache = files.bytes / page_size();
	cursor = scan_set(pass, &watched_files, cursor, FILE_CHUNKS);
}

static size_t watched_bytes(void)
{
	return watched.bytes + watched_files.bytes;
}

/* Updates *@context, the pause that has just ended. */
static void run_pass(void *context)
{
	struct pass pass = { .budgets = calloc(settings.lists.count, sizeof(*pass.budgets)) };
	uint64_t *pause = context, start = nanoseconds(CLOCK_THREAD_CPUTIME_ID), cost;

	if (!pass.budgets)
		return;
	scan_set(&pass, &watched, NULL, SIZE_MAX);
	scan_files(&pass);
	free(pass.budgets);

	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start - pass.move_time;
	*pause = max_size(pass.progress ? MIN_PAUSE : min_size(2 * *pause, MAX_PAUSE), cost * COST_FACTOR);
}

/* From the timer's signal, which may have interrupted the library itself. */
void promote_spilled(void)
{
	uint64_t pause = (uint64_t)self.watch_pause_ms * SECOND / 1000;

	if (!pause)
		return;
	if (!self.in_library && !atomic_flag_test_and_set(&pass_is_running)) {
		self.in_library = true;
		isolate(run_pass, &pause);
		self.in_library = false;
		atomic_flag_clear(&pass_is_running);
	}

	self.watch_pause_ms = watched_bytes() ? (unsigned int)(pause * 1000 / SECOND) : 0;
	if (self.watch_pause_ms)
		set_timer(TIMER_PROMOTE, gettid(), pause);
}

static void watch(struct ranges *set, const struct list *list, struct span span)
{
	if (settings.is_rebalanced || settings.mode == PMBIND_INTERLEAVE || needs_no_watching(list) || list->first_open ||
	    !list->entries->whole_nodes || threads_with_own_policy)
		return;

	ranges_add(set, span.addr, span.len, SIZE_MAX);
	if (self.watch_pause_ms || watched_bytes() < WORTH_WATCHING || timer_is_blocked() || has_own_policy())
		return;
	self.watch_pause_ms = MIN_PAUSE * 1000 / SECOND;
	set_timer(TIMER_PROMOTE, gettid(), MIN_PAUSE);
}

/* For an allocation that is left to the faults of threads that follow their lists. */
void watch_allocation(const struct list *list, struct span span)
{
	watch(&watched, list, span);
}

/* For a new mapping of a file. One of tmpfs may come with a node policy that someone has given it. Keeps errno. */
void watch_file(struct span span)
{
	int code = errno, mode = MPOL_DEFAULT;

	if (span.len < WORTH_WATCHING || settings.lazy || settings.min_size)
		return;
	self.in_library = true;
	ranges_add(&files, span.addr, span.len, SIZE_MAX);
	if (!get_mempolicy(&mode, NULL, 0, span.addr, MPOL_F_ADDR) && mode == MPOL_DEFAULT)
		watch(&watched_files, list_of_cpu(&settings.lists, sched_getcpu()), span);
	self.in_library = false;
	errno = code;
}

void unwatch_allocation(struct span span)
{
	ranges_remove(&watched, span.addr, span.len);
	ranges_remove(&watched_files, span.addr, span.len);
	ranges_remove(&files, span.addr, span.len);
}

/* The program is moving pages, and may want any of them off the first id. */
void unwatch_all(void)
{
	unwatch_allocation((struct span){ NULL, UINTPTR_MAX });
}

/* While any thread has a node policy from the program, a page off the first id may be meant to be there. */
void count_threads_with_own_policy(int change)
{
	threads_with_own_policy += change;
}

/* The child has no timer, and shares its pages with the parent. */
void promote_after_fork(void)
{
	watched = watched_files = files = (struct ranges)RANGES_INIT;
	atomic_flag_clear(&pass_is_running);
	self.watch_pause_ms = 0;
	threads_with_own_policy = self.has_own_policy;
}
