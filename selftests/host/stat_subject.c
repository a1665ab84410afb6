// SPDX-License-Identifier: GPL-2.0
/* A process for memid_stat_test.sh to look at. It prints a line when it is ready. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB		((size_t)1 << 20)
#define RESERVATION	(32 * MIB * MIB)

/* Tests count pages as soon as they have the line, so no code may be faulted in after that. */
static _Noreturn void ready(pid_t pid, const void *addr)
{
	char line[64];
	int len = snprintf(line, sizeof(line), "%d %p\n", pid, addr);

	poll(NULL, 0, 0);
	if (write(STDOUT_FILENO, line, len) != len)
		err(1, "write");
	for (;;)
		poll(NULL, 0, -1);
}

/* Between two pages without access, so that it merges with no neighbour. */
static char *map(size_t len)
{
	size_t page = getpagesize();
	char *addr = mmap(NULL, len + 2 * page, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (addr == MAP_FAILED || mprotect(addr + page, len, PROT_READ | PROT_WRITE))
		err(1, "mmap");
	madvise(addr + page, len, MADV_NOHUGEPAGE);
	return addr + page;
}

/* 3 MiB written far apart, and 1 MiB that is only read. */
static char *map_sparse(void)
{
	char *addr = map(RESERVATION);

	for (size_t i = 1; i <= 3; i++)
		memset(addr + i * (RESERVATION / 4), 1, MIB);
	for (size_t offset = 0; offset < MIB; offset += getpagesize())
		(void)((volatile char *)addr)[offset];
	return addr;
}

/* A page of the file @name, which also becomes the name of the process. */
static char *map_named(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT, 0600);
	char *addr = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	if (addr == MAP_FAILED || ftruncate(fd, 1) || prctl(PR_SET_NAME, name))
		err(1, "cannot map the file");
	*addr = 1;
	return addr;
}

static pid_t make_zombie(void)
{
	pid_t child = fork();
	siginfo_t info;

	if (!child)
		_exit(0);
	if (waitid(P_PID, child, &info, WEXITED | WNOWAIT))
		err(1, "waitid");
	return child;
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	ready(getpid(), map_sparse());
}

/* Thousands of mappings make a pass over them long enough to be cut short. */
static void map_many(void)
{
	for (int i = 0; i < 4096; i++)
		*map(getpagesize()) = 1;
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(kind, "sparse"))
		ready(getpid(), map_sparse());
	if (!strcmp(kind, "named") && argc > 2)
		ready(getpid(), map_named(argv[2]));
	if (!strcmp(kind, "zombie"))
		ready(make_zombie(), NULL);
	if (!strcmp(kind, "many")) {
		map_many();
		ready(getpid(), NULL);
	}
	if (!strcmp(kind, "headless") &&
	    !pthread_create(&thread, NULL, outlive, (void *)pthread_self()))
		pthread_exit(NULL);
	errx(2, "usage: stat_subject sparse|named NAME|zombie|many|headless");
}
