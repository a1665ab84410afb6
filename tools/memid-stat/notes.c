// SPDX-License-Identifier: MIT
/* Says in words what a sample could not tell, and what would. */
#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "sample.h"

static __attribute__((format(printf, 2, 3))) void note(struct sample *sample,
						       const char *format, ...)
{
	va_list args;

	va_start(args, format);
	sample->notes = reallocarray(sample->notes, sample->nr_notes + 1, sizeof(*sample->notes));
	if (!sample->notes || vasprintf(&sample->notes[sample->nr_notes++], format, args) < 0)
		err(EXIT_FAILURE, "cannot make a note");
	va_end(args);
}

static const char *way_out(const struct sample *sample)
{
	if (sample->has_frames)
		return "a mapping is too sparse to search quickly, so try --exhaustive";
	return geteuid() ? "run as root" : "that takes CAP_SYS_ADMIN and /proc/kpageflags";
}

static bool may_be_on_a_pool(const struct sample *sample)
{
	for (const struct place *id = sample->places.all; id->kind == PLACE_ID; id++)
		if (id->is_pool && !is_exact(sample, id))
			return true;
	return false;
}

void add_notes(struct sample *sample)
{
	const struct places *places = &sample->places;

	if (!sample->has_module)
		note(sample, "the memoryids module is not loaded, so the ids are the NUMA nodes");
	if (sample->process && sample->process->state == PROCESS_KERNEL)
		note(sample, "this is a kernel thread, which has no memory of its own");
	if (sample->process && sample->process->state == PROCESS_ZOMBIE)
		note(sample, "this is a zombie: it has exited, and its memory is gone");
	if (sample->nr_denied)
		note(sample, "no permission to look at %zu more process%s", sample->nr_denied,
		     sample->nr_denied == 1 ? "" : "es");

	for (size_t i = 0; i < places->count; i++)
		if (places->all[i].kind == PLACE_NODE && sample->bytes[i])
			note(sample, "the ids of node %d cannot be told apart; %s",
			     places->all[i].node, way_out(sample));

	if (sample->cgroup && sample->bytes[places->unknown])
		note(sample, "unknown memory was moving, or cannot be traced without access to /dev/memoryids");
	else if (may_be_on_a_pool(sample))
		note(sample, "unknown memory may be on a device's id, which cannot be seen; %s",
		     way_out(sample));
	else if (sample->bytes[places->unknown])
		note(sample, "unknown memory belongs to no id, or was moving or being freed");
}
