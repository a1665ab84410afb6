// SPDX-License-Identifier: GPL-2.0
/* The CSV reader of memid-plan: the stored format, and a mutation fuzz. */
#include <sanitizer/lsan_interface.h>

#include "../../lib/plan/model.h"
#include "../../tools/memid-plan/problem.h"
#include "../../tools/memid-plan/sheet.h"
#include "../harness.h"
#include "plan_oracle.h"

#ifndef FIXTURES
#define FIXTURES "."
#endif

#define MAX_TEXT 4096

struct text {
	char bytes[MAX_TEXT];
	size_t len;
};

/* A file of the first release. Add others beside it, and never change it. */
static struct text stored_plan(void)
{
	FILE *file = fopen(FIXTURES "/plan_format_1.csv", "r");
	struct text text;

	if (!file)
		abort();
	text.len = fread(text.bytes, 1, MAX_TEXT, file);
	fclose(file);
	return text;
}

static int read_bytes(struct sheet *sheet, char *bytes, size_t len, bool stored_layout)
{
	FILE *file = fmemopen(bytes, len, "r");
	int err =
		sheet_read(sheet, file, &(struct sheet_options){ .stored_layout = stored_layout });

	fclose(file);
	return err;
}

static char *printed(const struct sheet *sheet, void (*print)(const struct sheet *, FILE *))
{
	char *bytes;
	size_t len;
	FILE *file = open_memstream(&bytes, &len);

	print(sheet, file);
	fclose(file);
	return bytes;
}

static bool same_buffer(const struct buffer *a, const struct buffer *b)
{
	return a->lower == b->lower && a->upper == b->upper && a->size == b->size &&
	       a->align == b->align && a->accesses == b->accesses && a->pin == b->pin &&
	       a->pinned == b->pinned && a->owner.chunk == b->owner.chunk &&
	       a->owner.first == b->owner.first && a->owner.threads == b->owner.threads &&
	       a->place.offset == b->place.offset && a->place.id == b->place.id;
}

TEST(a_plan_of_the_first_release_opens_whole)
{
	static const struct buffer expected[] = {
		{ 0, 1, 256, 64, 9000, { 16, 0, 4 }, { 0, 2 } },
		{ 1, 2, 256, 64, 8000, { 16, 0, 4 }, { 0, 2 } },
		{ 2, 3, 256, 64, 7000, { 64, 0, 4 }, { 0, 2 } },
		{ 0, 3, 64, 8, 6000, { MEMID_PLAN_MAX_BYTES, 3, 1 }, { 256, 2 }, 2, true },
		{ -1, 3, 1000, 1, 10, {}, { 0, 5 } },
		{ 0, 3, 4096, 1, 0, {}, { 0, ANY } },
	};
	static const struct tier tiers[] = { { 320, 2 }, { 1024, 5 }, { NO_LIMIT, ANY } };
	struct text text = stored_plan();
	struct sheet sheet;
	char *again;

	ASSERT_EQ(0, read_bytes(&sheet, text.bytes, text.len, true));
	ASSERT_EQ(ARRAY_SIZE(expected), sheet.plan->count);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT_TRUE(same_buffer(&expected[i], &sheet.plan->buffers[i]));
	ASSERT_EQ(ARRAY_SIZE(tiers), sheet.plan->nr_tiers);
	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++)
		EXPECT_TRUE(tiers[i].id == sheet.plan->tiers[i].id &&
			    tiers[i].capacity == sheet.plan->tiers[i].capacity);
	ASSERT_EQ(2, sheet.plan->barriers.count);
	EXPECT_TRUE(sheet.plan->barriers.at[0] == 2 && sheet.plan->barriers.at[1] == 3);
	EXPECT_TRUE(sheet.plan->loop);
	EXPECT_EQ(0, memid_plan_verify(sheet.plan, NULL));

	again = printed(&sheet, sheet_write);
	text.bytes[text.len] = '\0';
	EXPECT_STREQ(text.bytes, again);
	free(again);
	sheet_free(&sheet);
}

