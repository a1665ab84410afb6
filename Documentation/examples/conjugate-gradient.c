// SPDX-License-Identifier: MIT
/*
 * Solves Poisson's equation on a square grid by conjugate gradients, with every
 * temporary in an arena, and shows where those lie.
 *
 *	conjugate-gradient [POLICY [SIDE]]
 *
 * Nothing tells the arena how much it will need: it learns that in the first
 * iteration.
 */
#include <err.h>
#include <math.h>
#include <memoryids.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_POLICY	"hbm,ddr"
#define DEFAULT_SIDE	256
#define MAX_SIDE	32768
#define TOLERANCE	1e-10

static struct memid_arena *arena;
static size_t side, count;

/* It lasts until the innermost scope of the arena ends. */
static double *new_vector(void)
{
	double *vector = memid_arena_alloc(arena, count * sizeof(*vector), 64);

	if (!vector)
		errx(1, "%s", memid_last_error());
	return vector;
}

static double dot(const double *u, const double *v)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += u[i] * v[i];
	return sum;
}

/* The matrix times @v: the five-point stencil, with zeroes around the grid. */
static double *laplacian(const double *v)
{
	double *result = new_vector();

	for (size_t row = 0, i = 0; row < side; row++)
		for (size_t column = 0; column < side; column++, i++)
			result[i] = 4 * v[i] - (column ? v[i - 1] : 0) - (row ? v[i - side] : 0) -
				    (column + 1 < side ? v[i + 1] : 0) -
				    (row + 1 < side ? v[i + side] : 0);
	return result;
}

/* Takes one step along @direction and turns it. Returns the new squared norm of @residual. */
static double iterate(double *x, double *residual, double *direction, double norm)
{
	MEMID_ARENA_SCOPE(arena);
	double *image = laplacian(direction);
	double step = norm / dot(direction, image), new_norm;

	for (size_t i = 0; i < count; i++) {
		x[i] += step * direction[i];
		residual[i] -= step * image[i];
	}

	new_norm = dot(residual, residual);
	for (size_t i = 0; i < count; i++)
		direction[i] = residual[i] + new_norm / norm * direction[i];
	return new_norm;
}

static unsigned long long spills(void)
{
	struct memid_arena_stats stats;

	memid_arena_get_stats(arena, &stats);
	return stats.spills;
}

/* Solves laplacian(@x) = @b. */
static void solve(double *x, const double *b)
{
	MEMID_ARENA_SCOPE(arena);
	double *residual = new_vector(), *direction = new_vector();
	double norm = dot(b, b), goal = norm * TOLERANCE * TOLERANCE;
	unsigned long long early_spills = 0;
	size_t iterations = 0;

	for (size_t i = 0; i < count; i++) {
		x[i] = 0;
		residual[i] = direction[i] = b[i];
	}

	while (norm > goal) {
		if (++iterations > 10 * side)
			errx(1, "no convergence");
		norm = iterate(x, residual, direction, norm);
		if (iterations <= 2)
			early_spills = spills();
	}
	printf("converged in %zu iterations, with %llu spills after the second\n", iterations,
	       spills() - early_spills);
}

static void show_placement(void)
{
	struct memid_list *ids = memid_list_new();

	if (!ids)
		errx(1, "%s", memid_last_error());

	for (size_t i = 0; i < memid_list_count(ids); i++) {
		const struct memid_info *info = memid_list_get(ids, i);
		ssize_t bytes = memid_arena_bytes_on(arena, info->id);

		if (bytes < 0)
			errx(1, "%s", memid_last_error());
		if (bytes)
			printf("%zd KiB on id %u (%s, node %d)\n", bytes / 1024, info->id,
			       info->class_name, info->node);
	}
	memid_list_free(ids);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	double *answer, *x, error = 0;
	struct memid_policy policy;
	char *end = "";

	side = argc > 2 ? strtoul(argv[2], &end, 10) : DEFAULT_SIDE;
	if (argc > 3 || *end || !side || side > MAX_SIDE)
		errx(2, "usage: conjugate-gradient [POLICY [SIDE]], such as: hbm,ddr 256");
	if (memid_policy_parse(&policy, argc > 1 ? argv[1] : DEFAULT_POLICY))
		errx(2, "%s", memid_last_error());

	arena = memid_arena_new(&policy, 0);
	if (!arena)
		errx(1, "%s", memid_last_error());

	/* A problem is made from its answer, so that the result can be checked. */
	count = side * side;
	answer = new_vector();
	for (size_t i = 0; i < count; i++)
		answer[i] = (double)(i % 7);

	x = new_vector();
	solve(x, laplacian(answer));
	for (size_t i = 0; i < count; i++)
		error = fmax(error, fabs(x[i] - answer[i]));
	printf("largest error %.1e\n", error);

	show_placement();
	memid_arena_free(arena);
	return 0;
}
