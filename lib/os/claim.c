// SPDX-License-Identifier: MIT
/*
 * Keeps racing processes from counting on the same free pages.
 *
 * A claim is a read lock on a file, one byte for each page, at a random offset. Any
 * user can take such a lock, everyone can see it, and it ends with its process. A
 * caller locks first, then adds up the other locks, and only then measures. So a claim
 * that it does not see has either ended, and shows in the measurement, or will see ours.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <time.h>

#include "../base/util.h"
#include "claim.h"

#define SLOT_SHIFT	32
#define NR_SLOTS	((uint64_t)1 << 30)
#define MAX_LOCKS	4096

/* Those who only look are in each other's way too, so their pauses double, up to this often. */
#define FIRST_PAUSE_US	1000
#define DOUBLINGS	7

/* A claim that outlasts this many pauses, while no page is taken, is that of a stopped process. */
#define PATIENCE	24
#define DISTRUST_S	60

/* Until this time other claims are ignored, so that a stale one does not slow every call. */
static _Atomic time_t distrust_until;

static struct timespec now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time;
}

static uint64_t random_below(uint64_t limit)
{
	uint64_t seed = (uint64_t)now().tv_nsec << 22 ^ (uint64_t)gettid();

	return (seed * 0x9e3779b97f4a7c15 >> 32) % limit;
}

/* The lock shrinks or grows in place, so that there is no moment without it. */
static void set_claim(struct claim *claim, size_t pages)
{
	struct flock lock = {
		.l_type = pages > claim->pages ? F_RDLCK : F_UNLCK,
		.l_start = claim->slot + (off_t)min_size(pages, claim->pages),
		.l_len = (off_t)(max_size(pages, claim->pages) - min_size(pages, claim->pages)),
	};

	if (lock.l_len)
		fcntl(claim->fd, F_OFD_SETLK, &lock);
	claim->pages = pages;
}

/* The kernel names any one lock in a range, so narrow the range until that is the lowest. */
static uint64_t claimed_by_others(const struct claim *claim)
{
	const off_t top = (off_t)(NR_SLOTS << SLOT_SHIFT);
	off_t start = 0, end = top, next = 0;
	uint64_t sum = 0;

	for (int looks = 0; looks < MAX_LOCKS; looks++) {
		struct flock lock = { .l_type = F_WRLCK, .l_start = start, .l_len = end - start };

		if (start < end && !fcntl(claim->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK) {
			/* A lock on the whole file is no claim. */
			if (!lock.l_len || lock.l_start < start)
				break;
			end = lock.l_start;
			next = lock.l_start + lock.l_len;
			continue;
		}
		if (end == top)
			break;
		sum += (uint64_t)(next - end);
		start = next;
		end = top;
	}
	return sum;
}

/*
 * Replaces @claim with one for at least @least pages and at most @most. Returns 0, with
 * @claim->pages at 0 if the supply does not have that many, or -1. Where only other
 * claims are in the way, it waits to see what they leave.
 */
int claim_take(struct claim *claim, const struct supply *supply, size_t least, size_t most)
{
	uint64_t lowest = UINT64_MAX, available;
	size_t wanted = max_size(least, min_size(most, claim->pages ? 2 * claim->pages : most));

	if (!claim->is_open) {
		claim->is_open = true;
		claim->fd = open(supply->path, O_RDONLY | O_CLOEXEC);
		claim->slot = (off_t)(random_below(NR_SLOTS) << SLOT_SHIFT);
	}

	for (unsigned int pauses = 0, stalls = 0; ; pauses++, stalls++) {
		set_claim(claim, wanted);
		claim->others = now().tv_sec < distrust_until ? 0 : claimed_by_others(claim);
		if (supply->measure(supply->context, &available))
			return -1;
		if (available >= claim->others + least) {
			set_claim(claim, max_size(least, min_size(wanted, (available - claim->others) / CLAIM_SHARE)));
			return 0;
		}

		set_claim(claim, 0);
		if (available < least || claim->never_waits)
			return 0;
		if (available < lowest) {
			lowest = available;
			stalls = 0;
		}
		if (stalls == PATIENCE)
			distrust_until = now().tv_sec + DISTRUST_S;
		wanted = max_size(least, min_size(wanted, available / CLAIM_SHARE));
		usleep((useconds_t)random_below(FIRST_PAUSE_US << min_size(pauses, DOUBLINGS)));
	}
}

/* Keeps errno. A child of fork may hold the file too, so closing alone would not unlock. */
void claim_close(struct claim *claim)
{
	int saved = errno;

	if (claim->is_open && claim->fd >= 0) {
		set_claim(claim, 0);
		close(claim->fd);
	}
	*claim = (struct claim){};
	errno = saved;
}
