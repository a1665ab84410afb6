// SPDX-License-Identifier: GPL-2.0
/* The granules that lib/move/heatmap.c lays over a target, which here is only a made-up survey. */
#include "../../lib/move/heatmap.h"
#include "../harness.h"

#define MOST_PROBED (1UL << 19)

static struct process process;
static struct survey survey;
static struct heatmap heat;

/* Makes the survey that of @count full blocks of base pages. */
static int follow(size_t count)
{
	uint16_t nr = pages_per_bit(SIZE_HUGE);

	free(survey.runs);
	free(survey.blocks);
	process = (struct process){ .end_run = count };
	survey = (struct survey){ .members = { &process, 1 }, .runs = calloc(count, sizeof(struct run)), .nr_runs = count,
				  .blocks = calloc(count, sizeof(struct block)), .nr_blocks = count };
	for (size_t i = 0; i < count; i++) {
		survey.blocks[i] = (struct block){ .key = i, .addr = (char *)((i + 1) * huge_page_size()), .nr = nr };
		survey.runs[i] = (struct run){ .addr = survey.blocks[i].addr, .nr = nr, .block = i };
	}
	return heatmap_update(&heat, &survey);
}

static size_t blocks_in(size_t pages)
{
	return pages / pages_per_bit(SIZE_HUGE);
}

TEST(a_small_target_is_probed_page_by_page_and_one_512_times_the_size_no_more)
{
	ASSERT_EQ(0, follow(blocks_in(MOST_PROBED)));
	EXPECT_EQ(MOST_PROBED, heat.probed[SIZE_BASE]);
	EXPECT_EQ(0, heat.regions->shift);

	ASSERT_EQ(0, follow(blocks_in(512 * MOST_PROBED)));
	EXPECT_EQ(MOST_PROBED, heat.probed[SIZE_BASE]);
	EXPECT_EQ(survey.nr_blocks, survey.nr_runs);
}

TEST(what_is_known_of_a_page_outlasts_the_growth_of_granules)
{
	struct run part;

	ASSERT_EQ(0, follow(4));
	part = survey.runs[2];
	part.addr += 16 * page_size();
	part.nr = 8;
	heatmap_mark(&heat, &part, true);

	ASSERT_EQ(0, follow(blocks_in(4 * MOST_PROBED)));
	ASSERT_EQ(survey.nr_blocks + 2, survey.nr_runs);
	EXPECT_EQ(part.addr, survey.runs[3].addr);
	EXPECT_EQ(part.nr, survey.runs[3].nr);
	EXPECT_TRUE(survey.runs[3].grade.is_stuck && !survey.runs[2].grade.is_stuck && !survey.runs[4].grade.is_stuck);
}

TEST_HARNESS_MAIN
