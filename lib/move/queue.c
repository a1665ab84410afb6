// SPDX-License-Identifier: MIT
/* Takes room for the runs that go to each id, moves them in batches, and books what has arrived. */
#include "../base/debug.h"
#include "../os/room.h"
#include "array.h"
#include "queue.h"

/* The caller hears of progress, and may cancel, after this many bytes of base pages at most. */
#define MAX_BATCH	((size_t)64 << 20)

/* Huge pages move this many times as fast, so a batch can hold more of them. */
#define HUGE_SPEEDUP	4

/* A node with this many blocks free needs no closer look at its room. */
#define PLENTY_BLOCKS	16

/* Near the end of a node's room, scattered pages would each get a budget and a system call of their own. */
#define MIN_BUDGET	128

int tell_progress(const struct move *move)
{
	if (!move->options.progress || move->options.progress(move->report, move->options.context))
		return 0;
	return fail(ECANCELED, "the move was stopped");
}

/* The bytes of base pages that take as long to move to @place as @run. The module may have to split a huge page. */
static size_t work_of(const struct pass *pass, const struct run *run, int place)
{
	bool stays_huge = (run->kind & RUN_HUGE) && is_whole_node(pass->machine, place) && !pass->process->needs_module;

	return run->nr * page_size() / (stays_huge ? HUGE_SPEEDUP : 1);
}

static bool bars_only_devices(uint8_t reason)
{
	return reason == PMBIND_LEFT_LOCKED || reason == PMBIND_LEFT_SWAP_CACHE || reason == PMBIND_LEFT_TAGGED;
}

/* Whether the id has turned down this kind of page, which a later one may take. */
static bool is_refused(const struct pass *pass, const struct run *run, int place)
{
	return run->stuck && !is_whole_node(pass->machine, place) && run->reason != run->refusal &&
	       (bars_only_devices(run->reason) ? !run->refusal : run->reason == PMBIND_LEFT_KSM ||
								 run->reason == PMBIND_LEFT_HUGE);
}

static void settle_transfer(struct pass *pass, struct queue *queue, const struct transfer *transfer)
{
	struct run *run = transfer->run;
	uint32_t freed = run->nr - transfer->arrived - run->stuck;
	int place = queue->batch.place;

	pass->held -= (uint64_t)(charge_for(pass, run, place) * (run->nr - transfer->arrived));
	if (is_refused(pass, run, place) && run->stuck == run->nr) {
		run->refusal = run->reason;
		run->is_settled = false;
		pass->has_refusals = true;
		return;
	}
	pass->needs_round |= is_refused(pass, run, place);

	pass->held -= is_limited(pass, run->place) ? freed : 0;
	pass->outcome->moved += transfer->arrived;
	pass->move->report->moved += transfer->arrived * page_size();

	survey_count(&pass->survey, pass->machine, run, -(int64_t)(run->nr - run->stuck));
	run->place = place;
	run->kind |= transfer->arrived ? RUN_MOVED : 0;
	survey_count(&pass->survey, pass->machine, run, transfer->arrived);

	if (run->stuck && (run->reason == PMBIND_LEFT_NO_ROOM || run->reason == PMBIND_LEFT_QUOTA) &&
	    !(run->kind & RUN_HUGETLB)) {
		queue->is_full = true;
		pass->needs_round = true;
	}
}

/* Others have taken the room. The runs are offered again, on a new budget. */
static void take_back_untried(struct pass *pass, struct queue *queue)
{
	struct batch *batch = &queue->batch;

	while (batch->count > batch->next) {
		struct run *run = batch->transfers[--batch->count].run;

		pass->held -= (uint64_t)(charge_for(pass, run, batch->place) * run->nr);
		leave_run(run, PMBIND_LEFT_NO_ROOM);
		run->is_settled = false;
	}
	queue->budget.left = 0;
	pass->has_refusals = true;
}

