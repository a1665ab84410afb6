// SPDX-License-Identifier: MIT
/*
 * Turns scores into levels of heat. Under uniform access or a sweep, some pages score high by
 * chance, and moving them gains nothing. So a score counts only as far as it has foretold hits:
 * pages are grouped by the score that they had a cycle ago, and neighbouring groups are merged
 * until each has been hit clearly more often since than the one below.
 */
#include "levels.h"

/* The least difference between two levels in the hits of a cycle, and in standard errors. */
#define MIN_GAP		0.25
#define MIN_ERRORS	4.0

/* The variance of one page's hits in a cycle, if its windows are as they aim to be. */
#define VARIANCE	1.0

/* For an @age of at least MIN_AGE. With @has_neighbour, the page follows the one that was added last. */
void tally_history(struct tallies *tallies, uint32_t history, unsigned int age, bool has_neighbour)
{
	struct tally *tally = &tallies->by_score[score_of(history >> CYCLE, age)];

	tallies->streak = has_neighbour && history == tallies->previous ? tallies->streak + 1 : 1;
	tallies->now[score_of(history, age)]++;
	tally->pages++;
	tally->squares += 2 * tallies->streak - 1;
	tally->hits += count_hits(history & ((1U << CYCLE) - 1));
	tallies->previous = history;
}

static double mean_hits(const struct tally *tally)
{
	return tally->pages ? (double)tally->hits / (double)tally->pages : 0;
}

/* The pages of a streak were hit together, and so are only one observation. */
static double variance_of_mean(const struct tally *tally)
{
	return VARIANCE * (double)tally->squares / (double)tally->pages / (double)tally->pages;
}

/* At least 1 if @upper is clearly hotter than @lower, and the less the weaker the evidence is. */
static double evidence(const struct tally *lower, const struct tally *upper)
{
	double gap = mean_hits(upper) - mean_hits(lower);
	double needed = MIN_ERRORS * MIN_ERRORS * (variance_of_mean(lower) + variance_of_mean(upper));

	return gap * (gap < 0 ? -gap : gap) / (needed > MIN_GAP * MIN_GAP ? needed : MIN_GAP * MIN_GAP);
}

/* The evidence divided by the mean hits of both. A page with one hit is more like those with three than like idle ones. */
static double contrast(const struct tally *lower, const struct tally *upper)
{
	uint64_t hits = lower->hits + upper->hits;

	return hits ? evidence(lower, upper) * (double)(lower->pages + upper->pages) / (double)hits : 0;
}

/* Of the neighbouring levels that lack evidence, merges the two that are most alike. Returns whether there were any. */
static bool merge_weakest(struct tally *levels, unsigned int count)
{
	unsigned int weakest = count;

	for (unsigned int i = 0; i + 1 < count; i++)
		if (evidence(&levels[i], &levels[i + 1]) < 1 &&
		    (weakest == count || contrast(&levels[i], &levels[i + 1]) < contrast(&levels[weakest], &levels[weakest + 1])))
			weakest = i;
	if (weakest == count)
		return false;

	levels[weakest + 1].pages += levels[weakest].pages;
	levels[weakest + 1].squares += levels[weakest].squares;
	levels[weakest + 1].hits += levels[weakest].hits;
	for (unsigned int i = weakest; i + 1 < count; i++)
		levels[i] = levels[i + 1];
	return true;
}

/*
 * Gives the hits to expect in a cycle for each score. They never fall as the score rises. The windows
 * change, and with them all scores, so a score gets the level that has its place in the order.
 */
void predict_hits(const struct tallies *tallies, double hits[NR_SCORES])
{
	struct tally levels[NR_SCORES] = {};
	uint64_t lower_scores = 0, lower_levels = 0;
	unsigned int count = 0, level = 0;

	for (unsigned int score = 0; score < NR_SCORES; score++)
		if (tallies->by_score[score].pages)
			levels[count++] = tallies->by_score[score];
	while (merge_weakest(levels, count))
		count--;

	for (unsigned int score = 0; score < NR_SCORES; score++) {
		while (level + 1 < count && lower_scores + tallies->now[score] / 2 >= lower_levels + levels[level].pages)
			lower_levels += levels[level++].pages;
		hits[score] = mean_hits(&levels[level]);
		lower_scores += tallies->now[score];
	}
}
