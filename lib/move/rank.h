/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_RANK_H
#define MEMID_MOVE_RANK_H

#include "heatmap.h"
#include "queue.h"

/**
 * struct ranked - a run that may move
 * @run: the run
 * @list: its list
 * @process: the index of its process
 * @from: the entry of the list that it is on, or the list's length
 * @goal: the entry that it should be on, which may be one of the lower ones
 * @is_evicted: whether it has been told to make way
 * @moves: whether its goal is another place
 */
struct ranked {
	struct run *run;
	const struct list *list;
	uint32_t process;
	uint16_t from;
	uint16_t goal;
	bool is_evicted;
	bool moves;
};

/**
 * struct ranking - where each run of a survey should go, by its heat
 * @lists: those of each process
 * @all: the runs, coldest first
 * @count: how many
 * @room: the pages that each id can take before anything has moved
 * @first: the first of the moves that are being made, once @all has only moves
 * @end: the end of those
 */
struct ranking {
	struct lists *lists;
	struct ranked *all;
	size_t count;
	int64_t *room;
	struct ranked *first;
	struct ranked *end;
};

/* Higher is hotter. A level of few pages spans a wide range, so the score breaks ties: it never causes a move, but picks who gets room. */
static inline int priority_of(const struct run *run)
{
	return run->grade.level * NR_SCORES + run->grade.score;
}

/* rank.c */
int rank_runs(struct pass *pass, struct ranking *ranking);
int choose_goals(struct pass *pass, struct ranking *ranking, bool promotes);

/* hot.c */
int move_by_heat(struct pass *pass, bool promotes);

#endif
