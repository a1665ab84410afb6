// SPDX-License-Identifier: MIT
/*
 * An arena's marks. One is stale if a later reset went below it, even when the
 * arena has since grown past it again. It is the resets that are recorded and not
 * the marks, so a checkpoint cannot fail and leaves nothing to free.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "../base/error.h"
#include "marks.h"

/* The words of a struct memid_mark. */
enum { OWNER, TIME, POSITION };

struct reset {
	uint64_t time;
	size_t position;
};

void marks_init(struct marks *marks)
{
	static _Atomic uint64_t last_owner;

	*marks = (struct marks){ .owner = ++last_owner };
}

struct memid_mark marks_issue(const struct marks *marks, size_t position)
{
	return (struct memid_mark){
		{ [OWNER] = marks->owner, [TIME] = marks->clock, [POSITION] = position }
	};
}

/* A reset must work without memory too. All that is lost then is the record of it. */
static void record(struct marks *marks, size_t position)
{
	marks->clock++;
	if (marks->nr_resets == marks->max_resets) {
		size_t max = marks->max_resets ? 2 * marks->max_resets : 16;
		struct reset *resets = reallocarray(marks->resets, max, sizeof(*resets));

		if (!resets)
			return;
		marks->resets = resets;
		marks->max_resets = max;
	}
	marks->resets[marks->nr_resets++] = (struct reset){ marks->clock, position };
}

/* Checks @mark for an arena that stands at @used, and notes a reset to its @position. */
int marks_reset_to(struct marks *marks, const struct memid_mark *mark, size_t used, size_t *position)
{
	uint64_t wanted = mark->opaque[POSITION];
	size_t below = marks->nr_resets;

	if (mark->opaque[OWNER] != marks->owner)
		return fail(EINVAL, "the mark is not from a checkpoint of this arena");

	while (below && marks->resets[below - 1].position >= wanted)
		below--;
	if (wanted > used || (below && marks->resets[below - 1].time > mark->opaque[TIME]))
		return fail(EINVAL, "the mark is stale: the arena has been reset to an earlier one");

	*position = (size_t)wanted;
	marks->nr_resets = below;
	record(marks, *position);
	return 0;
}

void marks_destroy(struct marks *marks)
{
	free(marks->resets);
}
