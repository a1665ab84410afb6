// SPDX-License-Identifier: MIT
/* Binds a range so that each page goes to the list of the thread that first touches it. */
#include <dirent.h>
#include <stdlib.h>

#include "../base/error.h"
#include "../base/ranges.h"
#include "../base/sysfs.h"
#include "../base/threads.h"
#include "../ids/ids.h"
#include "../ids/policy.h"
#include "../os/estimate.h"
#include "../os/nodemask.h"
#include "../os/resident.h"
#include "../os/room.h"
#include "../os/target.h"
#include "bind.h"
#include "steer.h"

/* An OpenMP runtime pins the main thread long before it starts the others. */
int omp_get_num_places(void) __attribute__((weak));
int omp_get_place_num_procs(int place) __attribute__((weak));
void omp_get_place_proc_ids(int place, int *cpus) __attribute__((weak));

/**
 * struct choice - what the text means for the CPUs of the process
 * @policy: what it means for the last of them
 * @firsts: the node of the first id for each
 * @listed: the nodes of all their ids
 * @routes: the nodes of the list, for each node that has any of them
 * @nr_routes: how many there are
 * @suits_faults: whether each is a preferred list that starts with a whole node
 */
struct choice {
	struct memid_policy policy;
	struct nodemask firsts;
	struct nodemask listed;
	struct route *routes;
	size_t nr_routes;
	bool suits_faults;
};

/* Ranges that were left to faults earlier. Their untouched pages still need room. */
static struct ranges promised = RANGES_INIT;

static void after_fork(void)
{
	ranges_after_fork(&promised);
}

static void prepare(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static void add_threads(struct cpus *cpus)
{
	DIR *threads = opendir("/proc/self/task");
	struct dirent *thread;
	struct cpus own;

	sched_getaffinity(0, sizeof(*cpus), cpus->sets);
	if (!threads)
		return;
	while ((thread = readdir(threads)))
		if (!sched_getaffinity(number_after("", thread->d_name), sizeof(own), own.sets))
			CPU_OR_S(sizeof(own), cpus->sets, cpus->sets, own.sets);
	closedir(threads);
}

static void add_openmp_places(struct cpus *cpus)
{
	int count = omp_get_num_places ? omp_get_num_places() : 0;

	for (int place = 0; place < count; place++) {
		int size = omp_get_place_num_procs(place), *members = calloc((size_t)size + 1, sizeof(int));

		if (!members)
			return;
		omp_get_place_proc_ids(place, members);
		for (int i = 0; i < size; i++)
			CPU_SET_S((size_t)members[i], sizeof(*cpus), cpus->sets);
		free(members);
	}
}

static void add_to_route(struct route *route, int node, const struct nodemask *allowed)
{
	for (unsigned int i = 0; i < route->count; i++)
		if (route->nodes[i] == node)
			return;
	if (!route->count || nodemask_has(allowed, node))
		route->nodes[route->count++] = node;
}

/* After a preferred list comes any memory, of which the CPU's own is the nearest. */
static int add_route(struct choice *choice, int from, const struct memid_list *ids)
{
	struct route *routes = reallocarray(choice->routes, choice->nr_routes + 1, sizeof(*routes)), *route;
	struct nodemask allowed = target_allowed_nodes(&own_target);

	if (!routes)
		return fail(ENOMEM, "out of memory while resolving a policy");
	choice->routes = routes;
	route = &routes[choice->nr_routes++];
	*route = (struct route){ .from = from };
	for (size_t i = 0; i < choice->policy.nr_ids; i++) {
		const struct memid_info *info = memid_list_find(ids, choice->policy.ids[i]);

		if (info && ids->sources[info - ids->entries] != SOURCE_DEVICE) {
			add_to_route(route, info->node, &allowed);
			nodemask_add(&choice->listed, info->node);
		}
	}
	add_to_route(route, from, &allowed);
	return 0;
}

static int choose(struct choice *choice, const char *text, const struct memid_list *ids)
{
	char *nodes = sysfs_line(SYSFS_NODES "/has_cpu");
	struct cpus cpus = {};
	int node, err = 0;

	add_threads(&cpus);
	add_openmp_places(&cpus);
	choice->suits_faults = true;
	numbers_for_each(node, nodes) {
		int cpu = first_cpu_in(&cpus, node);
		const struct memid_info *first;

		if (cpu < 0)
			continue;
		err = policy_resolve_for(&choice->policy, text, ids, cpu, node);
		first = err || choice->policy.mode != PMBIND_PREFERRED ? NULL :
			memid_list_find(ids, choice->policy.ids[0]);
		choice->suits_faults = first && list_sole_id_of(ids, first->node) == first;
		if (choice->suits_faults)
			err = add_route(choice, node, ids);
		if (err || !choice->suits_faults)
			break;
		nodemask_add(&choice->firsts, first->node);
	}
	free(nodes);
	return err;
}

/* Whether it matters which CPU of the process touches a page. If so, @listed has the nodes of their lists. */
bool first_touch_matters(const char *text, struct nodemask *listed)
{
	struct memid_list *ids = list_new_unmeasured();
	struct choice choice = {};
	bool matters = ids && !choose(&choice, text, ids) && choice.suits_faults && nodemask_count(&choice.firsts) > 1;

	*listed = choice.listed;
	free(choice.routes);
	memid_list_free(ids);
	return matters;
}

/* A fault goes elsewhere rather than drop page cache, so only what is free will do. */
static bool fits_on(int node, size_t len)
{
	struct node_memory memory;

	len += ranges_prune(&promised, absent_bytes);
	if (surely_has_room(node, len / page_size(), ALL_CACHE))
		return true;
	return !read_node_memory(node, &memory) && len / page_size() <= memory.above_high + memory.parked;
}

static int bind_chosen(char *addr, size_t len, const struct choice *choice, const struct memid_list *ids)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!choice->suits_faults || !nodemask_count(&choice->firsts))
		return 1;
	if (nodemask_count(&choice->firsts) > 1) {
		if (memid_bind(addr, len, NULL, 0))
			return -1;
		return steer_range(addr, len, choice->routes, choice->nr_routes) ? 1 : 0;
	}

	pthread_once(&once, prepare);
	ranges_remove(&promised, addr, len);
	if (!fits_on(memid_list_find(ids, choice->policy.ids[0])->node, len) ||
	    mbind(NULL, 0, MPOL_DEFAULT, NULL, 0, 0))
		return 1;
	if (memid_bind(addr, len, &choice->policy, 0))
		return -1;
	ranges_add(&promised, addr, len, SIZE_MAX);
	return 0;
}

int memid_bind_first_touch(void *addr, size_t len, const char *text)
{
	size_t head = (uintptr_t)addr % page_size();
	struct choice choice = {};
	struct memid_list *ids;
	int result;

	if (!text)
		return fail(EINVAL, "memid_bind_first_touch() needs the text of a policy");
	if (len > SIZE_MAX / 2)
		return fail(EINVAL, "%zu bytes at %p run past the end of memory", len, addr);

	ids = list_new_unmeasured();
	result = !ids ? -1 : choose(&choice, text, ids) ?:
		 bind_chosen((void *)((uintptr_t)addr - head), len ? round_up(len + head, page_size()) : 0,
			     &choice, ids);
	free(choice.routes);
	memid_list_free(ids);
	return result;
}
