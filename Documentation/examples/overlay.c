// SPDX-License-Identifier: MIT
/* Plans the three arrays of a pipeline, of which the first and the last can be one. */
#include <err.h>
#include <memoryids/plan.h>
#include <stdio.h>

#define COUNT 1000000

enum { INPUT, SQUARES, SUMS, NR_ARRAYS };

int main(void)
{
	/* Step 0 fills the input, step 1 squares it, and step 2 sums the squares. */
	static const struct memid_plan_buffer arrays[NR_ARRAYS] = {
		[INPUT]	  = { .lower = 0, .upper = 2, .size = COUNT * sizeof(double), .align = 64 },
		[SQUARES] = { .lower = 1, .upper = 3, .size = COUNT * sizeof(double), .align = 64 },
		[SUMS]	  = { .lower = 2, .upper = 3, .size = COUNT * sizeof(double), .align = 64 },
	};
	struct memid_plan *plan = memid_plan_new(0);
	struct memid_plan_memory *memory;
	struct memid_plan_result result;
	struct memid_policy policy;
	double *input, *squares, *sums;

	if (!plan || memid_policy_parse(&policy, "hbm,ddr") || memid_plan_set_policy(plan, &policy))
		errx(1, "%s", memid_last_error());
	for (int i = 0; i < NR_ARRAYS; i++)
		if (memid_plan_add(plan, &arrays[i]) < 0)
			errx(1, "%s", memid_last_error());

	memory = memid_plan_solve(plan, NULL, &result) ? NULL : memid_plan_instantiate(plan);
	if (!memory)
		errx(1, "%s", memid_last_error());
	input = memid_plan_pointer(memory, INPUT);
	squares = memid_plan_pointer(memory, SQUARES);
	sums = memid_plan_pointer(memory, SUMS);

	for (int i = 0; i < COUNT; i++)
		input[i] = i % 4;
	for (int i = 0; i < COUNT; i++)
		squares[i] = input[i] * input[i];
	for (int i = 0; i < COUNT; i++)
		sums[i] = squares[i] + (i ? sums[i - 1] : 0);
	printf("sum %.0f, in %llu bytes\n", sums[COUNT - 1], (unsigned long long)result.peak);

	memid_plan_memory_free(memory);
	memid_plan_free(plan);
	return 0;
}
