// SPDX-License-Identifier: MIT
/*
 * The node policy of a range whose CPUs have different lists.
 *
 * A range has one node policy for all threads. MPOL_PREFERRED_MANY takes the nearest of its nodes
 * to the CPU that faults, so it is given one node of each list: the first that has room. Where a
 * fault cannot reach the right node, it gets one that tells whose page it is, and the page moves later.
 */
#include "../ids/distances.h"
#include "../os/maps.h"
#include "../os/mempolicy.h"
#include "../os/room.h"
#include "route.h"

/*
 * The flag is only a mark, since the kernel never remaps preferred nodes. It tells this policy from
 * what libnuma and hwloc set, which have no flag, and from that of memid-run's threads, which is static.
 */
#define STEERED_MODE	(MPOL_PREFERRED_MANY | MPOL_F_RELATIVE_NODES)

/* Faults may leave up to this share of a node, where moves can fill it afterwards. */
#define EARLY_SHARE	8

static size_t bytes_above(size_t margin, size_t pages)
{
	return (pages - min_size(pages, margin)) * page_size();
}

/* A fault takes another CPU's node before it would drop cache, compact memory or make do with base pages. */
static struct room read_room(int node)
{
	struct node_memory memory;
	size_t margin;

	if (read_node_memory(node, &memory))
		return (struct room){};
	margin = memory.size / MARGIN_SHARE;
	return (struct room){
		.size = memory.size * page_size(),
		.base = bytes_above(margin, memory.above_high),
		.huge = bytes_above(margin, min_size(memory.above_high, free_in_huge_blocks(node))),
		.moves = bytes_above(margin, memory.room),
	};
}

static const struct room *room_of(struct rooms *rooms, int node)
{
	if (!nodemask_has(&rooms->known, node))
		rooms->of[node] = read_room(node);
	nodemask_add(&rooms->known, node);
	return &rooms->of[node];
}

static size_t room_for_faults(struct steered *range, struct rooms *rooms, int node)
{
	const struct room *room = room_of(rooms, node);

	if (range->kind == NOT_ASKED && room->base && !room->huge)
		range->kind = faults_huge_pages(&own_target, range->addr + range->len / 2) ? HUGE_PAGES : BASE_PAGES;
	return range->kind == BASE_PAGES ? room->base : room->huge;
}

/* Returns @route->count if @node is not on it. */
static unsigned int rank_of(const struct route *route, int node)
{
	unsigned int rank = 0;

	while (rank < route->count && route->nodes[rank] != node)
		rank++;
	return rank;
}

static const struct route *sole_route_through(const struct steered *range, int node, bool up_to_own)
{
	const struct route *found = NULL;

	for (const struct route *route = range->routes; route < range->routes + range->nr_routes; route++) {
		unsigned int rank = rank_of(route, node);

		if (rank == route->count || (up_to_own && rank > rank_of(route, route->from)))
			continue;
		if (found)
			return NULL;
		found = route;
	}
	return found;
}

/*
 * The route of the CPUs that touched a page on @node, or NULL if that cannot be told. A route
 * that comes to @node only after its CPUs' own memory gives way to one that comes there sooner.
 */
const struct route *route_through(const struct steered *range, int node)
{
	if (nodemask_has(&range->mixed, node))
		return NULL;
	return sole_route_through(range, node, true) ?: sole_route_through(range, node, false);
}

/* The rank of the node that @route's pages belong on now. */
static unsigned int rank_for_moves(const struct route *route, struct rooms *rooms)
{
	unsigned int rank = 0;

	while (rank + 1 < route->count && !room_of(rooms, route->nodes[rank])->moves)
		rank++;
	return rank;
}

static bool may_overrun(struct steered *range, struct rooms *rooms)
{
	for (const struct route *route = range->routes; route < range->routes + range->nr_routes; route++)
		if (room_for_faults(range, rooms, route->nodes[rank_for_moves(route, rooms)]) < rooms->unwritten)
			return true;
	return false;
}

/*
 * Faults can use up the margin before the next look, and then take another CPU's node for good.
 * Where page cache leaves more room to moves than to faults, it costs no room to stop them much sooner.
 */
