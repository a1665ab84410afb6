/* SPDX-License-Identifier: MIT */
/*
 * The preload library owns no memory of the program's. It gives each thread a node
 * policy, so that faults place pages, and watches what the program's own allocator hands
 * out: to refuse what a bind list cannot hold, and to populate what faults would misplace.
 */
#ifndef MEMID_PRELOAD_H
#define MEMID_PRELOAD_H

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include "../base/clock.h"
#include "../base/util.h"
#include "lists.h"

#pragma GCC visibility push(hidden)

#define EXPORT		__attribute__((visibility("default")))

#define MIB		((size_t)1 << 20)
#define NO_LIMIT	SIZE_MAX

/* From this size on, each allocation is accounted for. Smaller ones are sampled. */
#define LARGE_ALLOC	MIB

/* From this size on, an allocator may give an allocation's pages back when it is freed. */
#define RETURNABLE_ALLOC ((size_t)64 << 10)

/**
 * struct settings - what memid-run has asked for, and what follows from it
 * @lists: the policy
 * @mode: its mode
 * @min_size: smaller requests are left alone
 * @limit: the most bytes that the job may have on the first id, or NO_LIMIT
 * @job: the key of the job
 * @lazy: whether to populate nothing and refuse nothing
 * @is_rebalanced: whether another process moves the pages by their heat or into stripes, which this must not undo
 * @report: whether to report at exit
 * @sanitized: whether the program has a sanitizer, which rules out switching stacks
 * @starting: set while the one thread that starts the library does so
 * @active: whether the library has started, and may still make system calls
 * @watches: whether allocations need to be intercepted
 */
struct settings {
	struct lists lists;
	unsigned int mode;
	size_t min_size;
	size_t limit;
	size_t job;
	bool lazy;
	bool is_rebalanced;
	bool report;
	bool sanitized;
	atomic_bool starting;
	atomic_bool active;
	atomic_bool watches;
};

extern struct settings settings;

/**
 * struct thread - what the library knows of a thread
 * @budget: the bytes that it may still allocate on the fast path
 * @volume: the bytes of small allocations since it last took a sample
 * @generation: that of the room check on which its node policy is based
 * @watch_pause_ms: the CPU time that its timer for promote.c was set to, or 0 if it has none
 * @seen_pins: the value of pins_by_others on which its node policy is based
 * @in_library: the reentrancy guard. While it is set, interposed calls pass straight through.
 * @has_own_policy: whether the program has given it a node policy
 * @has_sampled: whether it has ever taken a sample
 * @populates: whether its small allocations need populating
 */
struct thread {
	size_t budget;
	size_t volume;
	unsigned int generation;
	unsigned int watch_pause_ms;
	unsigned int seen_pins;
	bool in_library;
	bool has_own_policy;
	bool has_sampled;
	bool populates;
};

/* It is small enough for the static TLS that the loader has left when LD_AUDIT is set. */
extern _Thread_local struct thread self __attribute__((tls_model("initial-exec")));

/* The next definition of each interposed function, usually the C library's. */
struct next {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *ptr, size_t size);
	void *(*memalign)(size_t align, size_t size);
	void *(*aligned_alloc)(size_t align, size_t size);
	int (*posix_memalign)(void **result, size_t align, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size);
	void (*free)(void *ptr);
	size_t (*malloc_usable_size)(void *ptr);
	void *(*mmap)(void *hint, size_t len, int prot, int flags, int fd, off_t offset);
	void *(*mremap)(void *old, size_t len, size_t new_len, int flags, ...);
	int (*munmap)(void *addr, size_t len);
	ssize_t (*read)(int fd, void *buffer, size_t size);
	ssize_t (*pread)(int fd, void *buffer, size_t size, off_t offset);
	size_t (*fread)(void *buffer, size_t size, size_t count, FILE *stream);
	int (*pthread_create)(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg);
	int (*pthread_setaffinity_np)(pthread_t thread, size_t size, const cpu_set_t *cpus);
	int (*pthread_barrier_wait)(pthread_barrier_t *barrier);
	int (*pthread_mutex_unlock)(pthread_mutex_t *mutex);
	int (*sem_wait)(sem_t *semaphore);
	int (*sched_setaffinity)(pid_t tid, size_t size, const cpu_set_t *cpus);
	int (*prctl)(int option, ...);
	long (*syscall)(long number, ...);
	void (*_exit)(int status);
};

/* next.c */
extern struct next next;
extern atomic_bool next_is_known;
bool find_next(void);
bool uses_glibc_malloc(void);

