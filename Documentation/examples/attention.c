// SPDX-License-Identifier: MIT
/*
 * Blocked attention on a thread pool, with memory and dependencies from scoped
 * rings. It checks the result against a serial run, and shows where each ring lies.
 *
 *	attention [INNER-POLICY [OUTER-POLICY]]
 *
 * The matrices live in the outermost scope, a block of queries keeps its running
 * sums in the next, and each tile of scores lives in the innermost.
 */
#include <err.h>
#include <math.h>
#include <memoryids/rings.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define TOKENS		192
#define HEADS		2
#define HEAD_DIM	16
#define WIDTH		((size_t)HEADS * HEAD_DIM)
#define BLOCK		32
#define THREADS		4
#define RINGS		3
#define MAX_EXTENTS	8
#define TOLERANCE	1e-4

/* A row for each token, and a block of columns for each head. */
#define MATRIX_BYTES	(TOKENS * WIDTH * sizeof(float))

struct scores {
	float of[BLOCK][BLOCK];
};

/* The softmax of a block of queries over the keys so far, with its largest score taken out. */
struct sums {
	float largest[BLOCK];
	float weight[BLOCK];
	float value[BLOCK][HEAD_DIM];
};

/* The runtime. It knows nothing of attention, and orders jobs only as the rings tell it. */

struct edge {
	struct job *waiter;
	struct edge *next;
};

struct job {
	void (*run)(void *out, const void *a, const void *b);
	void *args[3];
	int64_t task;
	bool started;
	int blockers;
	struct edge *waiters;
	struct job *next;
};

static struct memid_rings *rings;

/* @lock guards @closing, and the list of unfinished @jobs with all that they hold. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct job *jobs;
static bool closing;

static void check(bool ok)
{
	if (!ok)
		errx(1, "%s", memid_last_error());
}

static void *zalloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(1, "calloc");
	return memory;
}

static void finish(struct job *job)
{
	struct job **link = &jobs;

	while (job->waiters) {
		struct edge *edge = job->waiters;

		edge->waiter->blockers--;
		job->waiters = edge->next;
		free(edge);
	}
	while (*link && *link != job)
		link = &(*link)->next;
	*link = job->next;

	check(!memid_task_complete(rings, job->task));
	free(job);
	pthread_cond_broadcast(&changed);
}

static void *work(void *unused)
{
	pthread_mutex_lock(&lock);
	while (jobs || !closing) {
		struct job *job = jobs;

		/* The newest first, so a missing dependency would soon show. */
		while (job && (job->started || job->blockers))
			job = job->next;
		if (!job) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		job->started = true;
		pthread_mutex_unlock(&lock);
		job->run(job->args[0], job->args[1], job->args[2]);
		pthread_mutex_lock(&lock);
		finish(job);
	}
	pthread_mutex_unlock(&lock);
	return unused;
}

static void add_edge(int64_t task, void *waiter)
{
	for (struct job *job = jobs; job; job = job->next) {
		if (job->task == task) {
			struct edge *edge = zalloc(sizeof(*edge));

			*edge = (struct edge){ waiter, job->waiters };
			edge->waiter->blockers++;
			job->waiters = edge;
		}
	}
}

/* Submitting never waits, so it can hold the lock, and no job can finish meanwhile. */
static void spawn(void (*run)(void *, const void *, const void *), struct memid_access out,
		  struct memid_access a, struct memid_access b)
{
	struct memid_access accesses[] = { out, a, b };
	struct job *job = zalloc(sizeof(*job));

	*job = (struct job){ .run = run,
			     .args = { (void *)out.addr, (void *)a.addr, (void *)b.addr } };
	accesses[0].mode |= MEMID_WRITE;

	pthread_mutex_lock(&lock);
	job->task = memid_task_submit(rings, accesses, 3, add_edge, job);
	check(job->task >= 0);
	job->next = jobs;
	jobs = job;
	pthread_cond_signal(&changed);
	pthread_mutex_unlock(&lock);
}

