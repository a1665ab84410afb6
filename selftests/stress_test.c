// SPDX-License-Identifier: GPL-2.0
/*
 * A seeded random stress, on machines/busy. Writers count in every page of some
 * slots and check each count, while other threads do all that they can to those
 * pages. STRESS_SECONDS and STRESS_SEED set the run. The seed fixes what each
 * thread does, but not how the threads interleave.
 */
#include <fcntl.h>
#include <numaif.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/uio.h>

#define TEST_SECONDS (24 * 3600)
#include "driver.h"
#include "harness.h"
#include "paths.h"

#define NR_SLOTS	4
#define SLOT		(8 * MIB)	/* the least for which a bind starts threads */
#define SLOT_PAGES	2048
#define NR_WRITERS	2
#define NR_MEDDLERS	3
#define NR_IDS		7	/* one more than the machine can have */

/* Far from where the kernel puts mappings, so that a hole is never given to someone else. */
#define ARENA		((char *)0x200000000000)

/* No change to either half of this address makes it that of a slot. */
#define ANSWERS		((char *)0x100000000000)

#define DIMM_STATE	"/sys/devices/system/node/node2/memory32/state"
#define DECLARED	"0x20000000-0x20ffffff"

/**
 * struct slot - a mapping under test
 * @lock: held for writing while its contents cannot be reached, or are replaced
 * @addr: one of its two places. Those who only pass it to the kernel take no lock.
 * @shared: whether a fork shares its contents
 * @counts: what each writer has put in each page
 */
static struct slot {
	pthread_rwlock_t lock;
	char *volatile addr;
	bool shared;
	uint64_t counts[NR_WRITERS][SLOT_PAGES];
} slots[NR_SLOTS];

/* One thread's dice, and a part of a slot that they have picked. */
struct turn {
	unsigned short seed[3];
	struct slot *slot;
	char *addr;
	size_t len;
};

/* The latest operations, to be printed with any damage. One that still runs has no @end. */
static struct step {
	const char *name;
	struct turn turn;
	double start, end;
} trail[1024];
static _Atomic size_t nr_steps;

/* A bit for each operation that is left out for now. A rare race is likelier among a few. */
static _Atomic size_t resting;

static _Atomic bool stopping;
static _Atomic uint64_t writes, pages_placed;

static size_t roll(struct turn *turn, size_t sides)
{
	return (size_t)nrand48(turn->seed) % sides;
}

#define PICK(turn, choices) (choices)[roll(turn, ARRAY_SIZE(choices))]

static void pick_range(struct turn *turn)
{
	size_t first = roll(turn, 2) ? 0 : roll(turn, SLOT_PAGES);

	turn->slot = &slots[roll(turn, NR_SLOTS)];
	turn->addr = turn->slot->addr + first * PAGE;
	turn->len = (roll(turn, 2) ? SLOT_PAGES - first : 1 + roll(turn, SLOT_PAGES - first)) * PAGE;
}

static uint64_t *word_of(struct slot *slot, size_t page, size_t writer)
{
	return (uint64_t *)(slot->addr + page * PAGE + writer * (PAGE - sizeof(uint64_t)));
}

static void print_trail(const struct slot *slot)
{
	size_t last = nr_steps;
	double now = seconds();

	for (size_t i = last > ARRAY_SIZE(trail) ? last - ARRAY_SIZE(trail) : 0; i < last; i++) {
		const struct step *step = &trail[i % ARRAY_SIZE(trail)];
		size_t first = PAGES((uintptr_t)step->turn.addr % SLOT);

		if ((step->turn.slot == slot || !step->turn.len) && (!step->end || step->end > now - 3))
			printf("# %.3f to %.3f s: %s, %zu pages from %zu\n", step->start - now,
			       step->end ? step->end - now : 0, step->name, PAGES(step->turn.len), first);
	}
}

