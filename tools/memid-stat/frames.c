// SPDX-License-Identifier: MIT
/* Counts a mapping by its pages' frame numbers. That tells all ids apart, but needs root. */
#include <err.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../lib/os/pagemap.h"
#include "frames.h"

#define BATCH_PAGES	4096

/* The CPU time that the holes of one mapping may take, where the kernel cannot skip them. */
#define HOLE_CLOCKS	CLOCKS_PER_SEC

/**
 * struct frames - what it takes to read the frames of one process
 * @places: what to count on
 * @pagemap: of the process
 * @kpageflags: of the machine
 * @page: the bytes of a page
 * @exhaustive: never give up on a mapping
 * @zero_frame: the latest frame that was found to be a zero page
 * @found: the bytes found in the current mapping
 * @entries: a batch from @pagemap
 * @flags: a batch from @kpageflags
 * @bytes: @found by place
 */
struct frames {
	const struct places *places;
	FILE *pagemap;
	int kpageflags;
	uint64_t page;
	bool exhaustive;
	uint64_t zero_frame;
	uint64_t found;
	uint64_t entries[BATCH_PAGES];
	uint64_t flags[BATCH_PAGES];
	uint64_t bytes[];
};

static bool read_words(int fd, uint64_t *words, uint64_t first, size_t nr)
{
	size_t size = nr * sizeof(*words);

	return pread(fd, words, size, (off_t)(first * sizeof(*words))) == (ssize_t)size;
}

/* Without CAP_SYS_ADMIN, as root is in a container, every frame reads as 0. */
static bool can_see_frames(void)
{
	int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entry = 0;

	if (fd < 0)
		return false;
	read_words(fd, &entry, (uintptr_t)&entry / (uintptr_t)getpagesize(), 1);
	close(fd);
	return entry & PM_FRAME;
}

/* Returns NULL if the caller may not see frames, or the process is gone. */
struct frames *frames_open(const struct process *process, const struct places *places,
			   bool exhaustive)
{
	struct frames *frames;

	if (!places->nr_spans || !can_see_frames())
		return NULL;

	frames = calloc(1, sizeof(*frames) + places->count * sizeof(*frames->bytes));
	if (!frames)
		err(EXIT_FAILURE, "cannot read the frames");
	frames->places = places;
	frames->page = (uint64_t)getpagesize();
	frames->exhaustive = exhaustive;
	frames->kpageflags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	if (frames->kpageflags >= 0)
		frames->pagemap = process_file(process, "pagemap");
	if (frames->pagemap)
		return frames;

	frames_close(frames);
	return NULL;
}

void frames_close(struct frames *frames)
{
	if (!frames)
		return;
	if (frames->pagemap)
		fclose(frames->pagemap);
	if (frames->kpageflags >= 0)
		close(frames->kpageflags);
	free(frames);
}

/* Returns 0 for an entry that has none. */
static uint64_t frame_of(uint64_t entry)
{
	uint64_t offset = (entry & PM_FRAME) >> SWAP_TYPE_BITS;

	if (entry & PM_PRESENT)
		return entry & PM_FRAME;
	if ((entry & PM_SWAP) && (entry & SWAP_TYPE) >= FIRST_SPECIAL_TYPE && offset > MAX_MARKER)
		return offset;
	return 0;
}

static void add_frame(struct frames *frames, uint64_t frame)
{
	frames->bytes[place_of_frame(frames->places, frame)] += frames->page;
	frames->found += frames->page;
}

/*
 * Only its flags tell a zero page from another shared one. Adds the entries at the
 * start of @entries whose frames follow each other, and returns how many they are.
 */
static size_t add_shared_run(struct frames *frames, const uint64_t *entries, size_t max)
{
	uint64_t first = frame_of(entries[0]);
	size_t nr = 1;

	while (nr < max && entries[nr] == entries[0] + nr)
		nr++;

	/* A device's frames may lie past the end of that file. */
	memset(frames->flags, 0, nr * sizeof(*frames->flags));
	read_words(frames->kpageflags, frames->flags, first, nr);

	for (size_t i = 0; i < nr; i++) {
		if (frames->flags[i] & (1ULL << KPF_ZERO_PAGE))
			frames->zero_frame = first + i;
		else
			add_frame(frames, first + i);
	}
	return nr;
}

/* Adds the batch at @addr, which ends by @end. Returns its bytes, or 0 if the process is gone. */
static uint64_t add_batch(struct frames *frames, uint64_t addr, uint64_t end)
{
	size_t nr = (end - addr) / frames->page, step;

	if (nr > BATCH_PAGES)
		nr = BATCH_PAGES;
	if (!read_words(fileno(frames->pagemap), frames->entries, addr / frames->page, nr))
		return 0;

	for (size_t i = 0; i < nr; i += step) {
		uint64_t entry = frames->entries[i], frame = frame_of(entry);

		step = 1;
		if (!frame || frame == frames->zero_frame)
			continue;
		if ((entry & PM_PRESENT) && !(entry & PM_EXCLUSIVE))
			step = add_shared_run(frames, frames->entries + i, nr - i);
		else
			add_frame(frames, frame);
	}
	return nr * frames->page;
}

/*
 * Before Linux 6.7 a hole has to be read like the rest, at about a second a TiB.
 * Heaps fill from below and stacks from above, so work from both ends, and stop
 * when all that is resident has been found.
 */
static bool add_from_both_ends(struct frames *frames, uint64_t low, uint64_t high,
			       uint64_t resident)
{
	const uint64_t batch = BATCH_PAGES * frames->page;
	clock_t in_holes = 0;

	for (bool upwards = true; low < high && frames->found < resident; upwards = !upwards) {
		uint64_t addr = upwards || high - low < batch ? low : high - batch;
		uint64_t found = frames->found, len;
		clock_t began = clock();

		len = add_batch(frames, addr, high);
		if (frames->found == found && !frames->exhaustive)
			in_holes += clock() - began;
		if (!len || in_holes > HOLE_CLOCKS)
			return false;

		if (addr == low)
			low += len;
		else
			high = addr;
	}
	return true;
}

static bool add_mapping(struct frames *frames, const struct mapping *mapping)
{
	uint64_t len;

	for (uint64_t addr = mapping->start; addr < mapping->end; addr += len) {
		if (!pagemap_skip_hole(fileno(frames->pagemap), &addr, mapping->end))
			return add_from_both_ends(frames, addr, mapping->end, mapping->resident);
		if (addr == mapping->end)
			break;
		len = add_batch(frames, addr, mapping->end);
		if (!len)
			return false;
	}
	return true;
}

/* Counts what is resident in @mapping anew. If it is too sparse, returns false and leaves it. */
bool frames_count(struct frames *frames, struct mapping *mapping)
{
	size_t size = frames->places->swap * sizeof(*frames->bytes);

	frames->found = 0;
	memset(frames->bytes, 0, size);
	if (!add_mapping(frames, mapping))
		return false;
	memcpy(mapping->bytes, frames->bytes, size);
	return true;
}
