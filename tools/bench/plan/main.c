// SPDX-License-Identifier: MIT
/*
 * The planner against its targets, with its default effort.
 *
 *	plan [FOLDER]
 *
 * FOLDER/minimalloc/NAME.CAPACITY.csv must fit its capacity, and FOLDER/idealloc/NAME.csv
 * is a trace to pack as low as can be. Each is also tried shuffled and with time reversed,
 * so that luck with one form shows. A missed target is reported; only an unsound plan fails.
 */
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "../../common/clock.h"
#include "../../common/escape.h"
#include "../../memid-plan/problem.h"
#include "../../memid-plan/sheet.h"
#include "generate.h"
#include "tables.h"

#define HEIGHT		(1 << 20)
#define LARGE_TRACE	60000

struct outcome {
	bool fits;
	double ratio;
	double wall;
	double cpu;
};

/* @worst is the highest ratio, and @slowest the longest wall time. */
struct total {
	size_t count;
	size_t fit;
	double worst;
	double wall;
	double cpu;
	double slowest;
};

/* The largest sum of sizes alive at once, which the solver's own bound may exceed. */
static uint64_t highest_load(const struct instance *instance)
{
	struct memid_plan *plan = instance_plan(instance, 0);
	struct memid_plan_result result = {};

	memid_plan_solve(plan, &(struct memid_plan_options){ .flags = MEMID_SOLVE_FAST }, &result);
	memid_plan_free(plan);
	return result.bound;
}

/* Times all that a user would do: describing, solving and verifying. */
static struct outcome measure(const struct instance *instance, uint64_t capacity, uint32_t flags)
{
	double load = (double)highest_load(instance);
	double wall = seconds_on(CLOCK_MONOTONIC), cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	struct memid_plan *plan = instance_plan(instance, capacity);
	struct memid_plan_result result;
	bool fits =
		!memid_plan_solve(plan, &(struct memid_plan_options){ .flags = flags }, &result);

	if (fits ? memid_plan_verify(plan, NULL) : errno != ETIMEDOUT)
		errx(EXIT_FAILURE, "%s", memid_last_error());
	memid_plan_free(plan);
	return (struct outcome){ fits, (double)result.peak / load, seconds_on(CLOCK_MONOTONIC) - wall,
				 seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu };
}

static struct outcome run(const char *name, const struct instance *instance, uint64_t capacity,
			  struct total *total)
{
	struct outcome fast = measure(instance, MEMID_PLAN_UNLIMITED, MEMID_SOLVE_FAST);
	struct outcome full = measure(instance, capacity, 0);

	printf("%-34s %8zu %7.3f %7.3f %8.3f %7.3f %7.3f%s\n", name, instance->count, fast.ratio,
	       fast.cpu, full.ratio, full.wall, full.cpu, full.fits ? "" : "  does not fit");
	fflush(stdout);

	total->count++;
	total->fit += full.fits;
	total->worst = full.ratio > total->worst ? full.ratio : total->worst;
	total->slowest = full.wall > total->slowest ? full.wall : total->slowest;
	total->wall += full.wall;
	total->cpu += full.cpu;
	return full;
}

static void heading(const char *title)
{
	printf("\n%-34s %8s %7s %7s %8s %7s %7s\n", title, "buffers", "fast", "CPU s", "default",
	       "wall s", "CPU s");
}

static const char *met_text(bool met)
{
	return met ? "met" : "MISSED";
}

static struct instance load(const char *path)
{
	FILE *file = fopen(path, "r");
	struct instance instance;
	struct sheet sheet;

	if (!file)
		err(EXIT_FAILURE, "%s", shown(path));
	if (sheet_read(&sheet, file, &(struct sheet_options){}))
		errx(EXIT_FAILURE, "%s: %s", shown(path), problem());
	fclose(file);

	instance = instance_new(sheet.count);
	for (; instance.count < sheet.count; instance.count++)
		instance.buffers[instance.count] = sheet_buffer(&sheet, instance.count);
	sheet_free(&sheet);
	return instance;
}

static uint64_t capacity_in(const char *name)
{
	uint64_t capacity = strtoull(strchr(name, '.') + 1, NULL, 10);

	if (!capacity)
		errx(EXIT_FAILURE, "%s: the name should be NAME.CAPACITY.csv", shown(name));
	return capacity;
}

static void run_files(const char *folder, const char *source, bool to_fit, bool turned)
{
	struct total total = {};
	char text[PATH_MAX];
	double large = 0;
	glob_t files;

	snprintf(text, sizeof(text), "%s/%s/*.csv", folder, source);
	if (glob(text, 0, NULL, &files))
		errx(EXIT_FAILURE, "no files match %s", shown(text));
	snprintf(text, sizeof(text), "%s%s", source, turned ? ", shuffled and reversed" : "");
	heading(text);

	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *name = strrchr(files.gl_pathv[i], '/') + 1;
		struct instance instance = load(files.gl_pathv[i]);
		struct outcome outcome;

		if (turned) {
			instance_shuffle(&instance, i);
			instance_reverse(&instance);
		}
		outcome = run(shown(name), &instance,
			      to_fit ? capacity_in(name) : MEMID_PLAN_UNLIMITED, &total);
		if (instance.count >= LARGE_TRACE && outcome.wall > large)
			large = outcome.wall;
		instance_free(&instance);
	}
	globfree(&files);

	printf("together %.2f s, and %.2f s of CPU\n", total.wall, total.cpu);
	if (to_fit)
		printf("targets: all fit, %s; in 13 s, %s; in 5 s, %s\n",
		       met_text(total.fit == total.count), met_text(total.wall <= 13),
		       met_text(total.wall <= 5));
	else
		printf("targets: within 1.05, %s; in 10 s, %s; the largest in 2 s, %s\n",
		       met_text(total.worst <= 1.05), met_text(total.wall <= 10),
		       large ? met_text(large < 2) : "not there");
}

static void run_generated(void)
{
	/* Each has its own seed. The largest vary the most, so there are several. */
	static const size_t counts[] = { 100, 300, 1000, 3000, 10000, 10000, 10000, 10000 };

	for (int family = 0; family < 4; family++) {
		bool churn = family & 2, thinned = family & 1;
		struct total total = {};
		char name[64];

		heading("generated, with a known optimum");
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
			struct instance instance =
				churn ? generate_churn(counts[i], 30, HEIGHT, i) :
					generate_cuts(counts[i], HEIGHT, i);

			instance_thin(&instance, thinned ? 10 : 0, i);
			instance_shuffle(&instance, i);
			snprintf(name, sizeof(name), "%s, %s", churn ? "churn" : "cuts",
				 thinned ? "a tenth dropped" : "no free byte");
			run(name, &instance, MEMID_PLAN_UNLIMITED, &total);
			instance_free(&instance);
		}
		printf("targets: within 1.10, %s; within 1.05, %s; each in 5 s, %s\n",
		       met_text(total.worst <= 1.10), met_text(total.worst <= 1.05),
		       met_text(total.slowest <= 5));
	}
}

int main(int argc, char **argv)
{
	if (argc > 2)
		errx(2, "usage: plan [FOLDER]");

	puts("Peaks over the largest sum of sizes alive at once, in the fast mode and by default.");
	for (int turned = 0; argc == 2 && turned < 2; turned++) {
		run_files(argv[1], "minimalloc", true, turned);
		run_files(argv[1], "idealloc", false, turned);
	}
	run_generated();
	run_tables();
	if (argc < 2)
		puts("\nFor public data too: make bench LIFETIMES=FOLDER. See planner.md.");
	return EXIT_SUCCESS;
}