static void splice(struct text *text, size_t at, size_t cut, const char *bytes, size_t len)
{
	cut = cut < text->len - at ? cut : text->len - at;
	if (text->len - cut + len > MAX_TEXT || text->len - cut + len == 0)
		return;
	memmove(text->bytes + at + len, text->bytes + at + cut, text->len - at - cut);
	memcpy(text->bytes + at, bytes, len);
	text->len += len - cut;
}

static void mutate(struct text *text, uint64_t *seed)
{
	static const char *const tokens[] = {
		",", ";", "\t", "\"", "\"\"", "\n", "\r", "\r\n", " ", "-", "0", "7", ".0",
		"e9", "K", "0x", "=", "<", "&", "\033", "\xff\xfe", "\xef\xbb\xbf", "\xe2\x80",
		"sep=;\n", "any",
		"end", "tier", "loop", "barrier", "block", "Total", "\n```\n", "\n-,-\n",
		"4294967295", "4294967296", "65536",
		"576460752303423487", "9223372036854775807", "-9223372036854775808",
		"18446744073709551615", "18446744073709551616",
	};
	const char *token = tokens[random_below(seed, ARRAY_SIZE(tokens))];
	size_t at = random_below(seed, 16) ? random_below(seed, text->len) : 0;
	size_t from = random_below(seed, text->len), len = random_below(seed, text->len - from);
	struct text copy = *text;
	char byte = random_below(seed, 256);

	switch (random_below(seed, 8)) {
	case 0:
		splice(text, at, 1, &byte, 1);
		break;
	case 1:
		splice(text, at, random_below(seed, 4) ? 1 : len, "", 0);
		break;
	case 2:
		splice(text, at, 0, copy.bytes + from, len);
		break;
	case 3:
		splice(text, at, 0, token, strlen(token));
		break;
	default:
		/* A whole cell, which most often leaves the row readable. */
		while (at && text->bytes[at - 1] != ',')
			at--;
		for (len = 0; at + len < text->len && !strchr(",\n", text->bytes[at + len]);)
			len++;
		splice(text, at, len, token, strlen(token));
	}
}

static bool has_controls(const char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' && *text != '\n')
			return true;
	return false;
}

TEST(mutated_files_are_refused_in_words_or_planned_and_read_back)
{
	struct memid_plan_options options = { 1, .flags = MEMID_SOLVE_FAST };
	const struct text starts[] = {
		stored_plan(), { "Size;ID;End;Start\r\n4;\"a\";2;0\r\n\r\n8;b;5;1\r\n", 40 },
	};
	size_t refused = 0, planned = 0;

	for (uint64_t round = 0, seed = 1; round < 12000; round++) {
		struct text text = starts[!(round % 4)];
		struct sheet sheet, again;
		char *output;

		for (int edits = 1 + random_below(&seed, 3); edits--;)
			mutate(&text, &seed);
		if (read_bytes(&sheet, text.bytes, text.len, round % 3 == 0)) {
			ASSERT_FALSE(has_controls(problem()));
			ASSERT_TRUE(!strncmp(problem(), "line ", 5) ||
				    strstr(problem(), "UTF-16") || strstr(problem(), "empty"));
			refused++;
		} else if (round % 3 == 0) {
			memid_plan_verify(sheet.plan, NULL);
			output = printed(&sheet, sheet_draw);
			ASSERT_FALSE(has_controls(output));
			free(output);
		} else if (!memid_plan_solve(sheet.plan, &options, NULL)) {
			output = printed(&sheet, sheet_write);
			ASSERT_EQ(0, read_bytes(&again, output, strlen(output), true));
			ASSERT_EQ(0, memid_plan_verify(again.plan, NULL));
			ASSERT_EQ(sheet.count, again.count);
			for (size_t i = 0; i < sheet.count; i++)
				ASSERT_TRUE(same_buffer(&sheet.plan->buffers[i],
							&again.plan->buffers[i]));
			planned++;
			sheet_free(&again);
			free(output);
		}
		sheet_free(&sheet);
	}
	EXPECT_GT(refused, 2000);
	EXPECT_GT(planned, 800);
	EXPECT_EQ(0, __lsan_do_recoverable_leak_check());
}

TEST_HARNESS_MAIN
