// SPDX-License-Identifier: MIT
/* Lists the resident pages of all processes of a target as runs, and adds them up. */
#include "../os/mounts.h"
#include "../os/pagemap.h"
#include "array.h"
#include "bound.h"
#include "scan.h"
#include "sharing.h"
#include "survey.h"

/* All but the last 16 MiB, where x86 has a page that no call can look at. */
#define ADDRESS_SPACE	(SIZE_MAX - ((size_t)16 << 20) + 1)

/**
 * struct surveyor - the state of one survey
 * @survey: the result
 * @own: NULL, or the only ranges to look at
 * @lists_blocks: whether it is to have blocks
 * @job: NULL, or the job, in which what a program has bound itself is to stay
 * @scan: the current block
 * @sharing: the shared pages so far, in the order of their runs
 * @lacks_frames: whether the key of any of those is not its frame
 * @device: the file system that was looked up last
 * @device_has_cache: whether the kernel can drop its pages
 */
struct surveyor {
	struct survey *survey;
	struct own *own;
	bool lists_blocks;
	const struct job *job;
	struct scan scan;
	struct sharing sharing;
	bool lacks_frames;
	dev_t device;
	bool device_has_cache;
};

static uint64_t key_in_file(const struct mapping *mapping, const char *addr)
{
	return mix_bits(mix_bits(mapping->device) + mapping->inode) + mapping->offset + (size_t)(addr - mapping->addr);
}

/* Without frame numbers, a file's page goes by its offset, and one from before a fork by its address. */
static uint64_t key_of(struct surveyor *surveyor, const char *addr, uint64_t entry)
{
	if (entry & PM_FRAME)
		return entry & PM_FRAME;
	surveyor->lacks_frames = true;
	return entry & PM_FILE ? key_in_file(surveyor->scan.mapping, addr) : (uintptr_t)addr;
}

static uint8_t kind_of(const struct surveyor *surveyor, uint64_t entry)
{
	const struct mapping *mapping = surveyor->scan.mapping;
	uint8_t shared = (entry & (PM_PRESENT | PM_EXCLUSIVE)) == PM_PRESENT ? RUN_SHARED : 0;

	if (mapping->hugetlb_size)
		return shared | RUN_HUGETLB;
	if (!mapping->file)
		return shared | RUN_ANONYMOUS | (surveyor->scan.kind == MEMID_KIND_HUGE ? RUN_HUGE : 0);
	return shared | ((entry & PM_FILE) && surveyor->device_has_cache ? RUN_CACHE : 0);
}

/* Other processes may have other pages of a file's block, and a large folio keeps its alignment. */
static int add_block(struct surveyor *surveyor)
{
	struct scan *scan = &surveyor->scan;
	const struct mapping *mapping = scan->mapping;
	struct block block = { .addr = scan->addr, .process = (uint32_t)(scan->process - surveyor->survey->members.all) };
	size_t first = 0, end = scan->nr;

	scan_folios(scan, &block.order, &block.is_huge);
	if (mapping->file) {
		block.key = mix_bits(mix_bits(key_in_file(mapping, scan->addr) + scan->nr) + block.is_huge);
	} else {
		block.key = mix_bits(mix_bits((uint64_t)scan->process->pid) + (uintptr_t)scan->addr);
		while (!block.order && scan->places[first] == PLACE_ABSENT)
			first++;
		while (!block.order && scan->places[end - 1] == PLACE_ABSENT)
			end--;
	}
	block.first = (uint16_t)first;
	block.nr = (uint16_t)((end - first) * scan->unit / page_size());
	return array_append(surveyor->survey->blocks, surveyor->survey->nr_blocks, block);
}

/* Kept bindings have no limit to count against. After a fork, a table of all their pages would only take the program's memory. */
static bool counts_sharing(const struct surveyor *surveyor)
{
	return !surveyor->own || surveyor->own->is_hot;
}