static bool stops_early(struct steered *range, struct rooms *rooms, int node)
{
	const struct room *room = room_of(rooms, node);
	size_t left = room_for_faults(range, rooms, node);

	return range->may_overrun && left < room->size / EARLY_SHARE && 2 * left < room->moves;
}

/*
 * Pages wait for their move on the CPU's own node if theirs would not tell whose they are, if it
 * is about to run out, or with @is_local.
 */
static unsigned int rank_for_faults(struct steered *range, const struct route *route, struct rooms *rooms,
				    bool is_local)
{
	unsigned int best = rank_for_moves(route, rooms), own = rank_of(route, route->from), rank = best;

	while (rank + 1 < route->count && !room_for_faults(range, rooms, route->nodes[rank]))
		rank++;
	if (own <= best || route_through(range, route->from) != route || !room_for_faults(range, rooms, route->from))
		return rank;
	if (is_local || stops_early(range, rooms, route->nodes[rank]))
		return own;
	return rank > best && route_through(range, route->nodes[rank]) != route ? own : rank;
}

/* Fills @nodes, and returns whether each CPU finds its own the nearest of them. */
static bool try_nodes(struct steered *range, struct rooms *rooms, bool is_local, struct nodemask *nodes)
{
	const struct route *route, *end = range->routes + range->nr_routes;
	int distances[MAX_NODES];

	*nodes = (struct nodemask){};
	for (route = range->routes; route < end; route++)
		nodemask_add(nodes, route->nodes[rank_for_faults(range, route, rooms, is_local)]);
	if (nodemask_equal(nodes, &range->nodes))
		return true;

	for (route = range->routes; route < end; route++) {
		int own = route->nodes[rank_for_faults(range, route, rooms, is_local)];

		read_distances(route->from, distances);
		for (int node = 0; node < MAX_NODES; node++)
			if (node != own && nodemask_has(nodes, node) && distances[node] <= distances[own])
				return false;
	}
	return true;
}

/* Updates the nodes of @range, and returns whether its policy has to be set anew. */
bool choose_nodes(struct steered *range, struct rooms *rooms)
{
	struct nodemask nodes, mask, mixed = range->mixed;
	bool is_local;

	if (rooms->unwritten)
		range->may_overrun = may_overrun(range, rooms);
	is_local = !try_nodes(range, rooms, false, &nodes);

	/* If even that misleads some CPU, it at least gets a node with room. */
	if (is_local && !try_nodes(range, rooms, true, &nodes)) {
		is_local = false;
		try_nodes(range, rooms, false, &nodes);
	}

	for (const struct route *route = range->routes; route < range->routes + range->nr_routes; route++) {
		unsigned int rank = rank_for_faults(range, route, rooms, is_local);

		range->spills |= rank > rank_for_moves(route, rooms);
		if (route_through(range, route->nodes[rank]) != route)
			nodemask_add(&mixed, route->nodes[rank]);
		if (rank + 1 < route->count)
			rooms->least = min_size(rooms->least, room_for_faults(range, rooms, route->nodes[rank]));
	}
	range->mixed = mixed;

	mask = renumber_nodes(&nodes, true);
	if (nodemask_equal(&nodes, &range->nodes) && nodemask_equal(&mask, &range->mask))
		return false;
	range->nodes = nodes;
	range->old_mask = range->mask;
	range->mask = mask;
	return true;
}

int set_steered_policy(const struct steered *range, char *addr, size_t len)
{
	return (int)mbind(addr, len, STEERED_MODE, range->mask.words, MASK_BITS, 0);
}

/* Nothing tells of the program's own munmap() or mbind(), but either takes this policy away. */
bool has_steered_policy(const struct steered *range, char *addr)
{
	struct nodemask now;
	int mode;

	return !get_mempolicy(&mode, now.words, MASK_BITS, addr, MPOL_F_ADDR) && mode == STEERED_MODE &&
	       (nodemask_equal(&now, &range->mask) || nodemask_equal(&now, &range->old_mask) || may_hide_nodes(&now));
}
