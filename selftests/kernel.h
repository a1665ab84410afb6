/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tests ask of the kernel, and do to it, without the code under test.
 * A helper that cannot do its job ends the test as a failure. They are in kernel/.
 */
#ifndef SELFTEST_KERNEL_H
#define SELFTEST_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

#define MIB		((size_t)1 << 20)
#define PAGE		((size_t)getpagesize())
#define HUGE_PAGE	(PAGE * PAGE / 8)
#define STRIPE		(2 * MIB)
#define PAGES(bytes)	((bytes) / PAGE)

/* Base pages of over 4 KiB, whose huge pages are larger than a stripe. */
#define HAS_LARGE_PAGES	(PAGE > 4096)

/* The nodes of machines/four-tiers. Node 0 holds DDR and PMEM. */
enum { SHARED_NODE, HBM_NODE, BIG_NODE, SMALL_NODE };

#define PATH_SIZE	256
#define MASK_BITS	64

#define NOBODY	65534
#define THP	"/sys/kernel/mm/transparent_hugepage"
#define PCP_FRACTION "/proc/sys/vm/percpu_pagelist_high_fraction"
#define CGROUP	"/sys/fs/cgroup/memoryids-test"

__attribute__((format(printf, 1, 2))) _Noreturn void die(const char *format, ...);

/* Files. read_text() returns a buffer that its next call reuses. */
__attribute__((format(printf, 1, 2))) const char *read_text(const char *format, ...);
__attribute__((format(printf, 1, 2))) bool exists(const char *format, ...);
__attribute__((format(printf, 2, 3))) int try_write(const char *text, const char *format, ...);
int open_or_die(const char *path, int flags);
void write_text(const char *text, const char *path);
uint64_t field(const char *text, const char *name);
uint64_t vmstat(const char *name);

/* The machine */
bool is_four_tiers(void);
bool linux_is_at_least(unsigned long major, unsigned long minor);
int whole_node(void);
void set_module(bool loaded);
__attribute__((format(printf, 1, 2))) int shell(const char *format, ...);
void set_swap(bool on);
void enter_cgroup(const char *file, const char *value);
void become_nobody(void);
void deny(unsigned int number);

struct seccomp_data;

int intercept(unsigned int number);
void let_through(int listener, void (*before)(const struct seccomp_data *call, void *context), void *context);
bool is_move_of_pages(const struct seccomp_data *call);
bool set_node_online(int node, bool online);

/* The kernel's daemons. A program starts with them off; vm/reset sees to that. */
void set_numa_balancing(bool on);
void set_background_compaction(bool on);
void set_khugepaged(unsigned int pause_ms);
uint64_t khugepaged_scans(void);
void wait_for_khugepaged(void);

#define KHUGEPAGED_OFF 0

/*
 * A node's zones summed up, in bytes. @spare is free above the high watermark,
 * which fragmentation has raised by @boost for the moment. @with_cpus is free
 * too, but on per-CPU lists, which @spare leaves out. @parked is the part of
 * that beyond each list's share of the low watermark. @min_to_high is the
 * distance between those two watermarks.
 */
struct levels {
	int64_t present;
	int64_t spare;
	int64_t boost;
	int64_t with_cpus;
	int64_t parked;
	int64_t min_to_high;
};

struct levels node_levels(int node);
int64_t above_high_watermark(int node);
void drain_cpu_lists(int node);
int fill_with_cache(int node);
void add_cache(int fd, int node, int64_t len);
int fill_with_moved_cache(int node);

/* Memory. Mappings are aligned to huge pages, and have holes on both sides. */
char *map(size_t len, int advice);
char *map_on(int node, size_t len, int advice);
void set_node(char *addr, size_t len, int node);
void fill(char *addr, size_t len);
bool intact(const char *addr, size_t len);
bool all_zero(const char *addr, size_t len);

/* The frames [@start, @end). */
struct frames {
	uint64_t start;
	uint64_t end;
};

struct frames frames_named(const char *name);
size_t bytes_free(struct frames frames);
size_t bytes_free_among_user_pages(struct frames frames);

int node_of(const void *addr);
size_t bytes_on(const void *addr, size_t len, int node);
size_t bytes_present(const void *addr, size_t len);
size_t bytes_swapped(const void *addr, size_t len);
size_t bytes_flagged(const void *addr, size_t len, int kpageflag);
uint64_t frame_of(const void *addr);
size_t bytes_in(const void *addr, size_t len, struct frames frames);
int node_policy_of(const void *addr);
bool lies_in_order(const void *addr, size_t len, const int *nodes, size_t count);
void pin(const void *addr, size_t len);

/* The uevents of one subsystem since the socket was opened, as "ACTION NAME, ...". */
int listen_to_uevents(void);
const char *uevents(int socket, const char *subsystem);

/* Polls @condition for at most @limit seconds, and is its last value. */
#define within(limit, condition) ({ \
	double deadline = seconds() + (limit); \
	bool met; \
	while (!(met = (condition)) && seconds() < deadline) \
		usleep(20000); \
	met; \
})

double seconds(void);

void run_on(int cpu);

pid_t fork_until_stopped(void);

/* A child that shares the caller's pages until it is stopped. */
pid_t start_sharer(void);
void stop(pid_t child);
int exit_status(pid_t child);

#endif