static int add_runs(struct surveyor *surveyor)
{
	const struct scan *scan = &surveyor->scan;
	struct survey *survey = surveyor->survey;
	uint32_t pages = (uint32_t)(scan->unit / page_size()), block = NO_BLOCK;
	bool is_whole = scan_may_be_huge_page(scan);
	struct run *open = NULL;

	if (surveyor->lists_blocks && !scan->process->places_itself && !scan->mapping->hugetlb_size) {
		block = (uint32_t)survey->nr_blocks;
		if (add_block(surveyor))
			return -1;
	}

	for (size_t i = 0; i < scan->nr; i++) {
		char *addr = scan->addr + i * scan->unit;
		uint8_t kind = kind_of(surveyor, scan->entries[i]);
		int is_new = scan->places[i] != PLACE_ABSENT;

		if (is_new && (kind & RUN_SHARED) && counts_sharing(surveyor))
			is_new = sharing_add(&surveyor->sharing, key_of(surveyor, addr, scan->entries[i]));
		if (is_new < 0)
			return -1;

		if (!is_new) {
			open = NULL;
		} else if (open && open->place == scan->places[i] && open->kind == kind && (is_whole || (uintptr_t)addr % BLOCK_BYTES)) {
			open->nr += pages;
		} else {
			struct run run = { .addr = addr, .nr = pages, .place = scan->places[i], .block = block,
					   .kind = kind, .is_settled = scan->process->places_itself };

			if (array_append(survey->runs, survey->nr_runs, run))
				return -1;
			open = &survey->runs[survey->nr_runs - 1];
		}
	}
	return 0;
}

static int add_mapping(const struct mapping *mapping, void *context)
{
	struct surveyor *surveyor = context;
	const struct process *process = surveyor->scan.process;
	int more;

	if (mapping->file && mapping->device != surveyor->device) {
		surveyor->device = mapping->device;
		surveyor->device_has_cache = has_page_cache(&process->target, mapping->device);
	}

	scan_begin(&surveyor->scan, process, mapping);
	while ((more = scan_next(&surveyor->scan)) > 0)
		if (add_runs(surveyor))
			return -1;
	return more;
}

static int add_own_parts(const struct mapping *mapping, void *context)
{
	const struct own *own = ((struct surveyor *)context)->own;
	const char *end = mapping->addr + mapping->len;

	for (const struct own_range *range = own_range_from(own, mapping->addr);
	     range < own->ranges + own->nr_ranges && range->addr < end; range++) {
		struct mapping part = *mapping;

		part.addr = range->addr > mapping->addr ? range->addr : mapping->addr;
		part.len = min_size((size_t)(end - part.addr), (size_t)(range->addr + range->len - part.addr));
		part.offset += (size_t)(part.addr - mapping->addr);
		if (add_mapping(&part, context))
			return -1;
	}
	return 0;
}

static int settle_run(struct run *run, struct run *part, const struct nodemask *nodes, void *context)
{
	(void)part, (void)nodes, (void)context;
	run->is_settled = true;
	return 0;
}

/* Reads the policies after the pages, so that it knows those of all of them. A block whose pages stay is not worth sampling. */
static int spare_bound_runs(struct surveyor *surveyor, size_t first_run, size_t first_block)
{
	struct survey *survey = surveyor->survey;
	uint32_t last = NO_BLOCK;

	if (first_run == survey->nr_runs)
		return 0;
	if (visit_bound_runs(surveyor->job, surveyor->scan.process, survey->runs + first_run, survey->runs + survey->nr_runs,
			     settle_run, NULL))
		return -1;

	survey->nr_blocks = first_block;
	for (struct run *run = survey->runs + first_run; run < survey->runs + survey->nr_runs; run++) {
		run->kind |= surveyor->job->has_min_size ? 0 : RUN_UNBOUND;
		if (run->is_settled || run->block == NO_BLOCK) {
			run->block = NO_BLOCK;
			continue;
		}
		if (run->block != last)
			survey->blocks[survey->nr_blocks++] = survey->blocks[run->block];
		last = run->block;
		run->block = (uint32_t)survey->nr_blocks - 1;
	}
	return 0;
}

