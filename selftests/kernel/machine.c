// SPDX-License-Identifier: GPL-2.0
/* The state of the machine, and changes to it and to the test's own rights. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <numaif.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <sys/syscall.h>

#include "../kernel.h"

#define NODES "/sys/devices/system/node"

/* Folds in the per-CPU counts first, so that the answer is exact. */
uint64_t vmstat(const char *name)
{
	char key[PATH_SIZE];

	try_write("1", "/proc/sys/vm/stat_refresh");
	snprintf(key, sizeof(key), "\n%s ", name);
	return field(read_text("/proc/vmstat"), key);
}

bool is_four_tiers(void)
{
	return exists(NODES "/has_cpu") && !strcmp(read_text(NODES "/has_cpu"), "0") &&
	       !strcmp(read_text(NODES "/has_memory"), "0-3") &&
	       node_levels(HBM_NODE).present == 256 * MIB;
}

bool linux_is_at_least(unsigned long major, unsigned long minor)
{
	char *dot;
	unsigned long own = strtoul(read_text("/proc/sys/kernel/osrelease"), &dot, 10);

	return own > major || (own == major && strtoul(dot + 1, NULL, 10) >= minor);
}

/* A node that holds one kind of memory. */
int whole_node(void)
{
	return is_four_tiers() ? HBM_NODE : 0;
}

/* A shell and modprobe take an emulated CPU longer than the module does. */
static int load_module(void)
{
	char path[PATH_SIZE];
	long err;
	int fd;

	snprintf(path, sizeof(path), "/lib/modules/%s/memoryids.ko",
		 read_text("/proc/sys/kernel/osrelease"));
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return shell("modprobe memoryids");
	err = syscall(SYS_finit_module, fd, "", 0);
	close(fd);
	return (int)err;
}

void set_module(bool loaded)
{
	if (loaded == exists("/sys/module/memoryids"))
		return;
	if (loaded ? load_module() : syscall(SYS_delete_module, "memoryids", 0))
		die("cannot %s the module", loaded ? "load" : "unload");
}

static const char *device_named_by(const char *variable)
{
	const char *path = getenv(variable);

	if (!path)
		die("%s must name a spare block device", variable);
	return path;
}

void set_swap(bool on)
{
	const char *device = device_named_by("MEMORYIDS_SWAP_DEVICE");

	/* Also where a failed test has left it on. */
	swapoff(device);
	if (!on)
		return;
	if (shell("mkswap \"$MEMORYIDS_SWAP_DEVICE\" >/dev/null") || swapon(device, 0))
		die("cannot swap on %s", device);
}

/* Makes CGROUP with one setting. Somebody outside it has to remove it. */
void enter_cgroup(const char *file, const char *value)
{
	write_text("+cpuset +memory", "/sys/fs/cgroup/cgroup.subtree_control");
	if (mkdir(CGROUP, 0755) || try_write(value, CGROUP "/%s", file))
		die("cannot make " CGROUP);
	write_text("0", CGROUP "/cgroup.procs");
}

void become_nobody(void)
{
	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		die("cannot drop privileges");
}

/* From here on, the test's own process gets EPERM for the system call. */
static int filter_call(unsigned int number, unsigned int action, unsigned int flags)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };
	int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);

	if (result < 0)
		die("cannot install a seccomp filter");
	return result;
}

void deny(unsigned int number)
{
	filter_call(number, SECCOMP_RET_ERRNO | EPERM, 0);
}

