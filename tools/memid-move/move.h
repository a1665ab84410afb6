/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_TOOL_H
#define MEMID_MOVE_TOOL_H

#include <memoryids.h>

/* The target is @cgroup if that is set, and otherwise @pid. */
struct options {
	const char *policy;
	pid_t pid;
	const char *cgroup;
	struct memid_move_options move;
	bool json;
	bool bytes;
};

/* report.c. @error is NULL after a success. */
void print_text(const struct options *options, const struct memid_move_report *report);
void print_json(const struct options *options, const struct memid_move_report *report, const char *error);

#endif
