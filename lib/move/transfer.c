// SPDX-License-Identifier: MIT
/*
 * Moves the runs of one step of a batch. The module takes anonymous base pages, and
 * move_pages(2) the rest.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "transfer.h"

/* A call of the module costs as much as this many pages of move_pages(2) gain by it. */
#define SHORT_RUN	8

#define MOVE_ATTEMPTS	3

static uint8_t main_reason(const struct pmbind_report *report)
{
	uint8_t most = PMBIND_LEFT_NO_ROOM;

	for (uint8_t reason = 0; reason < PMBIND_LEFT_MAX; reason++)
		if (reason != PMBIND_LEFT_ABSENT && report->left[reason] > report->left[most])
			most = reason;
	return most;
}

static void move_by_module(struct batch *batch, struct transfer *transfer)
{
	bool has_syscall = is_whole_node(batch->machine, batch->place) && !batch->process->needs_module;
	uint64_t id = id_at(batch->machine, batch->place)->id, placed = 0;
	const struct run *run = transfer->run;
	struct pmbind_args args = {
		.size = sizeof(args),
		.mode = PMBIND_PREFERRED,
		.flags = (run->kind & RUN_INTERNAL ? PMBIND_F_MOVE_ALL : PMBIND_F_MOVE) | (has_syscall ? PMBIND_F_NO_SPLIT : 0) |
			 (batch->own ? PMBIND_F_WHILE_KEPT : 0) | (run->kind & RUN_UNBOUND ? PMBIND_F_WHILE_UNBOUND : 0),
		.nr_ids = 1,
		.addr = (uintptr_t)run->addr,
		.len = run->nr * page_size(),
		.ids = (uintptr_t)&id,
		.placed = (uintptr_t)&placed,
		.threads = 1,
		.process = process_for_module(batch->process),
	};
	uint8_t reason;
	int err;

	do
		err = ioctl(batch->process->target.device, MEMORYIDS_IOC_PMBIND, &args);
	while (err && errno == EINTR);

	transfer->arrived = (uint32_t)placed;
	reason = main_reason(&args.report);
	if (!err)
		leave_transfer(transfer, (uint32_t)(run->nr - placed - args.report.left[PMBIND_LEFT_ABSENT]), reason,
			       has_syscall && (reason == PMBIND_LEFT_HUGE || reason == PMBIND_LEFT_KSM));
	else if (errno == ESTALE && batch->own)
		leave_transfer(transfer, 0, NO_REASON, false);
	else if (errno == ESTALE)
		leave_transfer(transfer, run->nr - transfer->arrived, PMBIND_LEFT_BUSY, false);
	else if (errno == EFAULT)
		leave_transfer(transfer, run->nr - transfer->arrived, PMBIND_LEFT_BUSY, has_syscall);
	else if (errno == EINVAL || errno == ENODEV)
		leave_transfer(transfer, run->nr - transfer->arrived, PMBIND_LEFT_NO_ROOM, false);
	else
		batch->error = errno;
}

/* Only the module can tell a range's node policy from a thread's that reads the same, so it sees all runs of a job. */
static bool is_for_module(const struct batch *batch, const struct run *run)
{
	const struct machine *machine = batch->machine;

	if (!target_has_device(&batch->process->target) || !(run->kind & RUN_ANONYMOUS))
		return false;
	return (run->nr >= SHORT_RUN && !(run->kind & RUN_HUGE)) || (run->kind & RUN_UNBOUND) ||
	       !is_whole_node(machine, batch->place) || batch->process->needs_module ||
	       (id_at(machine, run->place) && machine->ids->sources[run->place] == SOURCE_DEVICE);
}

static void add_pages(struct call *call, const struct run *run, size_t first, size_t nr)
{
	for (size_t i = first; i < first + nr; i++)
		call->pages[call->count++] = run->addr + i * page_size();
}

/*
 * Moves the pages of @call, or with no @flag asks where they are. Returns false if it could not.
 * The call takes only a number, so check just before it that the number has not passed on.
 */
static bool call_kernel(struct batch *batch, struct call *call, int flag)
{
	int node = node_at(batch->machine, batch->place);

	for (size_t i = 0; i < call->count; i++) {
		call->nodes[i] = node;
		call->results[i] = -EBUSY;
	}
	if (!process_is_unchanged(batch->process))
		errno = ESRCH;
	else if (target_move_pages(&batch->process->target, call->count, call->pages, flag ? call->nodes : NULL,
				   call->results, flag) >= 0)
		return true;

	/* The node has less room than it seemed, went offline or left the cpuset. */
	if (!flag || (errno != ENOMEM && errno != ENODEV && errno != EACCES))
		batch->error = errno == EINVAL ? ESRCH : errno;
	return false;
}

static bool is_due(const struct transfer *transfer, int flag)
{
	return transfer->needs_syscall && (flag == MPOL_MF_MOVE_ALL) == !!(transfer->run->kind & RUN_INTERNAL);
}

static bool may_be_huge_page(const struct transfer *transfer, int flag)
{
	return is_due(transfer, flag) && addresses_of(transfer->run) == huge_page_size() / page_size();
}

static uint32_t count_results(const int *results, size_t nr, int lowest, int highest)
{
	uint32_t count = 0;

	for (size_t i = 0; i < nr; i++)
		count += results[i] >= lowest && results[i] <= highest;
	return count;
}

