// SPDX-License-Identifier: MIT
/*
 * The mappings of a process with their bytes by node, from smaps and numa_maps.
 *
 * Both skip empty page tables and leave out the zero page, and any user may read
 * those of their own processes. move_pages(2) would have to be asked for each
 * address, and on 6.1 misses the pages that NUMA balancing has marked.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "maps.h"

#define KIB 1024

static void advance(struct maps *maps, struct lines *lines)
{
	lines->has_line = lines->file && getline(&lines->line, &lines->size, lines->file) > 0;
	if (lines->file && !lines->has_line && !feof(lines->file))
		maps->error = maps->error ?: errno;
}

void maps_open(struct maps *maps, const struct process *process, const struct places *places)
{
	*maps = (struct maps){ .places = places, .witness = process_file(process, "maps") };
	maps->smaps.file = process_file(process, "smaps");
	maps->numa_maps.file = process_file(process, "numa_maps");
	if (!maps->smaps.file)
		maps->error = ENOENT;
	advance(maps, &maps->smaps);
	advance(maps, &maps->numa_maps);
}

static void close_lines(struct lines *lines)
{
	if (lines->file)
		fclose(lines->file);
	free(lines->line);
}

/* Returns 0 if the pass was whole, ESRCH if an exit or an exec cut it short, or another errno. */
int maps_close(struct maps *maps)
{
	bool lasted = maps->witness && fgetc(maps->witness) != EOF;

	if (maps->witness)
		fclose(maps->witness);
	close_lines(&maps->smaps);
	close_lines(&maps->numa_maps);
	return lasted ? maps->error : ESRCH;
}

/* The kernel writes a newline in a name as \012, and escapes nothing else. */
static void restore_newlines(char *name)
{
	static const char escape[] = "\\012";

	while ((name = strstr(name, escape))) {
		const char *rest = name + strlen(escape);

		*name++ = '\n';
		memmove(name, rest, strlen(rest) + 1);
	}
}

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME */
static void parse_heading(struct mapping *mapping, char *line, size_t nr_places)
{
	int name = 0;

	*mapping = (struct mapping){};
	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + 1, &line, 16);
	if (sscanf(line, "%4s %*s %*s %*s %n", mapping->permissions, &name) != 1 || !name)
		errx(EXIT_FAILURE, "smaps has a line that is neither a mapping nor a sum");

	mapping->name = strndup(line + name, strcspn(line + name, "\n"));
	mapping->bytes = calloc(nr_places, sizeof(*mapping->bytes));
	if (!mapping->name || !mapping->bytes)
		err(EXIT_FAILURE, "cannot list the mappings");
	restore_newlines(mapping->name);
}

static bool has_suffix(const char *text, const char *suffix)
{
	size_t len = strlen(text);

	return len >= strlen(suffix) && !strcmp(text + len - strlen(suffix), suffix);
}

/* KEY: NUMBER kB */
static void parse_sum(struct mapping *mapping, char *line, const struct places *places)
{
	const char *key = strsep(&line, ":");
	uint64_t bytes = line ? strtoull(line, NULL, 10) * KIB : 0;
	bool hugetlb = has_suffix(key, "_Hugetlb");

	if (hugetlb || !strcmp(key, "Rss"))
		mapping->resident += bytes;
	if (hugetlb || !strcmp(key, "AnonHugePages") || has_suffix(key, "PmdMapped"))
		mapping->huge += bytes;
	if (!strcmp(key, "Anonymous"))
		mapping->anonymous = bytes;
	if (!strcmp(key, "Swap"))
		mapping->bytes[places->swap] = bytes;
}

/* ... N0=PAGES N1=PAGES kernelpagesize_kB=SIZE. A file's name has no plain space or = here. */
static uint64_t add_nodes(struct mapping *mapping, char *line, const struct places *places)
{
	static const char key[] = " kernelpagesize_kB=";
	const char *size = strstr(line, key);
	uint64_t page = size ? strtoull(size + strlen(key), NULL, 10) * KIB : 0, sum = 0;

	while ((line = strstr(line, " N"))) {
		int node = (int)strtol(line + strlen(" N"), &line, 10);
		uint64_t bytes = *line == '=' ? strtoull(line + 1, NULL, 10) * page : 0;

		mapping->bytes[place_of_node(places, node)] += bytes;
		sum += bytes;
	}
	return sum;
}

/* ADDRESS MODE[=FLAGS][:NODES] file=... A mode may have a space in it. */
static void note_policy(struct mapping *mapping, const char *line)
{
	const char *nodes = strchr(line, ':'), *file = strstr(line, " file=");

	if (mapping->policy_nodes || !nodes || (file && file < nodes))
		return;
	mapping->policy_nodes = strndup(nodes + 1, strspn(nodes + 1, "0123456789,-"));
	if (!mapping->policy_nodes)
		err(EXIT_FAILURE, "cannot list the mappings");
}

/*
 * The files are read in step, yet a mapping may grow, split or merge in between.
 * So it takes every line that starts below its end, and no page is lost or counted
 * twice. Returns false if that is no line.
 */
static bool count_by_node(struct maps *maps, struct mapping *mapping)
{
	struct lines *numa_maps = &maps->numa_maps;
	uint64_t sum = 0;
	bool found = false;

	if (!numa_maps->file) {
		mapping->bytes[place_of_node(maps->places, 0)] = mapping->resident;
		return true;
	}

	while (numa_maps->has_line && strtoull(numa_maps->line, NULL, 16) < mapping->end) {
		note_policy(mapping, numa_maps->line);
		sum += add_nodes(mapping, numa_maps->line, maps->places);
		found = true;
		advance(maps, numa_maps);
	}

	/* A page on a device, or in the middle of a move, is resident but on no node. */
	if (mapping->resident > sum)
		mapping->bytes[maps->places->unknown] += mapping->resident - sum;
	return found;
}

/* Returns false at the end. Otherwise the caller frees @mapping. */
bool maps_next(struct maps *maps, struct mapping *mapping)
{
	struct lines *smaps = &maps->smaps;

	while (smaps->has_line) {
		parse_heading(mapping, smaps->line, maps->places->count);
		advance(maps, smaps);
		/* Keys begin with a capital, and addresses never do. */
		while (smaps->has_line && isupper((unsigned char)*smaps->line)) {
			parse_sum(mapping, smaps->line, maps->places);
			advance(maps, smaps);
		}

		/* [vdso] and [vvar] are the kernel's own pages. */
		if (count_by_node(maps, mapping) && strncmp(mapping->name, "[v", strlen("[v")) != 0)
			return true;
		mapping_free(mapping);
	}
	return false;
}

void mapping_free(struct mapping *mapping)
{
	free(mapping->name);
	free(mapping->policy_nodes);
	free(mapping->bytes);
}
