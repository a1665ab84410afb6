// SPDX-License-Identifier: MIT
/* Runs memid-plan on tables of a million rows: it reads, solves, verifies and writes each. */
#include <err.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../lib/base/util.h"
#include "../../common/clock.h"
#include "generate.h"
#include "tables.h"

#define ROWS		1000000
#define MAX_SIZE	(1 << 20)

/* Each buffer starts at a random time, and lives for up to @longest of ROWS times. */
static struct instance scattered(uint64_t longest)
{
	struct instance made = instance_new(ROWS);
	uint64_t seed = longest;

	for (; made.count < ROWS; made.count++) {
		struct memid_plan_buffer *buffer = &made.buffers[made.count];

		buffer->lower = (int64_t)random_below(&seed, ROWS);
		buffer->upper = buffer->lower + 1 + (int64_t)random_below(&seed, longest);
		buffer->size = 1 + random_below(&seed, MAX_SIZE);
	}
	return made;
}

static struct instance short_lives(void)
{
	return scattered(100);
}

static struct instance medium_lives(void)
{
	return scattered(10000);
}

static struct instance long_lives(void)
{
	return scattered(ROWS);
}

static struct instance churn(void)
{
	return generate_churn(ROWS, 30, 1 << 30, 0);
}

static const struct shape {
	const char *name;
	struct instance (*generate)(void);
} shapes[] = {
	{ "random, 50 alive at once", short_lives },
	{ "random, 5,000 alive at once", medium_lives },
	{ "random, 500,000 alive at once", long_lives },
	{ "churn, no free byte", churn },
};

static FILE *temporary_file(void)
{
	FILE *file = tmpfile();

	if (!file)
		err(EXIT_FAILURE, "cannot make a temporary file");
	return file;
}

static FILE *write_table(const struct shape *shape)
{
	struct instance instance = shape->generate();
	FILE *file = temporary_file();

	instance_shuffle(&instance, 0);
	fputs("id,lower,upper,size\n", file);
	for (size_t i = 0; i < instance.count; i++)
		fprintf(file, "buffer%zu,%" PRId64 ",%" PRId64 ",%" PRIu64 "\n", i,
			instance.buffers[i].lower, instance.buffers[i].upper,
			instance.buffers[i].size);
	instance_free(&instance);
	if (fflush(file) || fseek(file, 0, SEEK_SET))
		err(EXIT_FAILURE, "cannot write a table");
	return file;
}

static void exec_tool(FILE *input, FILE *output, FILE *messages)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (self && !chdir(dirname(self)) && dup2(fileno(input), STDIN_FILENO) >= 0 &&
	    dup2(fileno(output), STDOUT_FILENO) >= 0 && dup2(fileno(messages), STDERR_FILENO) >= 0)
		execl("../memid-plan", "memid-plan", "--input", "-", "--output", "-", NULL);
	warn("cannot run memid-plan");
	_exit(EXIT_FAILURE);
}

/* Returns the peak over the bound, from the summary in the last line of @messages. */
static double read_ratio(FILE *messages, int status)
{
	char line[256] = "", *ratio;

	rewind(messages);
	while (fgets(line, sizeof(line), messages))
		;
	ratio = strchr(line, '(');
	if (status || !ratio)
		errx(EXIT_FAILURE, "memid-plan failed: %s", line);
	return strtod(ratio + 1, NULL);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void run_table(const struct shape *shape)
{
	FILE *input = write_table(shape), *output = temporary_file(), *messages = temporary_file();
	double wall = seconds_on(CLOCK_MONOTONIC), megabytes;
	struct rusage usage;
	pid_t child = fork();
	int status;

	if (!child)
		exec_tool(input, output, messages);
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(EXIT_FAILURE, "cannot run memid-plan");
	wall = seconds_on(CLOCK_MONOTONIC) - wall;
	megabytes = (double)usage.ru_maxrss * 1024 / 1e6;

	printf("%-34s %7.3f %8.2f %7.2f %7.0f   in 5 s, %s; in 300 MB, %s\n", shape->name,
	       read_ratio(messages, status), wall,
	       seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), megabytes,
	       wall <= 5 ? "met" : "MISSED", megabytes <= 300 ? "met" : "MISSED");
	fflush(stdout);
	fclose(input);
	fclose(output);
	fclose(messages);
}

void run_tables(void)
{
	printf("\n%-34s %7s %8s %7s %7s   %s\n", "memid-plan on a million rows", "default", "wall s",
	       "CPU s", "MB", "targets");
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		run_table(&shapes[i]);
}
