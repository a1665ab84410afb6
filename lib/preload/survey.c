// SPDX-License-Identifier: MIT
/*
 * Asks the kernel where the memory of the process lies: its anonymous pages, and the shared
 * memory that it may write. numa_maps gives nodes, and the module ids where nodes do not tell.
 */
#include <stdlib.h>

#include "../base/lines.h"
#include "../ids/numbering.h"
#include "../os/maps.h"
#include "../os/target.h"
#include "preload.h"

#define EXTENTS		4096
#define WHERE_STEP	((size_t)EXTENTS * page_size())

/**
 * struct survey - the state of one pass
 * @sum: the result
 * @mapping: the bytes of the current mapping on each id, and after those on none
 * @extents: for memid_where(), or NULL if that would know no more than numa_maps
 * @lists_device: whether pages may lie where numa_maps does not see them
 */
struct survey {
	struct usage sum;
	size_t *mapping;
	struct memid_extent *extents;
	bool lists_device;
};

enum rank rank_in_list(const struct list *list, unsigned int id)
{
	for (unsigned int i = 0; i < list->whole.nr_ids; i++)
		if (list->whole.ids[i] == id)
			return !i || settings.mode == PMBIND_INTERLEAVE ? RANK_FIRST : RANK_LISTED;
	return RANK_OTHER;
}

/* The best rank that the id has for any thread. The index past the last stands for no id. */
enum rank rank_of_id(size_t index)
{
	const struct memid_list *ids = settings.lists.ids;
	enum rank best = RANK_OTHER;

	for_each_list(list, &settings.lists)
		if (list->in_use && index < ids->count && rank_in_list(list, ids->entries[index].id) < best)
			best = rank_in_list(list, ids->entries[index].id);
	return best;
}

static size_t index_of(const struct memid_info *info)
{
	return info ? (size_t)(info - settings.lists.ids->entries) : settings.lists.ids->count;
}

static size_t number_after_word(const char *line, const char *word)
{
	const char *at = strstr(line, word);

	return at ? strtoul(at + strlen(word), NULL, 10) : 0;
}

/* ... N0=PAGES N1=PAGES kernelpagesize_kB=SIZE. A file's name has no plain space or = here. */
static void count_by_node(struct survey *survey, const char *line)
{
	size_t page = number_after_word(line, " kernelpagesize_kB=") * 1024;

	for (char *at = strstr(line, " N"); at; at = strstr(at, " N")) {
		int node = (int)strtol(at + strlen(" N"), &at, 10);

		if (*at == '=')
			survey->mapping[index_of(list_sole_id_of(settings.lists.ids, node))] +=
				strtoul(at + 1, NULL, 10) * page;
	}
}

static void count_by_id(struct survey *survey, const struct mapping *mapping)
{
	const struct memid_list *ids = settings.lists.ids;

	memset(survey->mapping, 0, (ids->count + 1) * sizeof(*survey->mapping));
	for (size_t done = 0, step = mapping->len; done < mapping->len;) {
		ssize_t count = memid_where(mapping->addr + done, min_size(step, mapping->len - done),
					    survey->extents, EXTENTS);

		if (count > EXTENTS) {
			step = WHERE_STEP;
			continue;
		}
		/* Another thread may have unmapped it since. */
		survey->sum.incomplete |= count < 0 && errno != EFAULT;
		for (ssize_t i = 0; i < count; i++) {
			const struct memid_extent *extent = &survey->extents[i];

			if (extent->state == MEMID_RESIDENT || extent->state == MEMID_UNKNOWN)
				survey->mapping[index_of(memid_list_find(ids, (unsigned long)extent->id))] += extent->len;
		}
		done += step;
	}
}

