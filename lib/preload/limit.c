// SPDX-License-Identifier: MIT
/*
 * Holds all processes of a job to one --limit, with no daemon and no file of its own.
 *
 * The limit is cut into tokens, and each is a byte of /dev/zero at an offset that the job's key
 * gives. A process holds a token by a read lock on that byte, and gets it by a write lock,
 * which succeeds only if nobody holds it. The locks belong to an open file that only a mapping
 * keeps open. So the program has no descriptor to close by mistake, and the locks end with
 * the memory that they stand for: at exit or exec, once no child of fork shares it any more.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../base/ranges.h"
#include "preload.h"

#define MAX_TOKENS	4096

/* After a search in vain, small allocations make none for this many times as long as it took. */
#define PAUSE_FACTOR	20

/* @cursor follows the newest of @held, and going round from it leads to the oldest. */
struct tokens {
	unsigned long held[MAX_TOKENS / WORD_BITS];
	size_t count;
	size_t cursor;
};

/**
 * struct share - this process's part of the limit
 * @lock: guards all changes but removals from @charged. It is taken only inside isolate().
 * @charged: the memory that counts against the limit
 * @tokens: what pays for that
 * @owned: the bytes that those stand for, and any that are owed
 * @holds: how many threads have uncharged memory that they may charge again
 * @anchor: the mapping that keeps the locks of @tokens, or NULL
 * @next_search: the time before which only a large allocation looks for tokens
 */
struct share {
	pthread_mutex_t lock;
	struct ranges charged;
	struct tokens tokens;
	atomic_size_t owned;
	atomic_int holds;
	void *anchor;
	uint64_t next_search;
};

static struct share share = { .lock = PTHREAD_MUTEX_INITIALIZER, .charged = RANGES_INIT };

static size_t token_size(void)
{
	return round_up((settings.limit + MAX_TOKENS - 1) / MAX_TOKENS ?: 1, page_size());
}

static size_t nr_tokens(void)
{
	return settings.limit / token_size();
}

static bool is_held(const struct tokens *tokens, size_t token)
{
	return tokens->held[token / WORD_BITS] >> token % WORD_BITS & 1;
}

static void set_held(struct tokens *tokens, size_t token, bool held)
{
	tokens->held[token / WORD_BITS] ^= (unsigned long)(held != is_held(tokens, token)) << token % WORD_BITS;
}

static struct flock lock_of(short type, size_t first, size_t count)
{
	return (struct flock){ .l_type = type, .l_start = (off_t)settings.job * MAX_TOKENS + (off_t)first,
			       .l_len = (off_t)count };
}

/* Write-locks up to @count tokens from @first on. Returns how many, or minus the number that are to be passed over. */
static ssize_t lock_free_tokens(int fd, size_t first, size_t count)
{
	for (;;) {
		const struct flock wanted = lock_of(F_WRLCK, first, count);
		struct flock other = wanted;

		if (!fcntl(fd, F_OFD_SETLK, &wanted))
			return (ssize_t)count;
		if (errno != EAGAIN || fcntl(fd, F_OFD_GETLK, &other))
			return -(ssize_t)count;
		if (other.l_type == F_UNLCK)
			continue;
		if (other.l_start <= wanted.l_start)
			return other.l_len && other.l_len - (wanted.l_start - other.l_start) < MAX_TOKENS ?
			       (ssize_t)(wanted.l_start - other.l_start - other.l_len) : -MAX_TOKENS;
		count = (size_t)(other.l_start - wanted.l_start);
	}
}

/* The process's own tokens are locked through another file, so they are passed over too. */
static void take_tokens(int fd, struct tokens *tokens, size_t total)
{
	size_t at = tokens->cursor, end = at + nr_tokens();

	while (tokens->count < total && at < end) {
		size_t first = at % nr_tokens(), to_wrap = nr_tokens() - first;
		ssize_t got = lock_free_tokens(fd, first, min_size(total - tokens->count, min_size(to_wrap, end - at)));

		at += min_size((size_t)labs(got), to_wrap);
		for (ssize_t i = 0; i < got; i++) {
			tokens->count += !is_held(tokens, first + (size_t)i);
			set_held(tokens, first + (size_t)i, true);
			tokens->cursor = at % nr_tokens();
		}
	}
}

/* The oldest go first. A child of fork may hold those still, as it may hold the pages that were freed. */
static void drop_tokens(struct tokens *tokens, size_t total)
{
	for (size_t at = tokens->cursor; tokens->count > total; at = (at + 1) % nr_tokens()) {
		if (is_held(tokens, at)) {
			set_held(tokens, at, false);
			tokens->count--;
		}
	}
}

