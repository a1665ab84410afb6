/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_HEAT_H
#define MEMID_STAT_HEAT_H

#include "../../lib/move/profile.h"
#include "sample.h"

/**
 * struct use - how some memory was used
 * @resident: its bytes
 * @used: those that were found accessed
 * @unsampled: those of which nothing is known
 * @accesses: an estimate of its accesses a second
 */
struct use {
	uint64_t resident;
	uint64_t used;
	uint64_t unsampled;
	double accesses;
};

/* The hottest @bytes get this @share of the accesses. The curve is straight from one point to the next. */
struct point {
	uint64_t bytes;
	double share;
};

/**
 * struct heat - how a process has used its memory
 * @profile: what the library has found
 * @places: the places of this machine
 * @sample: the mappings, as they were at the end
 * @total: the use of all of its memory
 * @of_mapping: that of each mapping
 * @of_place: that of each place
 * @curve: a point for each level of heat, hottest first. The last has a share of 1.
 * @nr_points: how many; none for an idle process
 */
struct heat {
	struct profile profile;
	struct places places;
	struct sample sample;
	struct use total;
	struct use *of_mapping;
	struct use *of_place;
	struct point *curve;
	size_t nr_points;
};

/* heat.c */
void heat_take(struct heat *heat, struct process *process, double seconds);
void heat_free(struct heat *heat);
const struct mapping *mapping_at(const struct heat *heat, uint64_t addr, size_t *cursor);
double share_served_by(const struct heat *heat, uint64_t bytes);
uint64_t bytes_to_serve(const struct heat *heat, double share);

/* table.c, json.c and svg.c */
void print_heat_tables(const struct heat *heat, bool in_bytes);
void print_heat_json(const struct heat *heat);
void print_heat_svg(const struct heat *heat);

static inline double share_of(const struct heat *heat, const struct use *use)
{
	return use->accesses ? use->accesses / heat->total.accesses : 0;
}

#endif
