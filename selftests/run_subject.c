// SPDX-License-Identifier: GPL-2.0
/* A program that knows nothing of memoryids, and asks the kernel where its memory lies. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <numaif.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "kernel.h"

#define PLAIN (MAP_PRIVATE | MAP_ANONYMOUS)
#define RW (PROT_READ | PROT_WRITE)

/* Older versions of numaif.h lack it. */
#ifndef MPOL_F_STATIC_NODES
#define MPOL_F_STATIC_NODES (1 << 15)
#endif

static char *page_of(void *ptr)
{
	if (!ptr || ptr == MAP_FAILED)
		die("cannot allocate");
	return (char *)ptr - (uintptr_t)ptr % PAGE;
}

static char *grown_mapping(size_t len)
{
	char *addr = page_of(mmap(NULL, len / 4, RW, PLAIN, -1, 0));

	/* mremap() refuses it if placing has split it. */
	fill(addr, len / 4);
	addr = page_of(mremap(addr, len / 4, len, MREMAP_MAYMOVE));
	if (!intact(addr, len / 4))
		die("mremap lost the contents");
	return addr;
}

/* Prints the MiB of each kind of allocation that lie in a resource of /proc/iomem. */
static void family(size_t len, const char *resource)
{
	void *blocks[] = {
		malloc(len), calloc(len, 1), aligned_alloc(64, len), memalign(PAGE, len),
		realloc(malloc(8), len), pvalloc(len), mmap(NULL, len, RW, PLAIN, -1, 0),
		grown_mapping(len),
	};

	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++) {
		char *start = page_of(blocks[i]);

		for (size_t at = 0; at < len; at += PAGE)
			((char *)blocks[i])[at] = 1;
		printf("%zu ", bytes_in(start, len, frames_named(resource)) / MIB);
	}
}

/* Fills @block, and prints NODE:MIB for each run of it. */
static void *runs(char *block, size_t len)
{
	char *start = page_of(block);
	size_t begun = 0;

	for (size_t at = 0; at < len; at += PAGE)
		block[at] = 1;
	for (size_t at = MIB; at <= len; at += MIB) {
		if (at < len && node_of(start + at) == node_of(start + begun))
			continue;
		printf("%d:%zu ", node_of(start + begun), (at - begun) / MIB);
		begun = at;
	}
	return block;
}

static void *churn(void *sum)
{
	for (size_t i = 1; i <= 8; i++) {
		char *block = malloc(i * 100000);
		pid_t child;

		fill(block, i * 100000);
		child = fork();
		if (!child)
			_exit(!malloc(3 * MIB) || !intact(block, i * 100000));
		*(size_t *)sum += exit_status(child) ? 0 : i;
		free(block);
	}
	return NULL;
}

static void forks(void)
{
	pthread_t threads[3];
	size_t sums[3] = {};

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, churn, &sums[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	printf("%zu ", sums[0] + sums[1] + sums[2]);
}

static void sparse(size_t len)
{
	printf("%zu ", bytes_present(page_of(calloc(len, 1)) + len / 2, MIB) +
		       bytes_present(page_of(mmap(NULL, MIB, RW, PLAIN | MAP_NORESERVE, -1, 0)), MIB));
}

static void too_much(size_t len)
{
	void *volatile block = malloc(len);

	printf("%s ", block ? "granted" : strerrorname_np(errno));
	block = mmap(NULL, len, RW, PLAIN, -1, 0);
	printf("%s ", block != MAP_FAILED ? "granted" : strerrorname_np(errno));
}

static void move_to_cpu(size_t cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void touch(char *addr, size_t len)
{
	for (size_t at = 0; at < len; at += PAGE)
		((volatile char *)addr)[at] = 1;
}

static void *fill_stack(void *len)
{
	touch(alloca(*(size_t *)len), *(size_t *)len);
	return NULL;
}

static void deep_stack(size_t len)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, len + MIB);
	if (pthread_create(&thread, &attributes, fill_stack, &len) || pthread_join(thread, NULL))
		die("cannot start a thread");
}

/* Takes @len bytes by faults, in a way that no call could refuse. @last is a block that large. */
static void fault(size_t len, const char *how, char *last)
{
	static char table[300 << 20];
	int fd = memfd_create("tmpfs", 0);
	pid_t child;

	if (!strcmp(how, "static")) {
		touch(table, len);
	} else if (!strcmp(how, "stack")) {
		deep_stack(len);
	} else if (!strcmp(how, "tmpfs") && !ftruncate(fd, (off_t)len)) {
		touch(page_of(mmap(NULL, len, RW, MAP_SHARED, fd, 0)), len);
	} else if (!strcmp(how, "dontneed")) {
		madvise(page_of(last) + PAGE, len - PAGE, MADV_DONTNEED);
		touch(table, len);
		touch(page_of(last) + PAGE, len - PAGE);
	} else {
		child = fork();
		if (!child)
			touch(page_of(last) + PAGE, len - PAGE);
		if (!child || exit_status(child))
			_exit(!!child);
	}
}

