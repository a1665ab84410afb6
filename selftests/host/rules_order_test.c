// SPDX-License-Identifier: GPL-2.0
/* The order rule of kmod/place/order.c. A letter names an id, and "*" any other memory. */
#include "../../kmod/place/order.h"
#include "../harness.h"

#define STRIPE		(2UL << 20)
#define FORBIDDEN_NODE	1

/* a, b and c are RAM, d and e are devices, f is outside the cpuset, and g is offline. */
static struct memid ids[PMBIND_MAX_IDS] = {
	{ .nr_pages = 1 },
	{ .nr_pages = 1 },
	{ .nr_pages = 1 },
	{ .nr_pages = 1, .origin = MEMID_ORIGIN_DEVICE },
	{ .nr_pages = 1, .origin = MEMID_ORIGIN_DEVICE },
	{ .nr_pages = 1, .nid = FORBIDDEN_NODE },
	{ .nr_pages = 0 },
};

static union {
	struct memid_policy policy;
	char bytes[sizeof(struct memid_policy) + PMBIND_MAX_IDS * sizeof(struct memid *)];
} storage;

static struct memid_policy *const policy = &storage.policy;
static struct memid_order order;

bool memid_target_allows(const struct memid_target *target, const struct memid *id)
{
	return id->nid != FORBIDDEN_NODE;
}

static struct memid *id_named(char letter)
{
	return &ids[letter - 'a'];
}

static void resume(unsigned int mode, const char *list, unsigned int nr_full)
{
	policy->mode = mode;
	policy->nr_ids = strlen(list);
	for (unsigned int i = 0; list[i]; i++)
		policy->ids[i] = id_named(list[i]);
	order = (struct memid_order){};
	memid_order_init(&order, NULL, policy, nr_full);
}

static void start(unsigned int mode, const char *list)
{
	resume(mode, list, 0);
}

static char letter_at(unsigned int rank)
{
	const struct memid *id = memid_order_id(&order, rank);

	return (char)(id ? 'a' + (id - ids) : '*');
}

/* The ids that a batch would try, if each ran out of room in turn. */
static const char *tried(void)
{
	static char letters[PMBIND_MAX_IDS + 2];
	struct memid_order copy = order;
	unsigned int rank, nr = 0;

	while ((rank = memid_order_first_open(&copy)) <= copy.fallback && nr <= PMBIND_MAX_IDS) {
		letters[nr++] = letter_at(rank);
		memid_order_close(&copy, rank);
	}
	letters[nr] = '\0';
	return letters;
}

static const char *tried_at(unsigned long addr)
{
	memid_order_for_batch(&order, addr, false);
	return tried();
}

/* The id that each of the first eight stripes goes to. */
static const char *stripes(void)
{
	static char letters[9];

	for (unsigned int i = 0; i < 8; i++)
		letters[i] = *tried_at(i * STRIPE);
	return letters;
}

TEST(ids_are_tried_in_the_order_of_the_list_at_every_address)
{
	start(PMBIND_PREFERRED, "cab");
	EXPECT_STREQ("cab*", tried());
	EXPECT_STREQ("cab*", tried_at(STRIPE));
	start(PMBIND_BIND, "cab");
	EXPECT_STREQ("cccccccc", stripes());
}

TEST(memory_off_the_list_ranks_last)
{
	start(PMBIND_BIND, "ca");
	EXPECT_EQ(0, memid_order_rank(&order, id_named('c')));
	EXPECT_EQ(1, memid_order_rank(&order, id_named('a')));
	EXPECT_EQ(2, memid_order_rank(&order, id_named('b')));
	EXPECT_EQ(2, memid_order_rank(&order, NULL));
	EXPECT_EQ(2, order.fallback);
}

TEST(a_repeated_id_ranks_and_counts_at_its_first_entry)
{
	start(PMBIND_PREFERRED, "aabac");
	EXPECT_STREQ("abc*", tried());
	EXPECT_EQ(3, order.fallback);
	EXPECT_EQ(2, order.entries[memid_order_rank(&order, id_named('b'))]);
	EXPECT_EQ(4, order.entries[memid_order_rank(&order, id_named('c'))]);
}

TEST(a_repeat_does_not_hold_up_the_count_of_full_entries)
{
	start(PMBIND_BIND, "aab");
	memid_order_close(&order, 0);
	EXPECT_EQ(2, find_first_zero_bit(order.full, policy->nr_ids));
}

TEST(an_interleave_starts_each_stripe_at_the_next_entry)
{
	start(PMBIND_INTERLEAVE, "abc");
	EXPECT_STREQ("abc*", tried_at(STRIPE - 1));
	EXPECT_STREQ("bca*", tried_at(STRIPE));
	EXPECT_STREQ("cab*", tried_at(2 * STRIPE));
	EXPECT_EQ(1, memid_order_rank(&order, id_named('a')));
	EXPECT_STREQ("abc*", tried_at(3 * STRIPE));
	EXPECT_STREQ("cab*", tried_at((3UL << 25) * STRIPE - 1));
}