/* Only @own bytes are the process's, and the rest a file's. Those are taken to be the best placed. */
static void add_mapping(struct survey *survey, size_t own, bool has_policy)
{
	size_t count = settings.lists.ids->count;

	for (enum rank rank = RANK_FIRST; rank <= RANK_OTHER; rank++) {
		for (size_t i = 0; i <= count; i++) {
			size_t bytes = min_size(survey->mapping[i], own);

			if (!bytes || rank_of_id(i) != rank)
				continue;
			own -= bytes;
			*(i < count ? &survey->sum.on[i] : &survey->sum.unknown) += bytes;
			survey->sum.spilled += has_policy && rank != RANK_FIRST ? bytes : 0;
			survey->sum.off_list += has_policy && rank == RANK_OTHER ? bytes : 0;
		}
	}
}

/* Under --min-size, that is the mappings which have a node policy of their own. */
static bool is_under_policy(const char *line)
{
	return settings.mode != PMBIND_DEFAULT && (!settings.min_size || strstr(line, "=static:"));
}

/* @heading is the mapping's line in maps, and @line that in numa_maps. */
static void count_mapping(struct survey *survey, const char *heading, const char *line)
{
	size_t count = settings.lists.ids->count, own = SIZE_MAX;
	struct mapping mapping;
	char *rest;

	mapping.addr = (char *)strtoul(heading, &rest, 16);
	mapping.len = strtoul(rest + 1, &rest, 16) - (uintptr_t)mapping.addr;
	mapping.path = strchr(rest, '/');
	if (mapping.path && !(!strncmp(rest, " rw-s", strlen(" rw-s")) && is_shared_memory(&mapping)))
		own = number_after_word(line, " anon=") * number_after_word(line, " kernelpagesize_kB=") * 1024;
	if (!own || strstr(rest, " [v"))
		return;

	memset(survey->mapping, 0, (count + 1) * sizeof(*survey->mapping));
	count_by_node(survey, line);
	if (survey->extents && (survey->mapping[count] || (survey->lists_device && rest[2] == 'w')))
		count_by_id(survey, &mapping);
	add_mapping(survey, own, is_under_policy(line));
}

/* The two files are read in step. A mapping that comes or goes meanwhile is passed over. */
static void count_mappings(struct survey *survey)
{
	struct lines maps, numa_maps;
	const char *heading = "", *line;

	if (lines_open(&maps, "/proc/thread-self/maps")) {
		survey->sum.incomplete = true;
		return;
	}
	if (lines_open(&numa_maps, "/proc/thread-self/numa_maps")) {
		survey->sum.incomplete = true;
		lines_close(&maps);
		return;
	}

	while (heading && (line = lines_next(&numa_maps))) {
		while (heading && (!*heading || strtoul(heading, NULL, 16) < strtoul(line, NULL, 16)))
			heading = lines_next(&maps);
		if (heading && strtoul(heading, NULL, 16) == strtoul(line, NULL, 16))
			count_mapping(survey, heading, line);
	}
	lines_close(&numa_maps);
	lines_close(&maps);
}

/* Raises the figures in @peak to those of this moment. */
void survey(struct usage *peak)
{
	const struct memid_list *ids = settings.lists.ids;
	struct survey survey = { .mapping = calloc(2 * ids->count + 1, sizeof(size_t)) };
	struct target target;

	if (!survey.mapping) {
		peak->incomplete = true;
		return;
	}
	survey.sum.on = survey.mapping + ids->count + 1;
	if (!target_open(&target) && target_has_device(&target) && ids->numbering == current_numbering())
		survey.extents = calloc(EXTENTS, sizeof(*survey.extents));
	target_close(&target);
	for (size_t i = 0; i < ids->count; i++)
		survey.lists_device |= ids->sources[i] == SOURCE_DEVICE && rank_of_id(i) != RANK_OTHER;

	count_mappings(&survey);
	for (size_t i = 0; i < ids->count; i++)
		peak->on[i] = max_size(peak->on[i], survey.sum.on[i]);
	peak->unknown = max_size(peak->unknown, survey.sum.unknown);
	peak->spilled = max_size(peak->spilled, survey.sum.spilled);
	peak->off_list = max_size(peak->off_list, survey.sum.off_list);
	peak->incomplete |= survey.sum.incomplete;
	free(survey.extents);
	free(survey.mapping);
}
