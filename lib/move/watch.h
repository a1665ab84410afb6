/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_WATCH_H
#define MEMID_MOVE_WATCH_H

#include <poll.h>

#include "pass.h"

/**
 * struct watch - what goes on between the passes over a target
 * @move: what was asked, and the counts
 * @ended: the descriptor that tells when its first process ends, until that has
 * @next_progress: when the caller is next to hear of progress
 * @next_deferral: when NUMA balancing is next to be put off
 */
struct watch {
	struct move *move;
	struct pollfd ended;
	uint64_t next_progress;
	uint64_t next_deferral;
};

void defer_balancing(struct watch *watch);
int watch_until(void *context, uint64_t time);
int watch_sample(struct watch *watch);
int measure_heat(struct move *move, const struct machine *machine);

static inline struct watch watch_of(struct move *move)
{
	return (struct watch){ .move = move, .ended = { .fd = move->handle->pidfd, .events = POLLIN } };
}

#endif