/* Prints the MiB of small blocks that there is room for, up to @len, and NODE:MIB of those. */
static void small_blocks(size_t len)
{
	size_t size = 4000, count = 0, on[4] = {};
	char *block;

	while (count * size < len && (block = malloc(size))) {
		block[size / 2] = 1;
		if (count++ % 64 == 0)
			on[node_of(page_of(block + size / 2)) & 3] += 64 * size;
	}
	printf("%zu", count * size / MIB);
	for (int node = 0; node < 4; node++)
		printf(" %d:%zu", node, on[node] / MIB);
	putchar(' ');
}

/* The heap grows, shrinks and grows again. Prints the percentage that lies in a resource then. */
static void *regrow(void *resource)
{
	enum { COUNT = 2000, SIZE = 8000 };
	struct frames frames = frames_named(resource);
	static char *blocks[COUNT];
	size_t inside = 0;

	for (int round = 0; round < 2; round++) {
		for (int i = 0; round && i < COUNT; i++)
			free(blocks[COUNT - 1 - i]);
		for (int i = 0; i < COUNT; i++) {
			blocks[i] = malloc(SIZE);
			touch(blocks[i], SIZE);
		}
	}
	for (int i = 0; i < COUNT; i += 10)
		inside += bytes_in(page_of(blocks[i]), PAGE, frames) / PAGE;
	printf("%zu ", inside * 1000 / COUNT);
	return NULL;
}

static void regrow_heaps(char *resource)
{
	pthread_t thread;

	regrow(resource);
	if (pthread_create(&thread, NULL, regrow, resource) || pthread_join(thread, NULL))
		die("cannot start a thread");
}

/* Prints the whole MiB that an untouched block takes. It is never freed. */
static void untouched(size_t len)
{
	char *block = malloc(len);

	if (block)
		printf("%zu ", bytes_present(page_of(block) + 4 * MIB, len - 8 * MIB) / MIB);
	else
		printf("%s ", strerrorname_np(errno));
}

static void grow(char *last, size_t len)
{
	char *grown = realloc(last, len);

	printf("%s ", grown ? "granted" : strerrorname_np(errno));
}

/* Reads a disk into a new array, and prints the MiB of that on node 1. */
static void load(size_t len)
{
	int fd = open_or_die(getenv("MEMORYIDS_CACHE_DEVICE"), O_RDONLY);
	char *block = malloc(len);

	for (size_t done = 0; done < len; done += 4 * MIB)
		if (read(fd, block + done, 4 * MIB) != (ssize_t)(4 * MIB))
			die("cannot read the disk");
	printf("%zu ", bytes_on(page_of(block), len, HBM_NODE) / MIB);
}

/*
 * As a parser does: lets stdio read a disk, and only then fills an array that it has had all
 * along. It computes until that lies on node 1, for at most a minute, and prints the MiB there.
 */
static void parse(size_t len, bool to_node_2)
{
	FILE *disk = fopen(getenv("MEMORYIDS_CACHE_DEVICE"), "r");
	char *block = malloc(len), line[16 << 10];
	clock_t end;

	if (to_node_2)
		set_node(page_of(block), len, BIG_NODE);
	for (size_t done = 0; done < len; done += sizeof(line))
		if (!disk || !fread(line, sizeof(line), 1, disk))
			die("cannot read the disk");
	touch(block, len);

	end = clock() + (to_node_2 ? 2 : 60) * CLOCKS_PER_SEC;
	while (bytes_on(page_of(block), len, HBM_NODE) < len - 4 * MIB && clock() < end)
		continue;
	printf("%zu ", bytes_on(page_of(block), len, HBM_NODE) / MIB);
}

/* The MiB that are mapped on @node, or anywhere if that is -1. It allocates nothing, which could take their place. */
static size_t sampled_mib(char *addr, size_t len, int node)
{
	size_t count = 0;

	for (size_t at = 0; at < len; at += MIB)
		count += node < 0 ? node_of(addr + at) >= 0 : node_of(addr + at) == node;
	return count;
}