/* Only for functions that dlsym() does not call, as find_next() cannot be reentered. */
#define NEXT(name) ((void)(likely(next_is_known) || find_next()), next.name)

/* start.c */
void start_early(void);
void start_now(void);
void deactivate(void);

/* Whether a call comes from the program, and the library is at work. */
static inline bool is_active(void)
{
	return settings.active && !self.in_library;
}

static inline bool is_watching(void)
{
	return settings.watches && !self.in_library;
}

/* The pages that hold @size bytes at @ptr. */
struct span {
	char *addr;
	size_t len;
};

static inline struct span span_of(const void *ptr, size_t size)
{
	size_t head = (uintptr_t)ptr % page_size();

	return (struct span){ (char *)ptr - head, round_up(head + (size ?: 1), page_size()) };
}

/* isolate.c */
void *map_far(size_t len, int prot, int flags, int fd);
void fill_asynchronous_signals(sigset_t *set);
void isolate(void (*work)(void *context), void *context);
void isolate_after_fork(void);

/* affinity.c */
extern atomic_uint pins_by_others;
void use_cpus(const struct cpus *cpus);
void update_thread_policy(void);
void follow_affinity(pid_t tid);
void use_policy_of_new_thread(const pthread_attr_t *attributes);
bool has_own_policy(void);
void catch_up_with_pins(void);

/* Updates the thread's node policy if another thread has pinned it since it last looked. */
static inline void follow_pins(void)
{
	if (!likely(self.seen_pins == pins_by_others))
		catch_up_with_pins();
}

/* timer.c */
enum timer_job { TIMER_POLICY, TIMER_PROMOTE, NR_TIMER_JOBS };

bool timer_is_blocked(void);
void set_timer(enum timer_job job, pid_t tid, uint64_t delay);
void timers_after_fork(void);

/* promote.c */
void watch_allocation(const struct list *list, struct span span);
void watch_file(struct span span);
void unwatch_allocation(struct span span);
void unwatch_all(void);
void count_threads_with_own_policy(int change);
void promote_spilled(void);
void promote_after_fork(void);

/* threads.c */
int threads_init(void);
void note_thread_policy(void);

/* mmap.c */
void mmap_after_fork(void);

/* marker.c */
void mark_ids(const struct list *list);

/* place.c */
bool place_allocation(void *ptr, size_t size, bool is_mapping);
bool may_grow_by(size_t size);
bool release_allocation(struct span span, bool was_placed);
void keep_if_resident(struct span span);
void leave_policy_to_program(struct span span);
void place_before_fork(void);
void place_after_fork(void);

/* limit.c */
size_t limit_charge(struct span span);
size_t limit_reserve(size_t len);
bool limit_uncharge(struct span span);
void limit_settle(void);
void limit_hold(void);
void limit_unhold(void);
void limit_after_fork(void);

/* populate.c */
size_t populate(const struct memid_policy *policy, struct span span);
bool can_prefault(size_t len);

/* room.c */
enum admission { BY_FAULTS, BY_POPULATING, REFUSED };

int room_init(void);
enum admission room_admit(struct span span);
void room_release(struct span span);
bool room_may_hold(size_t len);
unsigned int room_sample(size_t volume);
bool room_is_at_risk(struct span span);
bool room_was_exhausted(void);
bool room_is_exhausted(void);
bool room_is_short(void);
void room_after_fork(void);

/* placed.c */
bool is_placed(struct span span);
void set_placed(struct span span, bool seen);

/* survey.c */

/**
 * struct usage - bytes of the process
 * @on: on each of the machine's ids, by its index
 * @unknown: on memory whose id cannot be told
 * @spilled: under the policy, but not on a first id; in an interleave, not on any
 * @off_list: under the policy, but on no listed id
 * @incomplete: whether the kernel would not say where some lay
 */
struct usage {
	size_t *on;
	size_t unknown;
	size_t spilled;
	size_t off_list;
	bool incomplete;
};

enum rank { RANK_FIRST, RANK_LISTED, RANK_OTHER };

enum rank rank_in_list(const struct list *list, unsigned int id);
enum rank rank_of_id(size_t index);
void survey(struct usage *peak);

/* report.c */
int report_init(void);
bool will_report(void);
void report_before_release(void);
void report_at_exit(void);
void report_after_fork(void);

/* message.c */
void print_message(int fd, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *program_name(void);

#pragma GCC visibility pop

#endif
