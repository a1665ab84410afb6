/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_SAMPLE_H
#define MEMID_STAT_SAMPLE_H

#include <time.h>

#include "maps.h"

/* Flags for sample_take(). */
#define SAMPLE_MAPPINGS		(1U << 0)
#define SAMPLE_EXHAUSTIVE	(1U << 1)

struct class_total {
	const char *name;
	uint64_t bytes;
};

/**
 * struct sample - where the memory of a process, or of several, lay at one time
 * @process: the process, or NULL
 * @cgroup: the path of the cgroup, or NULL
 * @nr_processes: how many a sum covers
 * @nr_denied: how many more it leaves out for lack of permission
 * @flags: SAMPLE_* flags
 * @time: when
 * @places: what was counted on; a shallow copy of the caller's
 * @bytes: the bytes on each place
 * @huge: how many of them are mapped as huge pages
 * @off_list: how many lie on memory that the process was not told to use
 * @classes: the bytes of each class that the machine has
 * @nr_classes: how many
 * @mappings: with SAMPLE_MAPPINGS, those that hold anything
 * @nr_mappings: how many
 * @has_module: whether the ids are the module's
 * @has_frames: whether the caller may see frames
 * @too_sparse: whether a mapping was counted by node all the same
 * @notes: what a reader has to know about these counts
 * @nr_notes: how many
 */
struct sample {
	const struct process *process;
	const char *cgroup;
	size_t nr_processes;
	size_t nr_denied;
	unsigned int flags;
	struct timespec time;
	struct places places;
	uint64_t *bytes;
	uint64_t huge;
	uint64_t off_list;
	struct class_total *classes;
	size_t nr_classes;
	struct mapping *mappings;
	size_t nr_mappings;
	bool has_module;
	bool has_frames;
	bool too_sparse;
	char **notes;
	size_t nr_notes;
};

/* sample.c */
void sample_init(struct sample *sample, const struct places *places, unsigned int flags);
void sample_take(struct sample *sample, struct process *process, const struct places *places, unsigned int flags);
void sample_cgroup(struct sample *sample, const char *path, const struct places *places);
void sample_add(struct sample *sum, const struct sample *sample);
void sample_free(struct sample *sample);
uint64_t resident_bytes(const struct places *places, const uint64_t *bytes);
bool is_exact(const struct sample *sample, const struct place *id);

/* notes.c */
void add_notes(struct sample *sample);

/* table.c */
void print_tables(const struct sample *sample, bool in_bytes);

/* json.c */
void print_json(const struct sample *sample);

/* prometheus.c */
void print_metrics(const struct sample *sample);

#endif
