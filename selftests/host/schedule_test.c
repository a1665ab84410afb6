// SPDX-License-Identifier: GPL-2.0
/* When the rebalancer makes a pass. */
#include "../../lib/move/schedule.h"
#include "../harness.h"

#define PAGES		25600UL
#define NS_PER_MS	1000000UL

static struct schedule state;
static bool has_skipped;
static uint64_t resident = PAGES;

/* Returns the pause that follows, in milliseconds. */
static unsigned long timed_pass(uint64_t moved, uint64_t score, uint64_t cpu_ms)
{
	const struct outcome outcome = {
		.nr_pages = resident,
		.moved = moved,
		.score = score,
		.cpu_time = cpu_ms * NS_PER_MS,
		.has_skipped = has_skipped,
	};

	schedule_note_pass(&state, 0, &outcome);
	return state.next_pass / NS_PER_MS;
}

static unsigned long pass(uint64_t moved, uint64_t score)
{
	return timed_pass(moved, score, 0);
}

TEST(passes_that_improve_the_order_are_not_delayed)
{
	for (uint64_t score = 1; score < 10; score++)
		EXPECT_EQ(0, pass(PAGES, score));
}

TEST(passes_that_move_pages_and_gain_nothing_back_off_from_2_to_64_seconds)
{
	static const unsigned long pauses[] = { 0, 2000, 4000, 8000, 16000, 32000, 64000, 64000 };

	for (size_t i = 0; i < ARRAY_SIZE(pauses); i++)
		EXPECT_EQ(pauses[i], pass(PAGES, 100));
}

TEST(only_a_new_best_score_ends_the_backoff)
{
	pass(PAGES, 100);
	EXPECT_EQ(2000, pass(PAGES, 50));
	EXPECT_EQ(4000, pass(PAGES, 99));
	EXPECT_EQ(0, pass(PAGES, 101));
	EXPECT_EQ(2000, pass(PAGES, 101));
}

TEST(each_idle_pass_halves_the_backoff_without_waiting_for_it)
{
	for (int i = 0; i < 10; i++)
		pass(PAGES, 100);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, pass(0, 100));
	EXPECT_EQ(16000, pass(PAGES, 100));
}

TEST(an_idle_pass_forgets_the_best_score)
{
	pass(PAGES, 100);
	pass(0, 10);
	EXPECT_EQ(0, pass(PAGES, 11));
}

TEST(so_does_one_that_finds_less_memory_than_the_last)
{
	pass(PAGES, 100);
	resident--;
	EXPECT_EQ(2000, pass(PAGES, 99));
	resident /= 2;
	EXPECT_EQ(0, pass(PAGES, 50));
	EXPECT_EQ(2000, pass(PAGES, 50));
}

TEST(the_pause_is_at_least_20_times_the_cost_of_a_scan)
{
	EXPECT_EQ(6000, timed_pass(0, 100, 300));
	EXPECT_EQ(6000, pass(PAGES, 101));
	EXPECT_EQ(6000, pass(PAGES, 101));
	EXPECT_EQ(6000, pass(PAGES, 101));
	EXPECT_EQ(8000, pass(PAGES, 101));
	EXPECT_EQ(20, timed_pass(0, 101, 1));
}

TEST(time_spent_on_migration_is_not_the_cost_of_a_scan)
{
	EXPECT_EQ(0, timed_pass(PAGES / 256 + 1, 1, 300));
	EXPECT_EQ(6000, timed_pass(PAGES / 256, 2, 300));
}

static bool is_due(uint64_t seconds, uint64_t activity, uint64_t room)
{
	return schedule_is_due(&state, seconds * SECOND, activity, room * 4096);
}

TEST(after_the_first_a_pass_is_due_only_on_a_sign)
{
	EXPECT_TRUE(is_due(0, 0, 0));
	pass(0, 100);
	EXPECT_FALSE(is_due(63, 0, 0));
	EXPECT_TRUE(is_due(1, 1, 0));
}

TEST(skipped_pages_are_retried_after_8_seconds_and_delay_nothing_else)
{
	has_skipped = true;
	pass(0, 100);
	EXPECT_FALSE(is_due(7, 0, 0));
	EXPECT_TRUE(is_due(8, 0, 0));
	EXPECT_TRUE(is_due(1, 1, 0));
}

TEST(a_pass_that_fails_is_repeated_after_a_pause_that_doubles)
{
	pass(0, 100);
	schedule_note_failure(&state, 0);
	schedule_note_failure(&state, 0);
	EXPECT_FALSE(is_due(3, 1, 0));
	EXPECT_TRUE(is_due(4, 0, 0));
}

TEST(no_sign_cuts_a_pause_short)
{
	timed_pass(0, 100, 100);
	EXPECT_FALSE(is_due(1, 1, 2000));
	EXPECT_TRUE(is_due(2, 1, 0));
}

TEST(room_is_a_sign_once_it_is_a_step_above_its_least)
{
	pass(0, 100);
	EXPECT_TRUE(is_due(1, 0, 2000));
	pass(0, 100);
	EXPECT_FALSE(is_due(1, 0, 2511));
	EXPECT_FALSE(is_due(1, 0, 1000));
	EXPECT_TRUE(is_due(1, 0, 1512));
	pass(PAGES, 101);
	EXPECT_TRUE(is_due(1, 0, 512));
}

TEST(changes_without_a_sign_are_looked_for_after_64_seconds_or_400_scans)
{
	pass(0, 100);
	EXPECT_FALSE(is_due(63, 0, 0));
	EXPECT_TRUE(is_due(64, 0, 0));
	timed_pass(0, 100, 1000);
	EXPECT_FALSE(is_due(399, 0, 0));
	EXPECT_TRUE(is_due(400, 0, 0));
}

/* Returns the pause that follows, in milliseconds. Half of what it moves is promoted. */
static unsigned long hot_pass(uint64_t moved, uint64_t bounced, uint64_t cpu_ms)
{
	const struct outcome outcome = { .nr_pages = PAGES, .moved = moved, .cpu_time = cpu_ms * NS_PER_MS,
					 .promoted = moved / 2, .bounced = bounced };

	schedule_note_hot_pass(&state, 0, &outcome);
	return state.next_pass / NS_PER_MS;
}

TEST(moves_by_heat_average_at_most_256_mib_a_second)
{
	EXPECT_EQ(500, hot_pass(PAGES, 0, 0));
	EXPECT_EQ(40, (hot_pass((10UL << 30) / getpagesize(), 0, 0) + 500) / 1000);
}

TEST(pages_that_come_straight_back_double_the_pause_and_quiet_passes_do_not_undo_that)
{
	for (unsigned long pause = 2000; pause <= 64000; pause *= 2) {
		EXPECT_EQ(pause, hot_pass(PAGES, PAGES / 2, 0));
		EXPECT_EQ(500, hot_pass(0, 0, 0));
	}
	EXPECT_EQ(64000, hot_pass(PAGES, PAGES / 2, 0));
	EXPECT_EQ(500, hot_pass(PAGES, PAGES / 8, 0));
	EXPECT_EQ(500, hot_pass(PAGES, PAGES / 8, 0));
	EXPECT_EQ(32000, hot_pass(PAGES, PAGES / 2, 0));
}

TEST(passes_by_heat_that_find_nothing_take_half_a_percent_of_a_cpu)
{
	hot_pass(0, 0, 100);
	EXPECT_FALSE(schedule_is_due(&state, 19 * SECOND, 0, 0));
	EXPECT_TRUE(schedule_is_due(&state, 20 * SECOND, 0, 0));
}

TEST_HARNESS_MAIN