/* Moves what waits for one id. It is no failure if the process has ended or changed meanwhile. */
static int flush_queue(struct pass *pass, struct queue *queue)
{
	struct batch *batch = &queue->batch;

	if (!batch->count)
		return 0;

	debug("process %d: %zu pages in %zu runs go to id %u", pass->process->pid, batch->pages, batch->count,
	      id_at(pass->machine, batch->place)->id);
	batch->process = pass->process;
	batch->error = 0;
	batch->is_short = false;
	batch->own = pass->move->handle->own;
	if (!is_dry_run(pass))
		batch_move(batch);
	if (batch->is_short)
		take_back_untried(pass, queue);
	for (size_t i = 0; i < batch->count; i++)
		settle_transfer(pass, queue, &batch->transfers[i]);
	batch->count = 0;
	batch->pages = 0;
	queue->work = 0;

	errno = batch->error;
	if (errno && errno != ESRCH && errno != EPERM)
		return fail_system("cannot move the pages of process %d", pass->process->pid);
	pass->needs_round |= errno;
	return tell_progress(pass->move);
}

int flush_queues(struct pass *pass)
{
	for (size_t i = 0; i < pass->machine->ids->count; i++)
		if (flush_queue(pass, &pass->queues[i]))
			return -1;
	return 0;
}

static int measure_free(void *context, uint64_t *pages)
{
	const struct batch *batch = context;

	*pages = free_pages_of(batch->machine, batch->place);
	return 0;
}

/* Renews the budget with half of what the module calls free, if that is plenty. The batch then watches the room itself. */
static void renew_from_plenty(struct queue *queue, const struct run *run)
{
	struct batch *batch = &queue->batch;
	struct budget *budget = &queue->budget;
	uint64_t free = free_pages_of(batch->machine, batch->place), plenty = PLENTY_BLOCKS * BLOCK_BYTES / page_size();
	uint64_t wanted = max_size(run->nr, min_size(free / 2, HUGE_SPEEDUP * MAX_BATCH / page_size()));

	batch->least_free = 0;
	if (free < plenty)
		return;

	budget->measure = measure_free;
	budget->context = batch;
	budget->claim.never_waits = true;
	if (budget_spend(budget, node_at(batch->machine, batch->place), wanted) > 0) {
		budget->left += wanted;
		batch->least_free = plenty / 4;
	}
	budget->measure = NULL;
	budget->context = NULL;
	budget->claim.never_waits = false;
}

/* The target's own cache is no room, or a file that is larger than the node would push itself out. */
static int spend_budget(struct pass *pass, struct queue *queue, const struct run *run)
{
	int place = queue->batch.place, node = node_at(pass->machine, place), fits;
	uint32_t nr = run->nr;

	if (queue->budget.left < nr) {
		queue->budget.left = 0;
		renew_from_plenty(queue, run);
	}
	queue->budget.may_drain = true;
	queue->budget.kept_cache = pass->survey.cache[place];
	if (queue->budget.left < nr && nr < MIN_BUDGET && budget_spend(&queue->budget, node, MIN_BUDGET) > 0)
		queue->budget.left += MIN_BUDGET;
	fits = budget_spend(&queue->budget, node, nr);
	if (fits || !target_drain(&pass->machine->own, id_at(pass->machine, place)->id))
		return fits;
	return budget_spend(&queue->budget, node, nr);
}

/*
 * Returns 1 if there is room for @run, which is then taken, 0 if not, or -1. Room is measured
 * only while the queue is empty. The module guards the ids that are not whole nodes.
 */
static int take_room(struct pass *pass, struct queue *queue, const struct run *run)
{
	int place = queue->batch.place, fits = 1;
	bool has_budget = is_whole_node(pass->machine, place) && !is_dry_run(pass);

	if (((run->kind & RUN_HUGETLB) || queue->work + work_of(pass, run, place) > MAX_BATCH ||
	     (has_budget && queue->budget.left < run->nr)) && flush_queue(pass, queue))
		return -1;
	if (run->kind & RUN_HUGETLB) {
		queue->batch.least_free = 0;
		queue->budget.left = 0;
		queue->assumed_hugetlb += is_dry_run(pass) ? run->nr : 0;
		return hugetlb_room(node_at(pass->machine, place), run->nr * page_size()) >=
		       max_size(run->nr, queue->assumed_hugetlb);
	}
	if (queue->is_full)
		return 0;

	if (has_budget) {
		fits = spend_budget(pass, queue, run);
	} else if (is_dry_run(pass)) {
		fits = queue->assumed_room >= run->nr;
		queue->assumed_room -= fits ? run->nr : 0;
	}
	queue->is_full = !fits;
	return fits;
}

