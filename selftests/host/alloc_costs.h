/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel says that an allocator costs: system calls, faults, memory and mappings. */
#ifndef SELFTEST_ALLOC_COSTS_H
#define SELFTEST_ALLOC_COSTS_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <numaif.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "../kernel.h"

#define GIB ((size_t)1 << 30)

struct costs {
	long calls;
	long faults;
};

static struct {
	atomic_int fd;
	atomic_long calls;
} listener = { .fd = -1 };

static inline void *count_calls(void *unused)
{
	/* The other thread cannot wake this one: that would be a call for it to answer. */
	while (listener.fd < 0)
		usleep(100);

	for (;;) {
		struct seccomp_notif_resp reply = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
		struct seccomp_notif call = {};

		if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		listener.calls++;
		reply.id = call.id;
		ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &reply);
	}
	return NULL;
}

/* From now on the kernel reports this thread's system calls, but for getrusage(), to another. */
static inline void start_counting(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };
	pthread_t thread;

	/* Any explicit policy keeps NUMA balancing from adding faults of its own. */
	set_mempolicy(MPOL_LOCAL, NULL, 0);

	if (pthread_create(&thread, NULL, count_calls, NULL) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		die("cannot prepare to count system calls");
	listener.fd = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				   SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
	if (listener.fd < 0)
		die("cannot count system calls");
}

static inline struct costs costs_now(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_THREAD, &usage))
		die("getrusage");
	return (struct costs){ listener.calls, usage.ru_minflt + usage.ru_majflt };
}

static inline struct costs costs_since(struct costs before)
{
	struct costs now = costs_now();

	return (struct costs){ now.calls - before.calls, now.faults - before.faults };
}

/* Unlike the counters in status, this walks the page tables and is exact. */
static inline size_t anonymous_bytes(void)
{
	return field(read_text("/proc/self/smaps_rollup"), "Anonymous:") * 1024;
}

static inline size_t address_space(void)
{
	return field(read_text("/proc/self/status"), "VmSize:") * 1024;
}

static inline size_t count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t count = 0;

	if (!maps)
		die("cannot read the mappings");
	for (int c; (c = getc(maps)) != EOF;)
		count += c == '\n';
	fclose(maps);
	return count;
}

static inline void limit_address_space(size_t bytes)
{
	struct rlimit limit = { bytes, bytes };

	if (setrlimit(RLIMIT_AS, &limit))
		die("setrlimit");
}

/* Whether the kernel grants a mapping of that size, which depends on the machine's memory. */
static inline bool can_overcommit(size_t len)
{
	void *addr = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return addr != MAP_FAILED && !munmap(addr, len);
}

#endif