/* How far the damage goes tells a lost write from a lost page, or a lost huge page. */
static void describe_damage(struct slot *slot)
{
	size_t lines = 0;

	printf("# the slot is %s, at %p\n", slot->shared ? "shared" : "private", slot->addr);
	for (size_t page = 0; page < SLOT_PAGES; page++) {
		uint64_t first = *word_of(slot, page, 0), second = *word_of(slot, page, 1);

		if ((first != slot->counts[0][page] || second != slot->counts[1][page]) && lines++ < 24)
			printf("# page %zu, frame %#lx: %lu and %lu for %lu and %lu\n", page,
			       frame_of(slot->addr + page * PAGE), first, second,
			       slot->counts[0][page], slot->counts[1][page]);
	}
	printf("# %zu pages differ; resting %#zx\n", lines, resting);
	print_trail(slot);
	fflush(stdout);
}

static void check_word(struct slot *slot, size_t page, size_t writer)
{
	uint64_t seen = *(volatile uint64_t *)word_of(slot, page, writer);

	if (seen == slot->counts[writer][page])
		return;
	describe_damage(slot);
	die("a lost write: slot %td, page %zu holds %lu and not %lu", slot - slots, page, seen,
	    slot->counts[writer][page]);
}

static void check_slot(struct slot *slot)
{
	for (size_t page = 0; page < SLOT_PAGES; page++)
		for (size_t writer = 0; writer < NR_WRITERS; writer++)
			check_word(slot, page, writer);
}

static void *write_counts(void *argument)
{
	struct turn *turn = argument;
	size_t writer = turn->seed[0];

	while (!stopping) {
		struct slot *slot = &slots[roll(turn, NR_SLOTS)];
		/* Some pages are far hotter than others, for the mode hot to find. */
		size_t first = roll(turn, roll(turn, 2) ? SLOT_PAGES - 64 : 64);

		pthread_rwlock_rdlock(&slot->lock);
		for (size_t page = first; page < first + 64; page++) {
			check_word(slot, page, writer);
			*(volatile uint64_t *)word_of(slot, page, writer) = ++slot->counts[writer][page];
		}
		pthread_rwlock_unlock(&slot->lock);
		writes += 64;
		usleep(500);
	}
	return NULL;
}

static size_t pick_list(struct turn *turn, uint64_t ids[4])
{
	size_t count = 1 + roll(turn, 4);

	for (size_t i = 0; i < count; i++)
		ids[i] = roll(turn, NR_IDS - (roll(turn, 16) > 0));
	return count;
}

static unsigned int pick_flags(struct turn *turn)
{
	return (roll(turn, 4) ? PMBIND_F_MOVE : 0) | (roll(turn, 2) ? PMBIND_F_POPULATE : 0) |
	       (roll(turn, 4) ? 0 : PMBIND_F_MOVE_ALL) | (roll(turn, 4) ? 0 : PMBIND_F_STRICT) |
	       (roll(turn, 4) ? 0 : PMBIND_F_KEEP);
}

/* Never PMBIND_BIND, whose node policy would rightly have a writer killed on a full node. */
static void bind_by_library(struct turn *turn)
{
	static const int modes[] = { PMBIND_PREFERRED, PMBIND_HOT, PMBIND_INTERLEAVE };
	struct memid_policy policy = { .mode = PICK(turn, modes) };
	struct memid_report report;
	uint64_t ids[4], counted = 0;

	policy.nr_ids = pick_list(turn, ids);
	for (size_t i = 0; i < policy.nr_ids; i++)
		policy.ids[i] = ids[i];
	if (memid_bind_report(turn->addr, turn->len, &policy, pick_flags(turn) | PMBIND_F_MOVE, &report))
		return;

	for (size_t i = 0; i < policy.nr_ids; i++)
		counted += report.placed[i];
	pages_placed += counted;
	for (size_t i = 0; i < PMBIND_LEFT_MAX; i++)
		counted += report.left[i];
	if (counted != PAGES(turn->len))
		die("a report of %lu pages for a range of %zu", counted, PAGES(turn->len));
}