TEST(repeats_are_the_weights_of_an_interleave)
{
	start(PMBIND_INTERLEAVE, "aaab");
	EXPECT_STREQ("aaabaaab", stripes());
	EXPECT_STREQ("ab*", tried_at(2 * STRIPE));
}

TEST(a_full_id_stays_full_and_its_stripes_go_to_the_next)
{
	start(PMBIND_INTERLEAVE, "abcb");
	memid_order_for_batch(&order, STRIPE, false);
	memid_order_close(&order, 0);
	EXPECT_STREQ("accaacca", stripes());
}

TEST(a_resumed_call_skips_the_entries_that_were_full)
{
	resume(PMBIND_PREFERRED, "abac", 2);
	EXPECT_STREQ("c*", tried());
	resume(PMBIND_PREFERRED, "ab", 2);
	EXPECT_STREQ("*", tried());
}

TEST(an_id_that_is_offline_or_outside_the_cpuset_keeps_its_rank_but_is_not_tried)
{
	start(PMBIND_PREFERRED, "fagb");
	EXPECT_STREQ("ab*", tried());
	EXPECT_EQ(0, memid_order_rank(&order, id_named('f')));
	EXPECT_EQ(2, memid_order_rank(&order, id_named('g')));
}

TEST(without_a_list_nothing_is_tried)
{
	start(PMBIND_DEFAULT, "");
	EXPECT_STREQ("", tried());
	EXPECT_EQ(1, memid_order_first_open(&order));
}

TEST(an_mlocked_batch_skips_devices_and_the_next_does_not)
{
	start(PMBIND_PREFERRED, "daeb");
	memid_order_for_batch(&order, 0, PMBIND_LEFT_LOCKED);
	EXPECT_STREQ("ab*", tried());
	EXPECT_FALSE(memid_order_reaches_device(&order, order.fallback + 1));
	EXPECT_STREQ("daeb*", tried_at(STRIPE));
}

TEST(a_page_reaches_a_device_only_if_one_with_room_ranks_better)
{
	start(PMBIND_PREFERRED, "adb");
	EXPECT_FALSE(memid_order_reaches_device(&order, 1));
	EXPECT_TRUE(memid_order_reaches_device(&order, 2));
	memid_order_close(&order, 1);
	EXPECT_FALSE(memid_order_reaches_device(&order, order.fallback + 1));
}

TEST(workers_keep_only_the_first_choices)
{
	start(PMBIND_PREFERRED, "gabc");
	memid_order_keep_first(&order);
	EXPECT_STREQ("a", tried());
	start(PMBIND_INTERLEAVE, "abac");
	EXPECT_FALSE(memid_order_is_first_choice(&order, 2));
	memid_order_keep_first(&order);
	EXPECT_STREQ("abc", tried());
}

TEST(a_refusal_names_room_or_else_the_quota)
{
	start(PMBIND_BIND, "d");
	EXPECT_EQ(PMBIND_LEFT_NO_ROOM, memid_order_refusal(&order));
	order.over_quota = true;
	EXPECT_EQ(PMBIND_LEFT_QUOTA, memid_order_refusal(&order));
}

TEST(a_refusal_names_mlock_only_if_every_id_is_a_device)
{
	start(PMBIND_BIND, "de");
	memid_order_for_batch(&order, 0, PMBIND_LEFT_LOCKED);
	EXPECT_EQ(PMBIND_LEFT_LOCKED, memid_order_refusal(&order));
	memid_order_for_batch(&order, 0, PMBIND_LEFT_TAGGED);
	EXPECT_EQ(PMBIND_LEFT_TAGGED, memid_order_refusal(&order));
	start(PMBIND_BIND, "da");
	memid_order_for_batch(&order, 0, PMBIND_LEFT_LOCKED);
	EXPECT_EQ(PMBIND_LEFT_NO_ROOM, memid_order_refusal(&order));
}

TEST(the_longest_list_has_a_rank_for_each_id_and_the_fallback)
{
	policy->mode = PMBIND_INTERLEAVE;
	policy->nr_ids = PMBIND_MAX_IDS;
	for (unsigned int i = 0; i < PMBIND_MAX_IDS; i++) {
		ids[i] = (struct memid){ .nr_pages = 1 };
		policy->ids[i] = &ids[i];
	}
	memid_order_init(&order, NULL, policy, 0);
	memid_order_for_batch(&order, 100 * STRIPE, false);

	for (unsigned int rank = 0; rank < PMBIND_MAX_IDS; rank++) {
		ASSERT_EQ(rank, memid_order_first_open(&order));
		ASSERT_EQ(&ids[(100 + rank) % PMBIND_MAX_IDS], memid_order_id(&order, rank));
		memid_order_close(&order, rank);
	}
	EXPECT_STREQ("*", tried());
}

TEST_HARNESS_MAIN