/* Returns the descriptor on which those calls of this thread, and of threads that it starts, wait for an answer. */
int intercept(unsigned int number)
{
	return filter_call(number, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

/* Runs @before ahead of each intercepted call, until all threads that have the filter have ended. */
void let_through(int listener, void (*before)(const struct seccomp_data *call, void *context), void *context)
{
	struct pollfd waiting = { .fd = listener, .events = POLLIN };

	while (poll(&waiting, 1, 120 * 1000) == 1 && (waiting.revents & POLLIN)) {
		struct seccomp_notif call = {};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		before(&call.data, context);
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	}
	if (!(waiting.revents & POLLHUP))
		die("the intercepted threads do not end");
}

/* Whether it is a move_pages(2) that does more than ask. */
bool is_move_of_pages(const struct seccomp_data *call)
{
	return call->nr == SYS_move_pages && call->args[1] && call->args[3];
}

/* Changes every block of @node, and returns whether all obeyed. */
bool set_node_online(int node, bool online)
{
	char pattern[PATH_SIZE];
	bool obeyed = true;
	glob_t blocks;

	snprintf(pattern, sizeof(pattern), NODES "/node%d/memory[0-9]*/state", node);
	if (glob(pattern, 0, NULL, &blocks))
		die("node %d has no blocks", node);
	for (size_t i = 0; i < blocks.gl_pathc; i++)
		obeyed &= !try_write(online ? "online_movable" : "offline", "%s", blocks.gl_pathv[i]);
	globfree(&blocks);
	return obeyed;
}

struct levels node_levels(int node)
{
	struct levels levels = {};
	char header[PATH_SIZE];
	const char *zone;

	try_write("1", "/proc/sys/vm/stat_refresh");
	zone = read_text("/proc/zoneinfo");
	snprintf(header, sizeof(header), "Node %d, zone", node);

	for (; (zone = strstr(zone, header)); zone++) {
		zone = strstr(zone, "  pages free");
		if (!field(zone, "present "))
			continue;
		levels.present += (int64_t)(field(zone, "present ") * PAGE);
		levels.spare += (int64_t)((field(zone, "free ") - field(zone, "high ")) * PAGE);
		levels.min_to_high += (int64_t)((field(zone, "high ") - field(zone, "min ")) * PAGE);
		levels.boost += (int64_t)(field(zone, "boost ") * PAGE);
		for (const char *cpu = zone; (cpu = strstr(cpu + 1, "count:")) &&
		     cpu < strstr(zone, "start_pfn:");) {
			uint64_t count = field(cpu, "count:");
			uint64_t share = field(zone, "low ") / sysconf(_SC_NPROCESSORS_ONLN);

			levels.with_cpus += (int64_t)(count * PAGE);
			levels.parked += count > share ? (int64_t)((count - share) * PAGE) : 0;
		}
	}
	return levels;
}

/* All that is free, less the watermark without its boost. */
int64_t above_high_watermark(int node)
{
	struct levels levels = node_levels(node);

	return levels.spare + levels.boost + levels.with_cpus;
}

/* While a CPU's list is over its limit, each page that it frees takes a batch off. */
void drain_cpu_lists(int node)
{
	cpu_set_t before;

	sched_getaffinity(0, sizeof(before), &before);
	write_text("100000", PCP_FRACTION);
	for (int cpu = 0; cpu < 2; cpu++) {
		run_on(cpu);
		munmap(map_on(node, MIB, MADV_NOHUGEPAGE), MIB);
	}
	write_text("0", PCP_FRACTION);
	sched_setaffinity(0, sizeof(before), &before);
	if (node_levels(node).with_cpus > (int64_t)(3 * MIB))
		die("the per-CPU lists do not drain");
}

/* Reads @len more bytes of @fd into the page cache of @node. */
void add_cache(int fd, int node, int64_t len)
{
	unsigned long mask = 1UL << node;
	static char buffer[1 << 18];

	memset(buffer, 1, sizeof(buffer));
	if (set_mempolicy(MPOL_BIND, &mask, MASK_BITS))
		die("cannot bind to node %d", node);
	for (; len > 0; len -= (int64_t)sizeof(buffer))
		if (read(fd, buffer, sizeof(buffer)) != sizeof(buffer))
			die("cannot read the cache device");
	set_mempolicy(MPOL_DEFAULT, NULL, 0);
}

/* Fills @node with clean page cache, which lasts while the returned file is open. */
int fill_with_cache(int node)
{
	int fd = open_or_die(device_named_by("MEMORYIDS_CACHE_DEVICE"), O_RDONLY);
	uint64_t scanned;

	add_cache(fd, node, node_levels(node).spare + (int64_t)(16 * MIB));

	/* The reads woke kswapd. Let it finish, or it would go on working during the test. */
	do {
		scanned = vmstat("pgscan_kswapd");
		usleep(300000);
	} while (scanned != vmstat("pgscan_kswapd"));
	return fd;
}

/* Likewise, but the cache is read elsewhere, so that no slab for the reads lies among it. */
int fill_with_moved_cache(int node)
{
	int fd = open_or_die(device_named_by("MEMORYIDS_CACHE_DEVICE"), O_RDONLY);
	size_t len = PAGES(node_levels(node).spare) * PAGE;
	char *addr = mmap(NULL, len, PROT_READ, MAP_SHARED, fd, 0);
	unsigned long mask = 1UL << node;

	if (addr == MAP_FAILED || madvise(addr, len, MADV_POPULATE_READ) ||
	    mbind(addr, len, MPOL_BIND, &mask, MASK_BITS, MPOL_MF_MOVE) || munmap(addr, len))
		die("cannot move cache to node %d", node);
	return fd;
}

int listen_to_uevents(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		die("cannot listen to uevents");
	return fd;
}

/* A message is "ACTION@PATH" and then its variables, each ended by a NUL. */
const char *uevents(int socket, const char *subsystem)
{
	static char text[1024];
	char message[4096], key[PATH_SIZE];
	int used = 0, key_len = snprintf(key, sizeof(key), "SUBSYSTEM=%s", subsystem) + 1;
	ssize_t len;

	text[0] = '\0';
	while ((len = recv(socket, message, sizeof(message), 0)) > 0)
		if (memmem(message, len, key, key_len))
			used += snprintf(text + used, sizeof(text) - used, "%s%.*s %s", used ? ", " : "",
					 (int)strcspn(message, "@"), message, strrchr(message, '/') + 1);
	return text;
}
