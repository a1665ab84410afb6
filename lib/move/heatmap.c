// SPDX-License-Identifier: MIT
/* Lays granules over the blocks of a survey, keeps their histories from one survey to the next, and grades its runs. */
#include "../base/clock.h"
#include "array.h"
#include "heatmap.h"

/* Granules grow until a sample probes no more pages than this, or one in each block. */
#define MAX_PROBED	((size_t)1 << 19)

/* For how many seconds a move counts as recent, and a page that would not move is left alone. */
#define RECENT_SECONDS	256
#define STUCK_SECONDS	64

/* About the most that one CPU reads in a second. */
#define BYTES_PER_CPU	16e9

/* The rate of the level that is not known: above idle, and below any that can be measured. */
#define UNKNOWN_RATE	1e-12

/* A large folio moves as a whole, so it is never cut into granules. */
static struct region region_for(const struct block *block, unsigned int shift)
{
	unsigned int most = (unsigned int)(31 - __builtin_clz(block->nr));

	shift = block->is_huge ? most : (unsigned int)min_size(max_size(shift, block->order), most);
	return (struct region){ .key = block->key, .first = block->first, .nr = (uint16_t)(block->nr >> shift),
				.shift = (uint8_t)shift, .size = block->is_huge ? SIZE_HUGE : SIZE_BASE };
}

static unsigned int choose_shift(const struct survey *survey)
{
	for (unsigned int shift = 0;; shift++) {
		size_t probed = 0;

		for (size_t i = 0; i < survey->nr_blocks; i++)
			probed += region_for(&survey->blocks[i], shift).nr;
		if (probed <= max_size(MAX_PROBED, survey->nr_blocks))
			return shift;
	}
}