/* The kernels. A float pointer is the corner of a tile of a matrix. */

static void score(void *out, const void *a, const void *b)
{
	const float *queries = a, *keys = b;
	struct scores *scores = out;

	for (size_t i = 0; i < BLOCK; i++) {
		for (size_t j = 0; j < BLOCK; j++) {
			float dot = 0;

			for (size_t d = 0; d < HEAD_DIM; d++)
				dot += queries[i * WIDTH + d] * keys[j * WIDTH + d];
			scores->of[i][j] = dot / sqrtf(HEAD_DIM);
		}
	}
}

static void clear(void *out, const void *a, const void *b)
{
	struct sums *sums = out;

	(void)a;
	(void)b;
	*sums = (struct sums){};
	for (size_t i = 0; i < BLOCK; i++)
		sums->largest[i] = -INFINITY;
}

static void accumulate(void *out, const void *a, const void *b)
{
	const struct scores *scores = a;
	const float *values = b;
	struct sums *sums = out;

	for (size_t i = 0; i < BLOCK; i++) {
		float largest = sums->largest[i], scale;

		for (size_t j = 0; j < BLOCK; j++)
			largest = fmaxf(largest, scores->of[i][j]);
		scale = expf(sums->largest[i] - largest);
		sums->largest[i] = largest;
		sums->weight[i] *= scale;
		for (size_t d = 0; d < HEAD_DIM; d++)
			sums->value[i][d] *= scale;

		for (size_t j = 0; j < BLOCK; j++) {
			float weight = expf(scores->of[i][j] - largest);

			sums->weight[i] += weight;
			for (size_t d = 0; d < HEAD_DIM; d++)
				sums->value[i][d] += weight * values[j * WIDTH + d];
		}
	}
}

static void normalise(void *out, const void *a, const void *b)
{
	const struct sums *sums = a;
	float *result = out;

	(void)b;
	for (size_t i = 0; i < BLOCK; i++)
		for (size_t d = 0; d < HEAD_DIM; d++)
			result[i * WIDTH + d] = sums->value[i][d] / sums->weight[i];
}

/* The pipeline */

struct matrices {
	float *queries;
	float *keys;
	float *values;
	float *result;
};

/* The addresses that each ring has handed out, for show_ring(). */
static const char *lowest[RINGS], *highest[RINGS];

static struct memid_access new_tensor(size_t size)
{
	const char *addr = memid_scope_alloc(rings, size, 64);
	int ring;

	check(addr);
	ring = memid_rings_find(rings, addr);
	if (!lowest[ring] || addr < lowest[ring])
		lowest[ring] = addr;
	if (!highest[ring] || addr + size > highest[ring])
		highest[ring] = addr + size;
	return (struct memid_access){ .addr = addr, .len = size, .mode = MEMID_READ };
}

/* The tiles of different heads lie between each other's rows, and are independent. */
static struct memid_access tile(const float *matrix, size_t token, size_t head)
{
	return (struct memid_access){ .addr = matrix + token * WIDTH + head * HEAD_DIM,
				      .len = HEAD_DIM * sizeof(float), .mode = MEMID_READ,
				      .dims = { { BLOCK, WIDTH * sizeof(float) } } };
}

static void attend(const struct matrices *m, size_t query, size_t head)
{
	struct memid_access none = { .mode = MEMID_READ }, sums, scores;

	check(!memid_scope_begin(rings));
	sums = new_tensor(sizeof(struct sums));
	spawn(clear, sums, none, none);

	for (size_t key = 0; key < TOKENS; key += BLOCK) {
		check(!memid_scope_begin(rings));
		scores = new_tensor(sizeof(struct scores));
		spawn(score, scores, tile(m->queries, query, head), tile(m->keys, key, head));
		spawn(accumulate, sums, scores, tile(m->values, key, head));
		check(!memid_scope_end(rings));
	}

	spawn(normalise, tile(m->result, query, head), sums, none);
	check(!memid_scope_end(rings));
}

