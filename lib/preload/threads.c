// SPDX-License-Identifier: MIT
/* The start and the end of the program's threads. */
#include <stdlib.h>

#include "preload.h"

struct start {
	void *(*run)(void *argument);
	void *argument;
};

static pthread_key_t exit_key;

/* The C library is about to give back the thread's stack, whose pages the report must count. */
static void at_thread_exit(void *unused)
{
	(void)unused;
	if (!is_active())
		return;
	self.in_library = true;
	report_before_release();
	self.in_library = false;
}

int threads_init(void)
{
	return will_report() ? pthread_key_create(&exit_key, at_thread_exit) : 0;
}

static void *run_thread(void *context)
{
	struct start start = *(struct start *)context;

	free(context);
	pthread_setspecific(exit_key, &exit_key);
	return start.run(start.argument);
}

/* A thread inherits its creator's node policy, so the creator sets that for the call. */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
			  void *argument)
{
	struct start *start = is_active() && will_report() ? malloc(sizeof(*start)) : NULL;
	int code;

	if (start)
		*start = (struct start){ run, argument };
	if (attributes)
		use_policy_of_new_thread(attributes);
	code = NEXT(pthread_create)(thread, attributes, start ? run_thread : run, start ?: argument);
	if (attributes)
		follow_affinity(0);
	if (code)
		free(start);
	return code;
}
