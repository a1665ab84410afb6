/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_SURVEY_H
#define MEMID_MOVE_SURVEY_H

#include "handle.h"
#include "machine.h"

/* What kind of page a run holds. */
#define RUN_ANONYMOUS	(1U << 0)	/* in a private anonymous mapping, so the module can move it */
#define RUN_HUGETLB	(1U << 1)	/* one hugetlb page */
#define RUN_CACHE	(1U << 2)	/* page cache, which the kernel can drop */
#define RUN_SHARED	(1U << 3)	/* mapped more than once */
#define RUN_INTERNAL	(1U << 4)	/* but only by the target, and the caller may move it */
#define RUN_HUGE	(1U << 5)	/* known to be one transparent huge page */
#define RUN_UNBOUND	(1U << 6)	/* in a job, and to move only while its mapping has no node policy */
#define RUN_MOVED	(1U << 7)	/* moved by this round, wholly or in part */

#define NO_REASON	UINT8_MAX
#define NO_BLOCK	UINT32_MAX

/* Flags for survey_take(). */
#define SURVEY_REVEALS	(1U << 0)	/* it may read from pages; see struct scan */
#define SURVEY_BLOCKS	(1U << 1)	/* it lists the blocks too */

/* What a heatmap knows of pages: their @level of heat, the @score of the first, and whether they have lately moved, or would not. */
struct grade {
	uint8_t level;
	uint8_t score;
	bool was_moved;
	bool is_stuck;
};

/**
 * struct block - one mapping's part of what a huge page would map, if that can be sampled and has pages
 * @key: the same in a later survey, and in other processes that map this part of a file
 * @addr: where it starts
 * @process: the index of its process
 * @first: the first page that is worth sampling
 * @nr: how many are
 * @order: that of its largest folio
 * @is_huge: whether it is mapped as one huge page
 */
struct block {
	uint64_t key;
	char *addr;
	uint32_t process;
	uint16_t first;
	uint16_t nr;
	uint8_t order;
	bool is_huge;
};

/**
 * struct run - consecutive resident pages of one kind, in one place and one block
 * @addr: where they start
 * @nr: how many base pages
 * @stuck: how many of them are to be reported as left behind
 * @place: where they are
 * @block: the index of their block, or NO_BLOCK
 * @kind: RUN_* flags
 * @reason: the PMBIND_LEFT_* for @stuck
 * @refusal: 0, or the PMBIND_LEFT_* for which an id that is not a whole node has turned them down
 * @is_settled: whether this round is done with them. @place may be out of date then.
 * @grade: set by heatmap_update()
 */
struct run {
	char *addr;
	uint32_t nr;
	uint32_t stuck;
	int place;
	uint32_t block;
	uint8_t kind;
	uint8_t reason;
	uint8_t refusal;
	bool is_settled;
	struct grade grade;
};

static inline char *end_of(const struct run *run)
{
	return run->addr + run->nr * page_size();
}

/**
 * struct survey - the resident pages of a target
 * @members: its processes
 * @runs: the pages, in order of process and address. A shared page is in the first run that has it.
 * @nr_runs: how many
 * @blocks: with SURVEY_BLOCKS, the blocks in the same order
 * @nr_blocks: how many
 * @pages: for each id, how many it holds; and after those, how many are on no known id
 * @cache: the part of each that is RUN_CACHE
 * @nr_processes: how many were surveyed
 * @nr_denied: how many the caller has no rights over
 * @denied: one of those, or 0 if it has no number here
 * @is_disturbed: whether a process called exec or lost a thread on the way, and was left out
 */
struct survey {
	struct members members;
	struct run *runs;
	size_t nr_runs;
	struct block *blocks;
	size_t nr_blocks;
	uint64_t *pages;
	uint64_t *cache;
	size_t nr_processes;
	size_t nr_denied;
	pid_t denied;
	bool is_disturbed;
};

int survey_take(struct survey *survey, const struct memid_target *handle, const struct machine *machine, unsigned int flags);
int survey_split(struct survey *survey, void (*cut)(struct run *run, void *context), void *context);
void survey_count(struct survey *survey, const struct machine *machine, const struct run *run, int64_t pages);
void survey_usage(const struct survey *survey, const struct machine *machine, struct memid_usage *usage);
int survey_check(const struct survey *survey, const struct memid_target *handle);
void survey_free(struct survey *survey);

#endif