/* Returns 0, or -1 with errno as for process_open(). */
static int add_pages(struct surveyor *surveyor, struct process *process)
{
	size_t first_run = surveyor->survey->nr_runs, first_block = surveyor->survey->nr_blocks;
	int err = 0;

	if (process_open(process, surveyor->scan.machine->own.device))
		return -1;

	surveyor->scan.process = process;
	if (!borrows_memory(&surveyor->survey->members, process))
		err = visit_mapped_parts(&process->target, NULL, ADDRESS_SPACE, surveyor->own ? add_own_parts : add_mapping,
					 surveyor);
	if (!err && surveyor->job && !process->places_itself)
		err = spare_bound_runs(surveyor, first_run, first_block);
	if ((!err || errno != ENOMEM) && !process_is_unchanged(process)) {
		surveyor->survey->is_disturbed = true;
		errno = ESRCH;
		err = -1;
	}
	process_close(process);
	return err;
}

/* A process that was not seen whole gets no runs. They stay in the array, which is in step with the shared pages. */
static int add_process(struct surveyor *surveyor, struct process *process)
{
	struct survey *survey = surveyor->survey;
	size_t first = survey->nr_runs;

	if (!add_pages(surveyor, process)) {
		process->first_run = first;
		process->end_run = survey->nr_runs;
		survey->nr_processes++;
		return 0;
	}

	if (errno == EPERM || errno == EACCES) {
		survey->denied = process->pid;
		survey->nr_denied++;
	} else if (errno != ESRCH) {
		return fail_system("cannot look at process %d", process->pid);
	}
	return 0;
}

/* Replaces each run by its parts. @cut is given what is left of one, and shortens that to the next part. */
int survey_split(struct survey *survey, void (*cut)(struct run *run, void *context), void *context)
{
	size_t count = survey->nr_runs, *renumbered = calloc(count + 1, sizeof(*renumbered));
	struct run *runs = survey->runs;
	int err = 0;

	if (!renumbered)
		return fail_out_of_memory();

	survey->runs = NULL;
	survey->nr_runs = 0;
	for (size_t i = 0; !err && i < count; i++) {
		for (struct run *rest = &runs[i]; !err && rest->nr;) {
			struct run part = *rest;

			cut(&part, context);
			err = array_append(survey->runs, survey->nr_runs, part);
			rest->addr += part.nr * page_size();
			rest->nr -= part.nr;
		}
		renumbered[i + 1] = survey->nr_runs;
	}
	for (size_t i = 0; i < survey->members.count; i++) {
		struct process *process = &survey->members.all[i];

		process->first_run = renumbered[process->first_run];
		process->end_run = renumbered[process->end_run];
	}
	free(renumbered);
	free(runs);
	return err;
}

/* The shared pages of @run are those from *@context on. */
static void cut_at_outsiders(struct run *run, void *context)
{
	uint32_t nr = run->nr, unit = run->kind & RUN_HUGETLB ? nr : 1;
	const struct shared_page **page = context;
	bool is_internal;

	if (!(run->kind & RUN_SHARED))
		return;
	is_internal = (*page)->is_internal;
	for (run->nr = 0; run->nr < nr && (*page)->is_internal == is_internal; ++*page)
		run->nr += unit;
	run->kind |= is_internal ? RUN_INTERNAL : 0;
}

/* Gives the shared pages that only the target maps runs of their own. Moving those takes CAP_SYS_NICE. */
static int mark_internal_runs(struct surveyor *surveyor)
{
	const struct shared_page *page = surveyor->sharing.pages;

	if (!page || surveyor->lacks_frames || target_move_pages(&own_target, 0, NULL, NULL, NULL, MPOL_MF_MOVE_ALL) ||
	    !sharing_find_internal(&surveyor->sharing))
		return 0;
	return survey_split(surveyor->survey, cut_at_outsiders, &page);
}