static void run_on_pool(const struct matrices *m)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			errx(1, "cannot start a thread");

	for (size_t query = 0; query < TOKENS; query += BLOCK)
		for (size_t head = 0; head < HEADS; head++)
			attend(m, query, head);

	pthread_mutex_lock(&lock);
	closing = true;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Works out one token of one head by the definition, and counts the results that differ. */
static int count_errors(const struct matrices *m, size_t token, size_t head)
{
	size_t column = head * HEAD_DIM, at = token * WIDTH + column;
	double value[HEAD_DIM] = {}, total = 0;
	int errors = 0;

	for (size_t key = column; key < TOKENS * WIDTH; key += WIDTH) {
		double dot = 0, weight;

		for (size_t d = 0; d < HEAD_DIM; d++)
			dot += (double)m->queries[at + d] * m->keys[key + d];
		weight = exp(dot / sqrt(HEAD_DIM));
		total += weight;
		for (size_t d = 0; d < HEAD_DIM; d++)
			value[d] += weight * m->values[key + d];
	}
	for (size_t d = 0; d < HEAD_DIM; d++)
		errors += !(fabs(value[d] / total - m->result[at + d]) < TOLERANCE);
	return errors;
}

static float *new_matrix(float frequency)
{
	float *matrix = (float *)new_tensor(MATRIX_BYTES).addr;

	for (size_t i = 0; i < TOKENS * WIDTH; i++)
		matrix[i] = 2 * sinf(frequency * (float)(i * i % 1009));
	return matrix;
}

static void show_ring(size_t ring, const char *holds)
{
	struct memid_list *ids = memid_list_new();
	struct memid_extent at[MAX_EXTENTS];
	ssize_t count = memid_where(lowest[ring], highest[ring] - lowest[ring], at, MAX_EXTENTS);

	printf("ring %zu, %s:", ring, holds);
	if (count < 0)
		printf(" %s", memid_last_error());
	for (ssize_t i = 0; ids && i < count && i < MAX_EXTENTS; i++) {
		const struct memid_info *info = memid_list_find(ids, at[i].id);

		if (at[i].state == MEMID_RESIDENT && info)
			printf(" %llu KiB on id %u (%s, node %d)", at[i].len >> 10, info->id,
			       info->class_name, info->node);
	}
	putchar('\n');
	memid_list_free(ids);
}

int main(int argc, char **argv)
{
	struct memid_policy inner, outer;
	const struct memid_ring_config configs[RINGS] = {
		{ .policy = &outer, .size = 4 * MATRIX_BYTES },
		{ .policy = &inner, .size = 4 * sizeof(struct sums) },
		{ .policy = &inner, .size = 8 * sizeof(struct scores) },
	};
	struct matrices m;
	int errors = 0;

	if (argc > 3)
		errx(2, "usage: attention [INNER-POLICY [OUTER-POLICY]]");
	if (memid_policy_parse(&inner, argc > 1 ? argv[1] : "hbm,ddr") ||
	    memid_policy_parse(&outer, argc > 2 ? argv[2] : "ddr"))
		errx(2, "%s", memid_last_error());

	rings = memid_rings_new_each(configs, RINGS);
	check(rings && !memid_scope_begin(rings));
	m.queries = new_matrix(1);
	m.keys = new_matrix(2);
	m.values = new_matrix(3);
	m.result = new_matrix(0);

	run_on_pool(&m);
	for (size_t token = 0; token < TOKENS; token++)
		for (size_t head = 0; head < HEADS; head++)
			errors += count_errors(&m, token, head);
	printf("%d of %zu results differ from a serial run\n", errors, TOKENS * WIDTH);

	show_ring(0, "matrices");
	show_ring(1, "sums");
	show_ring(2, "scores");
	check(!memid_scope_end(rings));
	memid_rings_free(rings);
	return errors != 0;
}