/* A file of tmpfs that has a policy for node 2, which this process has not seen being set. */
static int bound_file(size_t len)
{
	int fd = memfd_create("bound", 0);
	pid_t child = ftruncate(fd, (off_t)len) ? -1 : fork();

	if (!child) {
		set_node(page_of(mmap(NULL, len, RW, MAP_SHARED, fd, 0)), len, BIG_NODE);
		_exit(0);
	}
	return exit_status(child) ? -1 : fd;
}

/* As a program with a model does: maps a file, reads it all, and computes until @least lies on node 1. */
static void map_file(int fd, size_t len, size_t least)
{
	char *addr = page_of(mmap(NULL, len, PROT_READ, MAP_SHARED, fd, 0));
	clock_t end = clock() + 60 * CLOCKS_PER_SEC;

	for (size_t at = 0; at < len; at += PAGE)
		(void)((volatile char *)addr)[at];
	while (sampled_mib(addr, len, HBM_NODE) < least / MIB && clock() < end)
		continue;
	for (end = clock() + CLOCKS_PER_SEC; clock() < end;)
		continue;
	printf("1:%zu of %zu ", sampled_mib(addr, len, HBM_NODE), sampled_mib(addr, len, -1));
}

static void *prefer_node_2(void *unused)
{
	unsigned long mask = 1UL << BIG_NODE;

	if (syscall(SYS_set_mempolicy, MPOL_PREFERRED, &mask, MASK_BITS))
		die("cannot set a node policy");
	return unused;
}

static void run_thread_with_own_policy(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, prefer_node_2, NULL) || pthread_join(thread, NULL))
		die("cannot start a thread");
}

/* As numa_alloc_onnode() does, or by @way as numa_alloc_local() does or as libmemoryids interleaves. Prints the MiB that lie on node 2. */
static void *bound_by_itself(size_t len, const char *way)
{
	char *addr = page_of(mmap(NULL, len, RW, PLAIN, -1, 0));
	unsigned long mask = 1UL << BIG_NODE | (strcmp(way, ":with-hbm") ? 0 : 1UL << HBM_NODE);
	bool is_local = !strcmp(way, ":local");

	set_node(addr, len, BIG_NODE);
	if (*way && (madvise(addr, len, MADV_NOHUGEPAGE) ||
		     mbind(addr, len, is_local ? MPOL_LOCAL : MPOL_INTERLEAVE | MPOL_F_STATIC_NODES, is_local ? NULL : &mask, MASK_BITS, 0)))
		die("mbind");
	touch(addr, len);
	printf("%zu ", bytes_on(addr, len, BIG_NODE) / MIB);
	return addr;
}

/* For @duration seconds, maps a range, binds it a little later and fills it, and looks at it once many others have followed. */
static void bind_again_and_again(double duration)
{
	char *ranges[64] = {};
	bool is_kept = true;
	size_t turn = 0;

	for (double end = seconds() + duration; seconds() < end; turn = (turn + 1) % 64) {
		if (ranges[turn]) {
			is_kept &= bytes_on(ranges[turn], 4 * PAGE, BIG_NODE) == 4 * PAGE;
			munmap(ranges[turn], 4 * PAGE);
		}
		ranges[turn] = map(4 * PAGE, MADV_NORMAL);
		usleep(2000);
		set_node(ranges[turn], 4 * PAGE, BIG_NODE);
		touch(ranges[turn], 4 * PAGE);
	}
	printf("%s ", is_kept ? "kept" : "moved");
}

static bool is_in_order(char *addr, size_t len, size_t least_on_hbm)
{
	size_t on_hbm = bytes_on(addr, len, HBM_NODE);

	return on_hbm >= least_on_hbm && on_hbm + bytes_on(addr, len, SMALL_NODE) == len;
}

/* Fills an array, and waits until all of it lies on nodes 1 and 3. Prints the MiB on each. */
static void *wait_for_order(size_t len, size_t least_on_hbm)
{
	char *addr = page_of(mmap(NULL, len, RW, PLAIN, -1, 0));

	fill(addr, len);
	if (!within(60, is_in_order(addr, len, least_on_hbm)))
		printf("never ");
	printf("1:%zu 3:%zu ", bytes_on(addr, len, HBM_NODE) / MIB, bytes_on(addr, len, SMALL_NODE) / MIB);
	if (!intact(addr, len))
		die("the contents have changed");
	return addr;
}

/* Whether the MiB on each node read as @wanted, such as "0,24,0,8". */
static bool is_shared_out(const char *addr, size_t len, const char *wanted)
{
	char *rest = (char *)wanted;

	for (int node = SHARED_NODE; node <= SMALL_NODE; node++, rest++)
		if (bytes_on(addr, len, node) != strtoul(rest, &rest, 10) * MIB)
			return false;
	return true;
}