/* Read-locks @tokens through @fd, and lets that file take the place of the earlier one. */
static void adopt_tokens(int fd, const struct tokens *tokens)
{
	void *anchor;

	for (size_t first = 0, end; first < nr_tokens(); first = end + 1) {
		struct flock lock;

		for (end = first; end < nr_tokens() && is_held(tokens, end); end++)
			continue;
		lock = lock_of(F_RDLCK, first, end - first);
		if (lock.l_len && fcntl(fd, F_OFD_SETLK, &lock))
			return;
	}

	anchor = map_far(page_size(), PROT_NONE, MAP_PRIVATE, fd);
	if (anchor == MAP_FAILED)
		return;
	if (share.anchor)
		next.syscall(SYS_munmap, share.anchor, page_size());
	share.anchor = anchor;
	share.tokens = *tokens;
}

/*
 * Makes the tokens worth @bytes, or as nearly as the others let it. A process that has no
 * descriptor left must still be able to allocate, so it owes them until the next time.
 */
static void own(size_t bytes)
{
	size_t total = round_up(min_size(bytes, nr_tokens() * token_size()), token_size()) / token_size();
	uint64_t start = nanoseconds(CLOCK_MONOTONIC);
	struct tokens tokens = share.tokens;
	int fd = total == tokens.count ? -1 : open("/dev/zero", O_RDWR | O_CLOEXEC);

	if (fd < 0) {
		share.owned = total * token_size();
		return;
	}

	/* Processes that start far apart keep their locks few. */
	if (!tokens.count)
		tokens.cursor = start % nr_tokens();
	take_tokens(fd, &tokens, total);
	drop_tokens(&tokens, total);
	if (tokens.count != share.tokens.count)
		adopt_tokens(fd, &tokens);
	close(fd);

	share.owned = share.tokens.count * token_size();
	if (share.tokens.count < total)
		share.next_search = start + (nanoseconds(CLOCK_MONOTONIC) - start) * PAUSE_FACTOR;
}

static size_t spare_bytes(void)
{
	size_t owned = share.owned;

	return owned - min_size(owned, share.charged.bytes);
}

/* @paid is how much of the start of @span has been paid for. With no address, it only gets the tokens. */
struct charge {
	struct span span;
	size_t paid;
};

static void charge_isolated(void *context)
{
	struct charge *charge = context;
	const struct span *span = &charge->span;

	pthread_mutex_lock(&share.lock);
	if (span->addr)
		ranges_remove(&share.charged, span->addr, span->len);
	if (span->len > spare_bytes() && (span->len >= LARGE_ALLOC || nanoseconds(CLOCK_MONOTONIC) >= share.next_search))
		own(share.charged.bytes + span->len);
	charge->paid = span->addr ? ranges_add(&share.charged, span->addr, span->len, share.owned) :
				    min_size(span->len, spare_bytes());
	pthread_mutex_unlock(&share.lock);
}

/* Returns how much of the start of @span may be offered the first id. The caller is inside the library. */
size_t limit_charge(struct span span)
{
	struct charge charge = { span, 0 };

	if (settings.limit != NO_LIMIT)
		isolate(charge_isolated, &charge);
	return charge.paid;
}

/* Returns how much of @len a charge will get, if it comes before limit_settle(). */
size_t limit_reserve(size_t len)
{
	return limit_charge((struct span){ NULL, len });
}

/* Returns whether any of @span was charged. The process keeps the tokens until limit_settle(). */
bool limit_uncharge(struct span span)
{
	return ranges_remove(&share.charged, span.addr, span.len);
}

static void settle_isolated(void *unused)
{
	size_t bytes;

	(void)unused;
	pthread_mutex_lock(&share.lock);
	bytes = share.charged.bytes;
	if (share.holds <= 0)
		own(bytes);
	pthread_mutex_unlock(&share.lock);
}

/* Gives the job back what this process no longer needs. It comes after the pages have gone. Keeps errno. */
void limit_settle(void)
{
	int code = errno;

	if (!spare_bytes() || !is_watching() || share.holds > 0 || spare_bytes() < token_size())
		return;
	self.in_library = true;
	isolate(settle_isolated, NULL);
	self.in_library = false;
	errno = code;
}

/* Keeps other threads from settling, until limit_unhold() does that. */
void limit_hold(void)
{
	if (settings.limit != NO_LIMIT)
		share.holds++;
}

void limit_unhold(void)
{
	if (settings.limit != NO_LIMIT)
		share.holds--;
	limit_settle();
}

/* The inherited anchor stays, and pays for the inherited pages. */
void limit_after_fork(void)
{
	share = (struct share){ .lock = PTHREAD_MUTEX_INITIALIZER, .charged = RANGES_INIT };
}