static void bind_by_ioctl(struct turn *turn)
{
	int mode = (int)roll(turn, PMBIND_INTERLEAVE + 1);
	uint64_t ids[4];
	size_t count = mode == PMBIND_DEFAULT ? 0 : pick_list(turn, ids);
	struct pmbind_args args = args_for(turn->addr, turn->len, mode, pick_flags(turn), ids, count);

	call(MEMORYIDS_IOC_PMBIND, &args);
}

/*
 * A valid argument with a few words spoilt. Each command must have its own: read as
 * another's, the address of a slot would be where to put the answer.
 */
static void pass_junk(struct turn *turn)
{
	static const uint32_t junk[] = { 0, 1, 2, 7, 128, 129, 4095, 0x7fffffff, 0x80000000, ~0U };
	static const uint64_t ids[PMBIND_MAX_IDS];
	unsigned long command = _IO(MEMORYIDS_IOC_TYPE, roll(turn, 2) ? 0 : roll(turn, 5));
	uintptr_t addr = (uintptr_t)turn->addr, answers = (uintptr_t)ANSWERS;
	union {
		uint32_t words[1024];
		struct pmbind_args pmbind;
		struct memoryids_where_args where;
		struct memoryids_binding_args binding;
	} args = { .words = { sizeof(struct memoryids_activity_args) } };
	size_t nr_words;

	if (command == MEMORYIDS_IOC_PMBIND) {
		args.pmbind = args_for(turn->addr, turn->len, PMBIND_BIND, pick_flags(turn), ids, 1);
		args.pmbind.placed = answers;
		args.pmbind.threads = PICK(turn, junk);
	} else if (command == MEMORYIDS_IOC_WHERE) {
		args.where = (struct memoryids_where_args){ sizeof(args.where), 0, addr, turn->len, answers, 4 };
	} else if (command == MEMORYIDS_IOC_GET_BINDING) {
		args.binding = (struct memoryids_binding_args){ sizeof(args.binding), 0, addr, answers, 4 };
	}

	/* Past these lies only the report. */
	nr_words = args.words[0] < 80 ? args.words[0] / 4 : 20;
	for (size_t spoilt = 1 + roll(turn, 3); spoilt; spoilt--)
		args.words[roll(turn, nr_words)] = PICK(turn, junk);
	call(command, &args);
}

/* Clears and reads accessed bits in a block, which may be anything by now. */
static void sample(struct turn *turn)
{
	uint8_t results[SLOT_PAGES];
	struct memid_probe probe = { (uintptr_t)turn->addr, 1 + roll(turn, PAGES(HUGE_PAGE - (uintptr_t)turn->addr % HUGE_PAGE)), 1 };
	struct memoryids_sample_args args = { sizeof(args), MEMORYIDS_SAMPLE_F_CLEAR | MEMORYIDS_SAMPLE_F_READ, (uintptr_t)&probe,
					      (uintptr_t)results, 1, roll(turn, MEMORYIDS_MAX_WINDOW / 4) };

	if (call(MEMORYIDS_IOC_SAMPLE, &args))
		die("cannot sample");
}

static void ask(struct turn *turn)
{
	struct memid_extent extents[4];
	struct memid_policy policy;

	memid_where(turn->addr, turn->len, extents, ARRAY_SIZE(extents));
	memid_get_binding(turn->addr, &policy, NULL, NULL);
	if (!roll(turn, 8))
		memid_list_free(memid_list_new());
}

