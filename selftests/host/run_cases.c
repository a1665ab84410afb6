// SPDX-License-Identifier: GPL-2.0
/* Unusual things that programs do, one for each argument. With -DPLUGIN, what two of them load. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

#ifdef PLUGIN
unsigned int la_version(unsigned int version)
{
	return version;
}

void *trade(void *theirs)
{
	free(theirs);
	free(strdup("from the C library"));
	return malloc(4 * MIB);
}
#else
static int deepbind(void)
{
	void *(*trade)(void *theirs) = dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "trade");

	free(trade(malloc(100)));
	free(trade(malloc(64 * MIB)));
	return 0;
}

/* It leaves itself little more stack than the C library's own malloc() needs. */
static void *use_little_stack(void *unused)
{
	volatile char used[7 << 10];

	used[0] = 0;
	free(malloc(8));
	free(malloc(64 * MIB));
	return used[0] ? "" : unused;
}

static int small_stack(void)
{
	cpu_set_t own = {}, others;
	pthread_attr_t attributes;
	pthread_t thread;

	/* The thread makes the first call on its CPU, if there is a second one. */
	CPU_SET(sched_getcpu(), &own);
	if (sched_getaffinity(0, sizeof(others), &others) || sched_setaffinity(0, sizeof(own), &own))
		return 1;
	if (CPU_COUNT(&others) > 1)
		CPU_XOR(&others, &others, &own);

	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);
	pthread_attr_setstacksize(&attributes, 16 << 10);
	return pthread_create(&thread, &attributes, use_little_stack, NULL) || pthread_join(thread, NULL);
}

static void *outlive(void *leader)
{
	pthread_join((pthread_t)leader, NULL);
	/* The leader lets go of its memory a little later, and /proc/self shows it no more. */
	while (!access("/proc/self/exe", F_OK))
		usleep(1000);
	exit(!malloc(64 * MIB));
}

static int leader_exits(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

static int lock_all(void)
{
	struct rusage usage;

	if (mlockall(MCL_CURRENT | MCL_FUTURE) || !malloc(MIB))
		return 1;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss > 8 << 10;
}

/* Root's capabilities would lift the limit. */
static int lock_all_within_limit(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	return syscall(SYS_capset, &header, none) || lock_all();
}

/* It sets the timer anew, as populating may take longer than any period. */
static void map_in_handler(int number)
{
	munmap(mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4 * MIB);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 500 }, NULL);
}

static int signals(void)
{
	struct sigaction action = { .sa_handler = map_in_handler };

	sigaction(SIGALRM, &action, NULL);
	raise(SIGALRM);
	for (size_t i = 0; i < 20000; i++)
		free(malloc(i % 100 ? 100 : 2 * MIB));
	return 0;
}

static void *allocate_for_ever(void *unused)
{
	while (!unused)
		free(malloc(2 * MIB));
	return NULL;
}

static int forks(void)
{
	pthread_t thread;
	int status = pthread_create(&thread, NULL, allocate_for_ever, NULL);

	for (int i = 0; i < 100 && !status; i++) {
		if (!fork())
			_exit(!malloc(2 * MIB));
		wait(&status);
	}
	return !!status;
}

/* As a server that has confined itself: the system call @number is fatal. */
static int confine(unsigned int number)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter });
}

static int sandbox(void)
{
	return confine(SYS_openat) || !malloc(64 * MIB);
}

static int sandbox_and_exec(void)
{
	return confine(SYS_get_mempolicy) || execl("/bin/true", "true", NULL);
}

/* The library's own tables must not land in the hole. */
static int fill_hole(void)
{
	const int plain = MAP_PRIVATE | MAP_ANONYMOUS, rw = PROT_READ | PROT_WRITE;
	char *hole;

	/* First close the small gaps, where they would go instead. */
	for (int i = 0; i < 256; i++)
		hole = mmap(NULL, 4096, PROT_NONE, plain, -1, 0);
	hole = mmap(NULL, 8 * MIB, PROT_NONE, plain, -1, 0);
	munmap(hole, 8 * MIB);
	for (size_t at = 0; at < 8 * MIB; at += 2 * MIB)
		if (mmap(hole + at, 2 * MIB, rw, plain | MAP_FIXED_NOREPLACE, -1, 0) != hole + at)
			return 1;
	return 0;
}

static void *allocate_though_cancelled(void *done)
{
	pthread_cancel(pthread_self());
	for (size_t size = 8; size < 8 * MIB; size *= 2)
		*(char *)malloc(size) = 0;
	return done;
}

static int cancelled(void)
{
	pthread_t thread;
	void *result;

	return pthread_create(&thread, NULL, allocate_though_cancelled, NULL) ||
	       pthread_join(thread, &result) || result;
}

static int no_descriptors(void)
{
	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) || !malloc(64 * MIB);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} cases[] = {
		{ "deepbind", deepbind }, { "small-stack", small_stack }, { "leader-exits", leader_exits },
		{ "mlockall", lock_all }, { "signals", signals }, { "forks", forks }, { "sandbox", sandbox },
		{ "mlockall-limited", lock_all_within_limit },
		{ "sandbox-and-exec", sandbox_and_exec }, { "hole", fill_hole }, { "cancelled", cancelled },
		{ "no-descriptors", no_descriptors },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(argv[1], cases[i].name))
			return cases[i].run();
	return 2;
}
#endif