/* Where the pages that have arrived end, from @transfer on. The module answers for all of its neighbours up to @end in one step. */
static const char *end_of_arrived(struct batch *batch, struct call *call, const struct transfer *transfer, const struct transfer *end)
{
	const struct memid_info *id = id_at(batch->machine, batch->place);
	const struct run *run = transfer->run;
	struct memid_extent first = {};

	if (target_has_device(&batch->process->target)) {
		while (transfer + 1 < end && transfer[1].run->addr == end_of(transfer->run))
			transfer++;
		process_where(batch->process, run->addr, (size_t)(end_of(transfer->run) - run->addr), &first, 1, 0);
		return run->addr + (first.id == (int)id->id ? first.len : 0);
	}

	if (!call_reserve(call, batch, run->nr))
		return run->addr;
	add_pages(call, run, 0, run->nr);
	return call_kernel(batch, call, 0) && count_results(call->results, run->nr, id->node, id->node) == run->nr ? end_of(run) : run->addr;
}

/* One address moves a whole huge page, and each further one would make the kernel end its batch. */
static void move_huge_pages(struct batch *batch, struct call *call, struct transfer *first, struct transfer *end,
			    int flag)
{
	const char *from = NULL, *to = NULL;
	struct transfer *transfer;

	if (!call_reserve(call, batch, (size_t)(end - first)))
		return;
	for (transfer = first; transfer < end; transfer++)
		if (may_be_huge_page(transfer, flag))
			add_pages(call, transfer->run, 0, 1);
	if (call->count)
		call_kernel(batch, call, flag);

	for (transfer = first; transfer < end && !batch->error; transfer++) {
		if (!may_be_huge_page(transfer, flag))
			continue;
		if (transfer->run->addr < from || transfer->run->addr >= to) {
			from = transfer->run->addr;
			to = end_of_arrived(batch, call, transfer, end);
		}
		if (end_of(transfer->run) <= to) {
			transfer->arrived = transfer->run->nr;
			leave_transfer(transfer, 0, NO_REASON, false);
		}
	}
}

/* Tries every page once, and then asks where they are: the results of a move mislead about large pages. */
static void move_every_page(struct batch *batch, struct call *call, struct transfer *first, struct transfer *end,
			    int flag)
{
	int node = node_at(batch->machine, batch->place);
	struct transfer *transfer;
	const int *results;
	size_t count = 0;
	bool had_room;

	for (transfer = first; transfer < end; transfer++)
		count += is_due(transfer, flag) ? addresses_of(transfer->run) : 0;
	if (!count || !call_reserve(call, batch, count))
		return;
	for (transfer = first; transfer < end; transfer++)
		if (is_due(transfer, flag))
			add_pages(call, transfer->run, 0, addresses_of(transfer->run));

	had_room = call_kernel(batch, call, flag);
	for (transfer = first, results = call->results; transfer < end; transfer++) {
		if (!is_due(transfer, flag))
			continue;
		transfer->run->reason = count_results(results, addresses_of(transfer->run), -EACCES, -EACCES) ?
					PMBIND_LEFT_SHARED : had_room ? PMBIND_LEFT_BUSY : PMBIND_LEFT_NO_ROOM;
		results += addresses_of(transfer->run);
	}
	if (batch->error || !call_kernel(batch, call, 0))
		return;

	for (transfer = first, results = call->results; transfer < end; transfer++) {
		struct run *run = transfer->run;
		uint32_t nr = (uint32_t)addresses_of(run), pages_each = run->kind & RUN_HUGETLB ? run->nr : 1;

		if (!is_due(transfer, flag))
			continue;
		transfer->arrived = count_results(results, nr, node, node) * pages_each;
		leave_transfer(transfer, count_results(results, nr, 0, INT_MAX) * pages_each - transfer->arrived, run->reason,
			       run->reason == PMBIND_LEFT_BUSY);
		results += nr;
	}
}

/* A large page that cannot move ends the call early, so the later attempts take a run at a time. */
static void move_with_flag(struct batch *batch, struct call *call, struct transfer *first, struct transfer *end,
			   int flag)
{
	if (batch->error)
		return;
	move_huge_pages(batch, call, first, end, flag);
	move_every_page(batch, call, first, end, flag);
	for (struct transfer *transfer = first; transfer < end; transfer++)
		for (int attempt = 1; attempt < MOVE_ATTEMPTS && !batch->error; attempt++)
			move_every_page(batch, call, transfer, transfer + 1, flag);
}

/* Afterwards, only those that the module has not dealt with need the system call. */
void transfer_by_module(struct batch *batch, struct transfer *first, struct transfer *end)
{
	for (struct transfer *transfer = first; transfer < end && !batch->error; transfer++)
		if (transfer->needs_syscall && is_for_module(batch, transfer->run))
			move_by_module(batch, transfer);
}

void transfer_by_syscall(struct batch *batch, struct call *call, struct transfer *first, struct transfer *end)
{
	move_with_flag(batch, call, first, end, MPOL_MF_MOVE);
	move_with_flag(batch, call, first, end, MPOL_MF_MOVE_ALL);
}

/* Makes room in @call for @count addresses, and empties it. Returns false if it could not, and then sets the error of @batch. */
bool call_reserve(struct call *call, struct batch *batch, size_t count)
{
	call->count = 0;
	if (count <= call->size)
		return true;

	call_free(call);
	call->pages = reallocarray(NULL, count, sizeof(*call->pages));
	call->nodes = reallocarray(NULL, count, sizeof(*call->nodes));
	call->results = reallocarray(NULL, count, sizeof(*call->results));
	call->size = call->pages && call->nodes && call->results ? count : 0;
	if (!call->size)
		batch->error = ENOMEM;
	return call->size;
}

void call_free(const struct call *call)
{
	free(call->pages);
	free(call->nodes);
	free(call->results);
}