static void map_slot(struct slot *slot, bool shared)
{
	if (mmap(slot->addr, SLOT, PROT_READ | PROT_WRITE,
		 (shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != slot->addr)
		die("cannot map a slot");
	slot->shared = shared;
	memset(slot->counts, 0, sizeof(slot->counts));
}

static void unmap(struct turn *turn)
{
	pthread_rwlock_wrlock(&turn->slot->lock);
	for (size_t page = 0; page < SLOT_PAGES; page++)
		for (size_t writer = 0; writer < NR_WRITERS; writer++)
			if (turn->slot->counts[writer][page])
				check_word(turn->slot, page, writer);
	munmap(turn->slot->addr + roll(turn, 2) * MIB, SLOT / 2);
	map_slot(turn->slot, !roll(turn, 6));
	pthread_rwlock_unlock(&turn->slot->lock);
}

/* Binds cut a slot into several mappings, and mremap() takes one at a time. */
static void move_mappings(char *to, char *from, size_t len)
{
	size_t piece;

	for (; len; to += piece, from += piece, len -= piece) {
		for (piece = len; mremap(from, piece, piece, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to;) {
			piece = PAGES(piece) / 2 * PAGE;
			if (!piece)
				die("cannot move a page");
		}
	}
}

static void remap(struct turn *turn)
{
	struct slot *slot = turn->slot;
	char *to;

	pthread_rwlock_wrlock(&slot->lock);
	to = (char *)((uintptr_t)slot->addr ^ 2 * SLOT);
	move_mappings(to, slot->addr, SLOT);
	slot->addr = to;
	pthread_rwlock_unlock(&slot->lock);
}

static void protect(struct turn *turn)
{
	char *addr;

	pthread_rwlock_wrlock(&turn->slot->lock);
	addr = turn->slot->addr;
	mprotect(addr + roll(turn, SLOT_PAGES / 2) * PAGE, SLOT / 2, (int)roll(turn, 2) * PROT_READ);
	bind_by_ioctl(turn);
	if (mprotect(addr, SLOT, PROT_READ | PROT_WRITE))
		die("cannot unprotect a slot");
	pthread_rwlock_unlock(&turn->slot->lock);
}

/* The child checks its snapshot, binds it, and exits with whatever pages it then has. */
static void fork_and_check(struct turn *turn)
{
	pid_t child;

	pthread_rwlock_wrlock(&turn->slot->lock);
	child = fork();
	if (!child) {
		bind_by_ioctl(turn);
		if (!turn->slot->shared)
			check_slot(turn->slot);
		_exit(0);
	}
	pthread_rwlock_unlock(&turn->slot->lock);
	if (exit_status(child))
		die("a child failed");
}

/* Starts a child that moves this whole process, now and then under a limit. */
static pid_t start_mover(struct turn *turn, const char *mode, char *option)
{
	char name[] = "memid-move", policy[32], pid[32], *limit = roll(turn, 2) ? "--limit=4M" : NULL;
	char *const argv[] = { name, policy, pid, option, limit, NULL };
	posix_spawn_file_actions_t quiet;
	size_t first = roll(turn, NR_IDS - 1);
	pid_t mover;

	snprintf(policy, sizeof(policy), "%s:%zu,%zu", mode, first, roll(turn, NR_IDS - 1));
	snprintf(pid, sizeof(pid), "--pid=%d", getpid());
	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
	if (posix_spawnp(&mover, *argv, &quiet, NULL, argv, environ))
		die("cannot run memid-move");
	posix_spawn_file_actions_destroy(&quiet);
	return mover;
}

static void await_mover(pid_t mover)
{
	int status = exit_status(mover);

	if (status != 0 && status != 1 && status != -SIGKILL)
		die("memid-move ended with %d", status);
}

static void move_from_outside(struct turn *turn)
{
	pid_t mover = start_mover(turn, "preferred", "--bytes");

	if (!roll(turn, 4)) {
		usleep(roll(turn, 500000));
		kill(mover, SIGKILL);
	}
	await_mover(mover);
}

/* Each keeper stays long enough to rank the pages and to exchange some, unless an id of its list goes away. */
static void *keep_by_heat(void *turn)
{
	while (!stopping) {
		pid_t mover = start_mover(turn, "hot", "--keep");
		siginfo_t ended = {};

		within(30, stopping || (!waitid(P_PID, mover, &ended, WEXITED | WNOHANG | WNOWAIT) && ended.si_pid));
		kill(mover, SIGKILL);
		await_mover(mover);
	}
	return NULL;
}

static void swap_out(struct turn *turn)
{
	madvise(turn->addr, turn->len < 64 * PAGE ? turn->len : 64 * PAGE, MADV_PAGEOUT);
}

static void pin_while_binding(struct turn *turn)
{
	struct iovec pages = { turn->addr, turn->len < 8 * PAGE ? turn->len : 8 * PAGE };
	int fds[2];

	if (pipe(fds))
		die("pipe");
	vmsplice(fds[1], &pages, 1, SPLICE_F_NONBLOCK);
	bind_by_ioctl(turn);
	close(fds[0]);
	close(fds[1]);
}

static void advise(struct turn *turn)
{
	static const int advice[] = {
		MADV_HUGEPAGE, MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_COLD, MADV_MERGEABLE,
		MADV_UNMERGEABLE, MADV_UNMERGEABLE, 25 /* MADV_COLLAPSE */,
	};

	madvise(turn->addr, turn->len, PICK(turn, advice));
}

static void lock_while_binding(struct turn *turn)
{
	pthread_rwlock_rdlock(&turn->slot->lock);
	mlock2(turn->slot->addr + roll(turn, SLOT_PAGES - 64) * PAGE, 64 * PAGE, (int)roll(turn, 2));
	bind_by_ioctl(turn);
	munlock(turn->slot->addr, SLOT);
	pthread_rwlock_unlock(&turn->slot->lock);
}

static void move_by_kernel(struct turn *turn)
{
	mbind(turn->addr, turn->len, MPOL_PREFERRED, &(unsigned long){ 1UL << roll(turn, 3) }, 64,
	      MPOL_MF_MOVE);
}

/* Each of the three is away only briefly, so that most binds find it. */
static void hotplug(struct turn *turn)
{
	/* The kernel refuses while the block is isolated for a bind. */
	if (try_write("offline", DIMM_STATE) && !within(60, !try_write("offline", DIMM_STATE)))
		die("cannot offline the DIMM");
	usleep(roll(turn, 100000));
	write_text("online_movable", DIMM_STATE);
}

static void unbind_device(struct turn *turn)
{
	write_text(pci_name(), DRIVER_DIR "/unbind");
	usleep(roll(turn, 100000));
	write_text(pci_name(), DRIVER_DIR "/bind");
}

static void redeclare(struct turn *turn)
{
	write_text(DECLARED, IDS_DIR "/undeclare");
	usleep(roll(turn, 100000));
	write_text(DECLARED " hbm", IDS_DIR "/declare");
}

static void compact(struct turn *turn)
{
	try_write("1", "/sys/devices/system/node/node%zu/compact", 1 + roll(turn, 2));
}

/* Those without a weight take turns in one thread of their own. */
static struct operation {
	const char *name;
	void (*run)(struct turn *turn);
	size_t weight;
	_Atomic uint64_t count;
} operations[] = {
	{ "hotplug", hotplug }, { "unbind", unbind_device }, { "declare", redeclare },
	{ "compact", compact },
	{ "bind", bind_by_library, 8 }, { "ioctl", bind_by_ioctl, 8 }, { "junk", pass_junk, 6 },
	{ "ask", ask, 3 }, { "unmap", unmap, 2 }, { "mremap", remap, 1 }, { "protect", protect, 1 },
	{ "fork", fork_and_check, 1 }, { "swap", swap_out, 2 }, { "pin", pin_while_binding, 2 },
	{ "advise", advise, 3 }, { "mlock", lock_while_binding, 1 }, { "mbind", move_by_kernel, 1 },
	{ "outside", move_from_outside, 1 }, { "sample", sample, 4 },
};

static void perform(struct operation *operation, struct turn *turn)
{
	struct step *step = &trail[nr_steps++ % ARRAY_SIZE(trail)];

	if (operation->weight)
		pick_range(turn);
	*step = (struct step){ operation->name, *turn, seconds() };
	operation->run(turn);
	step->end = seconds();
	operation->count++;
}

static void *meddle(void *turn)
{
	while (!stopping) {
		struct operation *operation = &PICK(turn, operations);

		if (roll(turn, 8) < operation->weight && !(resting >> (operation - operations) & 1))
			perform(operation, turn);
	}
	return NULL;
}

static void *administer(void *turn)
{
	while (!stopping) {
		for (struct operation *operation = operations; !operation->weight; operation++) {
			perform(operation, turn);
			usleep(300000);
		}
		resting = roll(turn, 4) ? roll(turn, 1 << ARRAY_SIZE(operations)) : 0;
	}
	return NULL;
}

static bool all_were_done(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (!operations[i].count)
			return false;
	return true;
}

static void set_up(void)
{
	use_path(LIBRARY);
	set_swap(true);
	write_text("1", "/sys/kernel/mm/ksm/run");
	set_khugepaged(100);
	set_background_compaction(true);
	set_numa_balancing(true);
	write_text(DECLARED " hbm", IDS_DIR "/declare");
	if ((!try_driver("noncoherent=4") && !try_driver("pools=2")) || !exists(ID_DIR, NR_IDS - 2))
		die("cannot load the driver");

	if (mmap(ANSWERS, PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		die("cannot map a page for answers");
	for (size_t i = 0; i < NR_SLOTS; i++) {
		pthread_rwlockattr_t writers_first;

		pthread_rwlockattr_init(&writers_first);
		pthread_rwlockattr_setkind_np(&writers_first,
					      PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
		pthread_rwlock_init(&slots[i].lock, &writers_first);
		slots[i].addr = ARENA + i * 4 * SLOT;
		map_slot(&slots[i], false);
	}
}

static long setting(const char *name, long usual)
{
	return getenv(name) ? strtol(getenv(name), NULL, 10) : usual;
}

static void print_counts(long seed, double time)
{
	printf("# seed %ld, %.0f s, %lu checked writes, %lu pages placed; operations:", seed, time,
	       writes, pages_placed);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		printf(" %s %lu", operations[i].name, operations[i].count);
	printf("\n");
	fflush(stdout);
}

TEST(nothing_is_lost_or_leaked)
{
	struct turn turns[NR_WRITERS + NR_MEDDLERS + 2];
	pthread_t threads[ARRAY_SIZE(turns)];
	long seed = setting("STRESS_SEED", 1);
	double start;

	if (!exists(DIMM_STATE))
		SKIP(return, "needs the busy machine");
	set_up();

	start = seconds();
	for (size_t i = 0; i < ARRAY_SIZE(turns); i++) {
		turns[i] = (struct turn){ .seed = { i, seed, seed >> 16 } };
		ASSERT_EQ(0, pthread_create(&threads[i], NULL,
					    i < NR_WRITERS ? write_counts :
					    i < NR_WRITERS + NR_MEDDLERS ? meddle :
					    i == NR_WRITERS + NR_MEDDLERS ? administer : keep_by_heat, &turns[i]));
	}
	sleep(setting("STRESS_SECONDS", 8));
	EXPECT_TRUE(within(120, all_were_done()));
	stopping = true;
	for (size_t i = 0; i < ARRAY_SIZE(turns); i++)
		pthread_join(threads[i], NULL);
	print_counts(seed, seconds() - start);

	EXPECT_TRUE(pages_placed > 0);
	for (size_t i = 0; i < NR_SLOTS; i++)
		check_slot(&slots[i]);
	munmap(ARENA, NR_SLOTS * 4 * SLOT);

	/* A page that leaked on the device or the DIMM would make these hang. */
	unload_driver();
	write_text("offline", DIMM_STATE);
	set_swap(false);
}

/* With the stress gone, all anonymous memory must belong to a process. */
TEST(no_page_is_left_behind)
{
	if (!exists(DIMM_STATE))
		SKIP(return, "needs the busy machine");

	write_text("1", "/proc/sys/vm/compact_memory");
	EXPECT_TRUE(within(10, field(read_text("/proc/meminfo"), "\nActive(anon):") +
			       field(read_text("/proc/meminfo"), "\nInactive(anon):") <
			       field(read_text("/proc/meminfo"), "\nAnonPages:") +
			       field(read_text("/proc/meminfo"), "\nShmem:") + 1024))
		TH_LOG("%s", read_text("/proc/meminfo"));
}

TEST_HARNESS_MAIN
