/* SPDX-License-Identifier: MIT */
/*
 * The three kinds of work. Each is inlined into its contenders, so that all do the
 * same thing and none pays for a call through a pointer.
 */
#ifndef BENCH_WORK_H
#define BENCH_WORK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/cdefs.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MIB		((size_t)1 << 20)

/* Temporaries have malloc()'s own, as glibc cannot reuse what memalign() has cut up. */
#define ALIGNMENT	16

#define NR_SMALL	1000
#define SMALL_TOTAL	((size_t)NR_SMALL * 256)
#define SMALL_PASSES	400
#define SMALL_SAMPLES	25

#define LARGE_FIRST	(128 * MIB)
#define LARGE_SECOND	(256 * MIB)
#define LARGE_TOTAL	(LARGE_FIRST + LARGE_SECOND + MIB)
#define LARGE_SAMPLES	5

#define GROW_ALIGN	64
#define GROW_FROM	((size_t)4096)
#define GROW_TO		(1024 * MIB)

/**
 * struct allocator - how to get temporaries and drop them
 * @alloc: returns @size bytes, or NULL
 * @release: drops all that was allocated since the last time
 */
struct allocator {
	void *(*alloc)(void *state, size_t size);
	void (*release)(void *state, void **addrs, size_t count);
};

/**
 * struct result - what one process measured
 * @time: of the CPU, user and system, in ns
 * @faults: page faults
 * @copied: bytes that memcpy() took from the growing array, outside shared libraries
 * @misaligned: growths that lost the alignment
 */
struct result {
	double time;
	double faults;
	double copied;
	double misaligned;
};

/* measure.c */
extern size_t small_sizes[NR_SMALL];
void choose_small_sizes(void);
struct result measure_now(void);
struct result measure_since(struct result before, double units);
struct result median_by_time(struct result *results, size_t count);
void watch_copies(const void *addr, size_t len);
__attribute__((noreturn)) void fail_work(const char *why);

/* pmr.cpp */
struct result small_pmr(void);
struct result large_pmr(void);

/* The compiler must assume that this reads and writes all memory that @addr leads to. */
static inline void use(const void *addr)
{
	__asm__ __volatile__("" : : "r"(addr) : "memory");
}

/* Per allocation. The first sample warms up, and the median leaves it out. */
static __always_inline struct result small_work(struct allocator with, void *state)
{
	struct result samples[SMALL_SAMPLES];
	static void *addrs[NR_SMALL];

	choose_small_sizes();
	for (int sample = 0; sample < SMALL_SAMPLES; sample++) {
		struct result before = measure_now();

		for (int pass = 0; pass < SMALL_PASSES; pass++) {
			for (size_t i = 0; i < NR_SMALL; i++) {
				char *addr = (char *)with.alloc(state, small_sizes[i]);

				if (!addr)
					fail_work("an allocation failed");
				*addr = 1;
				addrs[i] = addr;
			}
			use(addrs);
			with.release(state, addrs, NR_SMALL);
		}
		samples[sample] = measure_since(before, (double)SMALL_PASSES * NR_SMALL);
	}
	return median_by_time(samples, SMALL_SAMPLES);
}

/* Per pass, from the third on. */
static __always_inline struct result large_work(struct allocator with, void *state)
{
	static const size_t sizes[] = { LARGE_FIRST, LARGE_SECOND };
	struct result samples[2 + LARGE_SAMPLES];
	void *addrs[2];

	for (int pass = 0; pass < 2 + LARGE_SAMPLES; pass++) {
		struct result before = measure_now();

		for (int i = 0; i < 2; i++) {
			addrs[i] = with.alloc(state, sizes[i]);
			if (!addrs[i])
				fail_work("an allocation failed");
			memset(addrs[i], pass + 1, sizes[i]);
		}
		use(addrs);
		with.release(state, addrs, 2);
		samples[pass] = measure_since(before, 1);
	}
	return median_by_time(samples + 2, LARGE_SAMPLES);
}

/* For the whole growth. @grow takes the array at @addr, or NULL, from @old bytes to @size. */
static __always_inline struct result grow_work(void *(*grow)(void *addr, size_t old, size_t size))
{
	struct result before = measure_now(), result;
	size_t misaligned = 0;
	char *addr = NULL;

	for (size_t old = 0, size = GROW_FROM; size <= GROW_TO; old = size, size *= 2) {
		watch_copies(addr, old);
		addr = (char *)grow(addr, old, size);
		if (!addr)
			fail_work("a growth failed");
		misaligned += (uintptr_t)addr % GROW_ALIGN != 0;
		memset(addr + old, __builtin_ctzl(size), size - old);
		use(addr);
	}
	result = measure_since(before, 1);
	result.misaligned = (double)misaligned;

	for (size_t size = GROW_FROM; size <= GROW_TO; size *= 2)
		if (addr[size - 1] != __builtin_ctzl(size))
			fail_work("the array lost its contents");
	return result;
}

#ifdef __cplusplus
}
#endif

#endif
