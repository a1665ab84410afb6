// SPDX-License-Identifier: GPL-2.0
/* The calls that any thread may make at any time, all at once. */
#include <memoryids.h>
#include <pthread.h>

#include "../harness.h"
#include "../kernel.h"

#define LEN (64 * PAGE)

/* Returns NULL, or what went wrong. */
static void *use_everything(void *name)
{
	char *addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct memid_policy policy;
	struct memid_buf *buf;

	fill(addr, LEN);
	for (int round = 0; round < 20; round++) {
		if (memid_policy_parse(&policy, "hbm,ddr") ||
		    memid_bind(addr, LEN, &policy, PMBIND_F_MOVE | PMBIND_F_POPULATE))
			return "cannot bind";
		if (memid_where(addr, LEN, NULL, 0) < 0 && errno != EPERM)
			return "cannot tell where";

		buf = memid_buf_new(&policy, 0);
		if (!buf || memid_buf_append(buf, addr, round % 2 ? LEN : 8) ||
		    !intact(memid_buf_data(buf), memid_buf_size(buf)))
			return "cannot use a buffer";
		memid_buf_free(buf);

		if (!memid_policy_parse(&policy, name) || !strstr(memid_last_error(), name))
			return "the error of another thread";
	}
	return NULL;
}

TEST(threads_share_no_unguarded_state)
{
	static char names[][8] = { "first", "second", "third", "fourth" };
	pthread_t threads[ARRAY_SIZE(names)];
	void *failure;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, use_everything, names[i]));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		pthread_join(threads[i], &failure);
		EXPECT_EQ(NULL, failure) TH_LOG("%s", (char *)failure);
	}
}

TEST_HARNESS_MAIN
