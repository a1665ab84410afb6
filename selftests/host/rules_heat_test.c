// SPDX-License-Identifier: GPL-2.0
/* The windows and the levels of lib/heat, on pages with known rates of access. */
#include <math.h>

#include "../../lib/heat/levels.h"
#include "../harness.h"

#define MAX_PAGES 16384

static struct windows windows;
static size_t nr_pages;
static double rates[MAX_PAGES];
static uint32_t histories[MAX_PAGES];
static unsigned short seed[3] = { 1, 2, 3 };

/* This many neighbours are always hit together, as under a sweep. */
static size_t together = 1;

/* A window is longer than asked by up to this many nanoseconds, and by another time for each page. */
static double jitter;

/* Returns whether the windows have seen a change. */
static bool take_sample(void)
{
	struct observation seen = { .asked = windows_next(&windows) };
	bool hit = false;

	seen.measured = seen.asked;
	for (size_t i = 0; i < nr_pages; i++) {
		if (i % together == 0)
			hit = erand48(seed) > exp(-rates[i] * ((double)seen.measured + (jitter ? jitter * erand48(seed) : 0)) / 1e9);
		histories[i] = histories[i] << 1 | hit;
		observe(&seen, histories[i]);
	}
	return windows_note(&windows, &seen);
}

static unsigned int take_samples(unsigned int count)
{
	unsigned int changes = 0;

	while (count--)
		changes += take_sample();
	return changes;
}

/* The hottest page has the rate @top, and the others fall off with the power @skew of their rank. */
static void set_rates(size_t count, double top, double skew)
{
	nr_pages = count;
	for (size_t i = 0; i < count; i++)
		rates[i] = top * pow((double)i + 1, -skew);
}

static void predict(double hits[NR_SCORES])
{
	struct tallies tallies = {};

	for (size_t i = 0; i < nr_pages; i++)
		tally_history(&tallies, histories[i], HISTORY, i);
	predict_hits(&tallies, hits);
}

static bool has_one_level(void)
{
	double hits[NR_SCORES];

	predict(hits);
	return hits[0] == hits[MAX_SCORE];
}

/* The share of accesses of the quarter of the pages with the highest levels. Within a level, any are taken. */
static double share_of_chosen_quarter(void)
{
	double hits[NR_SCORES], total = 0, chosen = 0, left = (double)nr_pages / 4;

	predict(hits);
	for (size_t score = NR_SCORES; score--;) {
		double pages = 0, accesses = 0;

		if (score < MAX_SCORE && hits[score] == hits[score + 1])
			continue;
		for (size_t i = 0; i < nr_pages; i++) {
			pages += hits[score_of(histories[i], HISTORY)] == hits[score];
			accesses += hits[score_of(histories[i], HISTORY)] == hits[score] ? rates[i] : 0;
		}
		total += accesses;
		chosen += pages ? accesses * fmin(left, pages) / pages : 0;
		left -= fmin(left, pages);
	}
	return chosen / total;
}

/* The best quarter has 0.86 of the accesses. */
TEST(the_hottest_quarter_is_found_whether_the_program_is_slow_or_fast)
{
	for (int power = 4; power <= 8; power++) {
		windows = (struct windows){};
		set_rates(MAX_PAGES, pow(10, power), 0.99);
		take_samples(HISTORY);
		EXPECT_TRUE(share_of_chosen_quarter() > 0.82)
			TH_LOG("%.3f at 1e%d", share_of_chosen_quarter(), power);
	}
}

TEST(idle_pages_do_not_keep_the_windows_from_shrinking)
{
	set_rates(MAX_PAGES / 16, 1e7, 0.99);
	nr_pages = MAX_PAGES;
	take_samples(2 * CYCLE + 1);
	EXPECT_GT(windows_next(&windows), 10000);
	EXPECT_LT(windows_next(&windows), 100000);
}

TEST(uniform_access_has_one_level_and_its_rate_is_found)
{
	double hits[NR_SCORES];

	for (size_t count = 64; count <= MAX_PAGES; count *= 16) {
		set_rates(count, 5000, 0);
		take_samples(HISTORY);
		for (int again = 0; again < 50; again++) {
			take_sample();
			ASSERT_TRUE(has_one_level());
		}
	}
	predict(hits);
	EXPECT_TRUE(fabs(windows_rate(&windows, 0, hits[0]) / 5000 - 1) < 0.05);
}

TEST(so_has_access_that_reaches_only_a_few_pages_in_a_window)
{
	for (int percent = 1; percent <= 27; percent *= 3) {
		set_rates(MAX_PAGES, percent / 100.0, 0);
		take_samples(HISTORY);
		for (int again = 0; again < 50; again++) {
			take_sample();
			ASSERT_TRUE(has_one_level())
				TH_LOG("at %d%% a second", percent);
		}
	}
}

/* Now and then, one busy page has a lower score than all the others. */
TEST(the_unluckiest_busy_page_still_ranks_above_idle_ones)
{
	double hits[NR_SCORES];
	size_t misses = 0;

	nr_pages = 8192;
	for (size_t i = 0; i < nr_pages; i += 16)
		rates[i] = 1e5;
	take_samples(HISTORY);
	for (int again = 0; again < 2000; again++) {
		take_sample();
		predict(hits);
		for (size_t i = 0; i < nr_pages; i += 16)
			misses += hits[score_of(histories[i], HISTORY)] <= hits[0];
	}
	EXPECT_EQ(0, misses);
}

TEST(neighbours_that_are_hit_together_count_as_one)
{
	together = 512;
	set_rates(MAX_PAGES, 5000, 0);
	take_samples(HISTORY);
	for (int again = 0; again < 200; again++) {
		ASSERT_FALSE(take_sample());
		ASSERT_TRUE(has_one_level());
	}
}

/* 128 huge pages are 256 MiB. */
TEST(a_move_of_the_hot_set_is_noticed_within_a_cycle_and_nothing_else_is)
{
	jitter = 5000;
	for (size_t count = 128; count <= MAX_PAGES; count *= 128) {
		set_rates(count, 1e6, 0.99);
		take_samples(2 * HISTORY);
		EXPECT_EQ(0, take_samples(16 * HISTORY));

		for (size_t i = 0; i < nr_pages; i++)
			rates[i] = 1e6 * pow((double)((i * 37 + 50) % nr_pages + 1), -0.99);
		EXPECT_GT(take_samples(CYCLE), 0);
	}
}

/* The windows of the first cycle were far too long, and have raised the earlier score of every page. */
TEST(a_change_of_windows_does_not_make_busy_pages_look_idle)
{
	double hits[NR_SCORES];

	nr_pages = 4096;
	for (size_t i = 0; i < nr_pages; i++)
		histories[i] = i % 16 ? 0xff010101 | (nrand48(seed) & 0x020202) : 0;
	predict(hits);
	EXPECT_TRUE(hits[0] == 0);
	EXPECT_TRUE(hits[score_of(0xff010101, HISTORY)] >= 1);
}

TEST(a_young_history_scores_like_a_full_one)
{
	EXPECT_EQ(MAX_SCORE, score_of(~0U, MIN_AGE));
	EXPECT_EQ(MAX_SCORE, score_of(~0U, HISTORY));
	EXPECT_EQ(MAX_SCORE / 2, score_of(0xf, MIN_AGE));
	EXPECT_EQ(0, score_of(0xff000000, HISTORY));
}

TEST_HARNESS_MAIN
