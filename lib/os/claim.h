/* SPDX-License-Identifier: MIT */
#ifndef MEMID_CLAIM_H
#define MEMID_CLAIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Programs that claim nothing use the memory too, so take only this share at a time. */
#define CLAIM_SHARE 16

/**
 * struct claim - pages that a caller is about to take, as others see it. All zeroes is none.
 * @never_waits: set to go without where other claims are in the way
 * @is_open: whether @fd has been opened, or has failed to open
 * @fd: the file on which all who take from the same memory meet
 * @slot: where our lock on it starts
 * @pages: how many are claimed
 * @others: how many others had claimed, just before the latest measurement
 */
struct claim {
	bool never_waits;
	bool is_open;
	int fd;
	off_t slot;
	size_t pages;
	uint64_t others;
};

/**
 * struct supply - memory that can be claimed
 * @path: a file that every user of it can open
 * @measure: stores how many pages there are now, whoever has claimed them. Returns 0 or -1.
 * @context: for @measure
 */
struct supply {
	const char *path;
	int (*measure)(void *context, uint64_t *pages);
	void *context;
};

int claim_take(struct claim *claim, const struct supply *supply, size_t least, size_t most);
void claim_close(struct claim *claim);

#endif