static int compare_regions(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

static const struct region *find_region(const struct heatmap *heat, uint64_t key)
{
	struct region wanted = { .key = key };

	return heat->nr_regions ? bsearch(&wanted, heat->regions, heat->nr_regions, sizeof(wanted), compare_regions) : NULL;
}

/* Returns how many granules the regions have. */
static size_t make_regions(struct heatmap *heat, const struct survey *survey)
{
	unsigned int shift = choose_shift(survey);
	size_t granules = 0;

	for (size_t i = 0; i < survey->nr_blocks; i++)
		heat->regions[i] = region_for(&survey->blocks[i], shift);
	qsort(heat->regions, survey->nr_blocks, sizeof(*heat->regions), compare_regions);

	heat->nr_regions = 0;
	for (size_t i = 0; i < survey->nr_blocks; i++) {
		struct region region = heat->regions[i];

		if (heat->nr_regions && heat->regions[heat->nr_regions - 1].key == region.key)
			continue;
		region.granules = (uint32_t)granules;
		region.sampled = (uint8_t)heat->samples;
		granules += region.nr;
		heat->regions[heat->nr_regions++] = region;
	}
	return granules;
}

static void make_views(struct heatmap *heat, const struct survey *survey)
{
	memcpy(heat->processes, survey->members.all, survey->members.count * sizeof(*heat->processes));
	memset(heat->probed, 0, sizeof(heat->probed));
	heat->nr_views = survey->nr_blocks;
	for (size_t i = 0; i < survey->nr_blocks; i++) {
		const struct block *block = &survey->blocks[i];
		const struct region *region = find_region(heat, block->key);

		heat->views[i] = (struct view){ block->addr + region->first * page_size(), block->process,
						(uint32_t)(region - heat->regions) };
		heat->probed[region->size] += region->nr;
	}
}

/* A history means nothing with the windows of the other size. */
static void inherit(struct heatmap *heat, struct region *region, const struct heatmap *old)
{
	const struct region *before = find_region(old, region->key);

	if (!before)
		return;
	region->age = before->size == region->size ? before->age : 0;
	for (size_t i = 0; i < region->nr; i++) {
		size_t page = region->first + (i << region->shift), index = (page - before->first) >> before->shift;
		struct granule *granule = &heat->granules[region->granules + i];

		if (page >= before->first && index < before->nr)
			*granule = old->granules[before->granules + index];
		if (!region->age)
			granule->history = 0;
	}
}

static void free_layout(const struct heatmap *heat)
{
	free(heat->processes);
	free(heat->views);
	free(heat->regions);
	free(heat->granules);
}

/* A failure changes nothing. */
static int follow_survey(struct heatmap *heat, const struct survey *survey)
{
	struct heatmap next = *heat, old;

	next.processes = calloc(survey->members.count + 1, sizeof(*next.processes));
	next.views = calloc(survey->nr_blocks + 1, sizeof(*next.views));
	next.regions = calloc(survey->nr_blocks + 1, sizeof(*next.regions));
	next.granules = next.regions ? calloc(make_regions(&next, survey) + 1, sizeof(*next.granules)) : NULL;
	if (!next.processes || !next.views || !next.granules) {
		free_layout(&next);
		return fail_out_of_memory();
	}

	make_views(&next, survey);
	for (size_t i = 0; i < next.nr_regions; i++)
		inherit(&next, &next.regions[i], heat);
	old = *heat;
	*heat = next;
	free_layout(&old);
	return 0;
}

/*
 * The bit of a huge page does not tell a sweep over all of it from a read of one word. So each access
 * is taken for as much of a sweep as the target's CPUs have had time for, and at least one base page.
 */
static double coverage_of(const struct heatmap *heat, unsigned int size, double accesses)
{
	double least = 1 / (double)pages_per_bit(size), swept = accesses * (double)(pages_per_bit(size) * page_size());
	double possible = BYTES_PER_CPU * (heat->cpus ?: 1);

	return swept <= possible ? 1 : possible / swept > least ? possible / swept : least;
}

static void predict_rates(struct heatmap *heat, unsigned int size, double rates[NR_SCORES])
{
	double hits[NR_SCORES], accesses = 0;
	struct tallies tallies = {};

	for (const struct region *region = heat->regions; region < heat->regions + heat->nr_regions; region++)
		for (size_t i = 0; region->size == size && region->age >= MIN_AGE && i < region->nr; i++)
			tally_history(&tallies, heat->granules[region->granules + i].history, region->age, i);

	predict_hits(&tallies, hits);
	for (size_t score = 0; score < NR_SCORES; score++) {
		rates[score] = score && hits[score] <= hits[score - 1] ? rates[score - 1] : windows_rate(&heat->windows[size], 0, hits[score]);
		accesses += rates[score] * (double)tallies.now[score];
	}
	heat->coverage[size] = coverage_of(heat, size, accesses);
	for (size_t score = 0; score < NR_SCORES; score++)
		rates[score] *= heat->coverage[size];
}

/* The sum falls when a process ends, and then says nothing. */
static void count_cpus(struct heatmap *heat, const struct members *members, uint64_t now)
{
	uint64_t cpu_time = 0;

	if (now - heat->cpu_time_at < SECOND)
		return;
	for (size_t i = 0; i < members->count; i++)
		cpu_time += members->all[i].cpu_time;
	if (heat->cpu_time_at && cpu_time > heat->cpu_time)
		heat->cpus = (double)(cpu_time - heat->cpu_time) / (double)(now - heat->cpu_time_at);
	heat->cpu_time = cpu_time;
	heat->cpu_time_at = now;
}

static int compare_rates(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

/* The lowest of the levels that have @rate. */
uint8_t level_with(const struct heatmap *heat, double rate)
{
	uint8_t level = 0;

	while (heat->rates[level] < rate)
		level++;
	return level;
}

/* Puts the levels of both sizes in one order, by the accesses to a byte. */
static void find_levels(struct heatmap *heat)
{
	double rates[NR_SIZES][NR_SCORES];

	for (unsigned int size = 0; size < NR_SIZES; size++)
		predict_rates(heat, size, rates[size]);
	memcpy(heat->rates, rates, sizeof(rates));
	heat->rates[MAX_LEVELS - 1] = UNKNOWN_RATE;
	qsort(heat->rates, MAX_LEVELS, sizeof(*heat->rates), compare_rates);

	heat->unknown = level_with(heat, UNKNOWN_RATE);
	for (size_t size = 0; size < NR_SIZES; size++)
		for (size_t score = 0; score < NR_SCORES; score++)
			heat->level_of[size][score] = level_with(heat, rates[size][score]);
}

/* The granule of the @page-th page of @run, which has a block. *@pages_left receives the run's pages in it from there on. */
struct granule *granule_at(const struct heatmap *heat, const struct run *run, uint32_t page, uint32_t *pages_left)
{
	const struct view *view = &heat->views[run->block];
	const struct region *region = &heat->regions[view->region];
	size_t offset = ((size_t)(run->addr - view->addr) >> __builtin_ctzl(page_size())) + page;
	size_t index = min_size(offset >> region->shift, region->nr - 1U);

	*pages_left = run->nr - page;
	if (index + 1 < region->nr)
		*pages_left = (uint32_t)min_size(*pages_left, ((index + 1) << region->shift) - offset);
	return &heat->granules[region->granules + index];
}

static bool is_within(const struct heatmap *heat, uint16_t then, unsigned int seconds)
{
	return then && (uint16_t)(heat->time - then) < seconds;
}

static struct grade grade_of(const struct heatmap *heat, const struct region *region, const struct granule *granule)
{
	uint8_t score = region->age < MIN_AGE ? 0 : (uint8_t)score_of(granule->history, region->age);

	return (struct grade){
		.level = region->age < MIN_AGE ? heat->unknown : heat->level_of[region->size][score],
		.score = score,
		.was_moved = is_within(heat, granule->moved_at, RECENT_SECONDS),
		.is_stuck = is_within(heat, granule->stuck_at, STUCK_SECONDS),
	};
}

/* Pages that are equally hot seldom differ by more. One that does must keep its own score, which breaks ties. */
#define SCORE_SPREAD (MAX_SCORE / 3)

/* Grades @run, and cuts it short where the grade changes. */
static void grade_run(struct run *run, void *context)
{
	const struct heatmap *heat = context;
	const struct region *region;
	uint32_t pages, step;

	run->grade = (struct grade){ .level = heat->unknown };
	if (run->block == NO_BLOCK)
		return;

	region = &heat->regions[heat->views[run->block].region];
	run->grade = grade_of(heat, region, granule_at(heat, run, 0, &pages));
	for (; pages < run->nr; pages += step) {
		struct grade next = grade_of(heat, region, granule_at(heat, run, pages, &step));

		if (next.level != run->grade.level || abs(next.score - run->grade.score) > SCORE_SPREAD ||
		    next.was_moved != run->grade.was_moved || next.is_stuck != run->grade.is_stuck)
			break;
	}
	run->nr = pages;
}

/* Follows @survey, which has blocks, and splits its runs so that each has one grade. */
int heatmap_update(struct heatmap *heat, struct survey *survey)
{
	uint64_t now = nanoseconds(CLOCK_MONOTONIC);

	if (follow_survey(heat, survey))
		return -1;
	heat->time = (uint16_t)(now / SECOND % UINT16_MAX + 1);
	count_cpus(heat, &survey->members, now);
	find_levels(heat);
	return survey_split(survey, grade_run, heat);
}

/* Notes that @run has moved, or would not. */
void heatmap_mark(struct heatmap *heat, const struct run *run, bool is_stuck)
{
	for (uint32_t page = 0, step; run->block != NO_BLOCK && page < run->nr; page += step) {
		struct granule *granule = granule_at(heat, run, page, &step);

		*(is_stuck ? &granule->stuck_at : &granule->moved_at) = heat->time;
	}
}

/* Keeps errno. */
void heatmap_clear(struct heatmap *heat)
{
	free_layout(heat);
	*heat = (struct heatmap){};
}