/* Adds @pages of the kind of @run, which may be negative, to the counts for its place. */
void survey_count(struct survey *survey, const struct machine *machine, const struct run *run, int64_t pages)
{
	size_t index = min_size((size_t)run->place, machine->ids->count);

	survey->pages[index] += (uint64_t)pages;
	if (run->kind & RUN_CACHE)
		survey->cache[index] += (uint64_t)pages;
}

static int add_members(struct surveyor *surveyor)
{
	struct survey *survey = surveyor->survey;

	surveyor->scan.is_alone = survey->members.count == 1;
	survey->nr_denied = survey->members.unseen;
	for (size_t i = 0; i < survey->members.count; i++) {
		struct process *process = &survey->members.all[i];

		if (add_process(surveyor, process))
			return -1;
		for (size_t run = process->first_run; run < process->end_run; run++)
			survey_count(survey, surveyor->scan.machine, &survey->runs[run], survey->runs[run].nr);
	}
	return mark_internal_runs(surveyor);
}

/* The caller frees @survey, also after a failure. */
int survey_take(struct survey *survey, const struct memid_target *handle, const struct machine *machine, unsigned int flags)
{
	struct surveyor surveyor = { .survey = survey, .lists_blocks = flags & SURVEY_BLOCKS, .own = handle->own,
				     .job = handle->job };
	int err;

	*survey = (struct survey){
		.pages = calloc(machine->ids->count + 1, sizeof(*survey->pages)),
		.cache = calloc(machine->ids->count + 1, sizeof(*survey->cache)),
	};
	if (!survey->pages || !survey->cache)
		return fail_out_of_memory();

	err = scan_init(&surveyor.scan, machine, flags & SURVEY_REVEALS) ?: list_members(handle, &survey->members) ?:
	      (handle->own ? own_read_bindings(handle->own) : 0) ?: add_members(&surveyor);
	sharing_free(&surveyor.sharing);
	scan_destroy(&surveyor.scan);
	return err;
}

void survey_usage(const struct survey *survey, const struct machine *machine, struct memid_usage *usage)
{
	*usage = (struct memid_usage){ .processes = (uint32_t)survey->nr_processes, .denied = (uint32_t)survey->nr_denied };
	for (size_t i = 0; i <= machine->ids->count; i++) {
		uint64_t bytes = survey->pages[i] * page_size();

		usage->resident += bytes;
		if (i == machine->ids->count || usage->nr_ids == ARRAY_SIZE(usage->ids)) {
			usage->unknown += bytes;
		} else if (bytes) {
			usage->ids[usage->nr_ids] = machine->ids->entries[i].id;
			usage->bytes[usage->nr_ids++] = bytes;
		}
	}
}

/* Fails unless every process of the target was there to be seen. */
int survey_check(const struct survey *survey, const struct memid_target *handle)
{
	if (survey->nr_denied && !survey->denied)
		return fail(EPERM, "the cgroup has processes outside this pid namespace; run this on the host");
	if (survey->nr_denied)
		return fail(EPERM, "no permission for process %d%s; %s", survey->denied,
			    survey->nr_denied > 1 ? " and others" : "",
			    geteuid() ? "run as root, or name a dumpable process of your own" :
					"that takes CAP_SYS_PTRACE and move_pages(2)");
	if (survey->nr_processes)
		return 0;
	if (survey->is_disturbed)
		return fail(EAGAIN, "the target keeps calling exec; try again");
	return handle->pid ? fail(ESRCH, "process %d has exited, or has no memory of its own", handle->pid) :
			     fail(ESRCH, "the cgroup has no processes; /proc/PID/cgroup names that of a process");
}

/* Keeps errno. */
void survey_free(struct survey *survey)
{
	free(survey->members.all);
	free(survey->runs);
	free(survey->blocks);
	free(survey->pages);
	free(survey->cache);
	*survey = (struct survey){};
}
