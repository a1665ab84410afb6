/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MARKS_H
#define MEMID_MARKS_H

#include <memoryids.h>

/**
 * struct marks - what an arena needs to tell its live marks from all others
 * @owner: a number that no other arena of the process has had
 * @clock: the number of resets so far
 * @resets: those that were followed by none to the same or a lower position, by rising position
 * @nr_resets: how many
 * @max_resets: the length of the array
 */
struct marks {
	uint64_t owner;
	uint64_t clock;
	struct reset *resets;
	size_t nr_resets;
	size_t max_resets;
};

void marks_init(struct marks *marks);
struct memid_mark marks_issue(const struct marks *marks, size_t position);
int marks_reset_to(struct marks *marks, const struct memid_mark *mark, size_t used, size_t *position);
void marks_destroy(struct marks *marks);

#endif