/* Fills a mapping by faults, and waits until it lies as @wanted. No library sees one that starts with PROT_NONE. */
static void wait_for_weights(size_t len, int protection, const char *wanted)
{
	char *addr = page_of(mmap(NULL, len, protection, PLAIN, -1, 0));

	if (mprotect(addr, len, RW) || bytes_present(addr + HUGE_PAGE, len - HUGE_PAGE))
		die("cannot leave the pages to faults");
	fill(addr, len);
	printf("%s ", within(60, is_shared_out(addr, len, wanted)) && intact(addr, len) ? "weighted" : "never");
}

/* Four children fill @len each, all at once. Prints the MiB of that which they have on node 1 together. */
static void children(size_t len)
{
	int results[2], hold[2];
	size_t sum = 0, part;

	if (pipe(results) || pipe(hold))
		die("cannot make a pipe");
	for (int i = 0; i < 4; i++) {
		char *block;

		if (fork())
			continue;
		block = malloc(len);
		touch(block, len);
		part = bytes_on(page_of(block), len, HBM_NODE);
		close(hold[1]);
		/* As a daemon does, it closes what it does not know. */
		close_range((unsigned int)hold[1], ~0U, 0);
		_exit(write(results[1], &part, sizeof(part)) < 0 || read(hold[0], &part, 1));
	}

	close(results[1]);
	for (int i = 0; i < 4 && read(results[0], &part, sizeof(part)) > 0; i++)
		sum += part;
	close(hold[1]);
	while (wait(NULL) > 0)
		continue;
	printf("%zu ", sum / MIB);
}

/* Writes to @block while a child shares it. Prints the MiB of the copies that lie on node 1. */
static void copy_on_write(char *block, size_t len)
{
	pid_t child = start_sharer();

	touch(block, len);
	printf("%zu ", bytes_on(page_of(block), len, HBM_NODE) / MIB);
	stop(child);
}

/* Each argument is a step: a letter, a size in MiB or a CPU, and for some a colon and a word. */
int main(int argc, char **argv)
{
	void *last = NULL, *filled;

	for (int i = 1; i < argc; i++) {
		char *rest;
		size_t len = strtoul(argv[i] + 1, &rest, 10) * MIB;

		switch (*argv[i]) {
		case 'a':
			family(len, rest + 1);
			break;
		case 'r':
			last = runs(malloc(len), len);
			break;
		case 'D':
			runs(last, len);
			break;
		case 'b':
			small_blocks(len);
			break;
		case 'g':
			grow(last, len);
			break;
		case 'F':
			map_file(*rest ? open_or_die(getenv("MEMORYIDS_CACHE_DEVICE"), O_RDONLY) : bound_file(len), len,
				 *rest ? strtoul(rest + 1, NULL, 10) * MIB : 0);
			break;
		case 'h':
			regrow_heaps(rest + 1);
			break;
		case 'l':
			load(len);
			break;
		case 'L':
			parse(len, *rest);
			break;
		case 'k':
			children(len);
			break;
		case 'm':
			last = bound_by_itself(len, rest);
			break;
		case 'M':
			printf("%zu ", (*rest ? bytes_in(last, len, frames_named(rest + 1)) : bytes_on(last, len, BIG_NODE)) / MIB);
			break;
		case 'n':
			printf("%s ", waitpid(-1, NULL, WNOHANG) < 0 ? "childless" : "parent");
			break;
		case 'w':
			filled = wait_for_order(len, strtoul(rest + 1, NULL, 10) * MIB);
			last = last ?: filled;
			break;
		case 'B':
			bind_again_and_again((double)len / MIB);
			break;
		case 'V':
		case 'W':
			wait_for_weights(len, *argv[i] == 'V' ? RW : PROT_NONE, rest + 1);
			break;
		case 'o':
			run_thread_with_own_policy();
			break;
		case 'p':
			fault(len, rest + 1, last);
			break;
		case 'u':
			untouched(len);
			break;
		case 'x':
			fflush(stdout);
			if (shell("%s %d", rest + 1, getpid()))
				die("the command failed");
			break;
		case 'y':
			copy_on_write(last, len);
			break;
		case 'c':
			move_to_cpu(len / MIB);
			break;
		case 'd':
			free(last);
			break;
		case 'e':
		case 'R':
			if (*argv[i] == 'e')
				deny(SYS_mbind);
			else
				prctl(PR_SET_CHILD_SUBREAPER, 1L);
			execvp(argv[i + 1], argv + i + 1);
			die("cannot run %s", argv[i + 1]);
		case 'f':
			forks();
			break;
		case 's':
			sparse(len);
			break;
		default:
			too_much(len);
		}
	}
	return 0;
}