/* Why @run cannot go to @place, whatever room that has; or NO_REASON. */
uint8_t skip_reason(const struct pass *pass, const struct run *run, int place)
{
	if (run->place == PLACE_HIDDEN)
		return PMBIND_LEFT_BUSY;
	if (!(run->kind & RUN_ANONYMOUS) && pass->process->needs_module)
		return PMBIND_LEFT_DENIED;
	if ((run->kind & (RUN_SHARED | RUN_INTERNAL)) == RUN_SHARED)
		return PMBIND_LEFT_SHARED;
	if (!(run->kind & RUN_ANONYMOUS) && !is_whole_node(pass->machine, place))
		return run->kind & RUN_HUGETLB ? PMBIND_LEFT_HUGETLB : PMBIND_LEFT_FILE;
	if (run->refusal && (bars_only_devices(run->refusal) ? pass->machine->ids->sources[place] == SOURCE_DEVICE :
							      !is_whole_node(pass->machine, place)))
		return run->refusal;
	return NO_REASON;
}

/* Returns 1 if @run has been queued for @place, 0 if it is left behind for now, or -1. */
int offer_run(struct pass *pass, struct run *run, int place)
{
	struct queue *queue = &pass->queues[place];
	struct transfer transfer = { .run = run, .arrived = is_dry_run(pass) ? run->nr : 0 };
	uint8_t reason = skip_reason(pass, run, place);
	int fits = reason == NO_REASON ? take_room(pass, queue, run) : 0;

	leave_run(run, fits || reason != NO_REASON ? reason : PMBIND_LEFT_NO_ROOM);
	if (fits <= 0)
		return fits;
	if (array_append(queue->batch.transfers, queue->batch.count, transfer))
		return -1;

	queue->batch.pages += run->nr;
	queue->work += work_of(pass, run, place);
	pass->held += (uint64_t)(charge_for(pass, run, place) * run->nr);
	run->is_settled = true;
	return 1;
}

/* No fault lands on a device, so a job's pages on one that its list lacks were put there on purpose. */
bool was_put_on_device(const struct pass *pass, const struct run *run, const struct list *list)
{
	return pass->move->handle->job && id_at(pass->machine, run->place) &&
	       pass->machine->ids->sources[run->place] == SOURCE_DEVICE && !list_has(list, run->place);
}

/* The one of @lists that @run follows. Interleaves may share an id, and one must not undo the stripes that another has there. */
const struct list *list_for(const struct pass *pass, const struct lists *lists, const struct run *run)
{
	const struct own *own = pass->move->handle->own;

	if (own)
		return &lists->all[own_range_from(own, run->addr)->policy];
	for (const struct list *list = lists->all; list < lists->all + lists->count; list++)
		if (list->mode == PMBIND_INTERLEAVE && list->count &&
		    list->places[first_entry_for(run, list->mode) % list->count] == run->place)
			return list;
	return list_for_node(lists, node_at(pass->machine, run->place));
}

/* Gives the open process its lists. One of a group that can use none gets none, and fails the pass at its end. */
int take_lists(struct pass *pass, struct lists *lists)
{
	const struct move *move = pass->move;
	int err = move->handle->own ? resolve_own_lists(lists, pass->machine, move->handle->own) :
				      resolve_lists(lists, pass->machine, pass->process, move->text, pass->limited_class);

	if (!err || move->handle->pid || (errno != ENODEV && errno != EINVAL))
		return err;
	pass->confined = pass->process->pid;
	lists->count = 0;
	return 0;
}

/* Opens @process, runs @work, and moves what that has queued. */
int work_on(struct pass *pass, struct process *process, int (*work)(struct pass *pass))
{
	const struct own *own = pass->move->handle->own;
	int err;

	if (process->first_run == process->end_run)
		return 0;
	if (process_open(process, pass->machine->own.device)) {
		pass->needs_round = true;
		return errno == ESRCH || errno == EPERM ? 0 : fail_system("cannot open process %d", process->pid);
	}

	/* Only the module is sure to spare a mapping that has taken the address of a kept range. */
	process->needs_module |= own && !own->is_hot;
	pass->process = process;
	do {
		pass->has_refusals = false;
		err = work(pass) ?: flush_queues(pass);
	} while (!err && pass->has_refusals);
	free(pass->lists.all);
	pass->lists = (struct lists){};
	process_close(process);
	return err;
}
