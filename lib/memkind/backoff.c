// SPDX-License-Identifier: MIT
/*
 * Finding a kind full costs thousands of times what an allocation does, and a runtime that falls back
 * asks again for every block. So a thread that is refused over and over is answered from memory for a moment.
 */
#include "../base/clock.h"
#include "backoff.h"

#define MIN_REFUSALS	8
#define PAUSE		(SECOND / 20)

/**
 * struct refusals - a thread's latest refusals in a row
 * @kind: whose they were
 * @size: the last one's
 * @count: how many there were
 * @epoch: when the last one came
 * @until: the time up to which that one stands
 */
struct refusals {
	const struct kind *kind;
	size_t size;
	unsigned int count;
	unsigned int epoch;
	uint64_t until;
};

static _Thread_local struct refusals refusals;

/* It is odd while some thread has been refused since the last free. Only then does a free write to it. */
static atomic_uint epoch;

bool backoff_refuses(const struct kind *kind, size_t size)
{
	return refusals.count >= MIN_REFUSALS && refusals.kind == kind && size >= refusals.size &&
	       refusals.epoch == epoch && nanoseconds(CLOCK_MONOTONIC_COARSE) < refusals.until;
}

void backoff_note(const struct kind *kind, size_t size, bool was_refused)
{
	if (!was_refused) {
		refusals.count = 0;
		return;
	}
	refusals = (struct refusals){
		.kind = kind,
		.size = size,
		.count = refusals.count + 1,
		.epoch = atomic_fetch_or(&epoch, 1) | 1,
		.until = nanoseconds(CLOCK_MONOTONIC_COARSE) + PAUSE,
	};
}

/* A block has been freed. */
void backoff_end(void)
{
	unsigned int now = epoch;

	if (now & 1)
		atomic_compare_exchange_strong(&epoch, &now, now + 1);
}
