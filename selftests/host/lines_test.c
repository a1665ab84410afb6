// SPDX-License-Identifier: GPL-2.0
/* The library's own readers of text files. */
#include <sys/mman.h>

#include "../../lib/base/lines.h"
#include "../../lib/base/sysfs.h"
#include "../harness.h"

static const char *file_with(size_t long_line, const char *rest)
{
	static char path[64];
	int fd = memfd_create("text", 0);

	dprintf(fd, "%0*d%s", (int)long_line, 7, rest);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

TEST(an_overlong_line_is_cut_and_takes_no_other_along)
{
	static const size_t lengths[] = {
		1, LINES_BUFFER - 3, LINES_BUFFER - 1, LINES_BUFFER, LINES_BUFFER + 1, 3 * LINES_BUFFER,
	};
	struct lines lines;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		ASSERT_EQ(0, lines_open(&lines, file_with(lengths[i], "\nsecond\n\nunended")));
		EXPECT_EQ(lengths[i] < LINES_BUFFER ? lengths[i] : LINES_BUFFER,
			  strlen(lines_next(&lines)));
		EXPECT_STREQ("second", lines_next(&lines));
		EXPECT_STREQ("", lines_next(&lines));
		EXPECT_STREQ("unended", lines_next(&lines));
		EXPECT_EQ(NULL, lines_next(&lines));
		lines_close(&lines);
	}
}

TEST(a_value_of_sysfs_is_never_cut)
{
	char *line = sysfs_line("%s", file_with(20000, "\nsecond\n"));

	EXPECT_EQ(20000, strlen(line));
	EXPECT_EQ(7, sysfs_number("%s", file_with(1, "")));
	EXPECT_EQ(NULL, sysfs_line("/dev/null"));
	free(line);
}

TEST_HARNESS_MAIN
