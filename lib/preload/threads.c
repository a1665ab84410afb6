// SPDX-License-Identifier: MIT
/* The start and the end of the program's threads. */
#include <stdlib.h>

#include "preload.h"

struct start {
	void *(*run)(void *argument);
	void *argument;
	bool has_own_policy;
};

static pthread_key_t exit_key;

/* The C library is about to give back the thread's stack, whose pages the report must count. */
static void at_thread_exit(void *unused)
{
	(void)unused;
	count_threads_with_own_policy(-self.has_own_policy);
	self.has_own_policy = false;
	if (!is_active() || !will_report())
		return;
	self.in_library = true;
	report_before_release();
	self.in_library = false;
}

int threads_init(void)
{
	return pthread_key_create(&exit_key, at_thread_exit);
}

/* Follows the program's set_mempolicy(2). libnuma sets a policy for a moment when it is loaded. */
void note_thread_policy(void)
{
	bool is_own = has_own_policy();

	count_threads_with_own_policy(is_own - self.has_own_policy);
	self.has_own_policy = is_own;
	if (is_own)
		pthread_setspecific(exit_key, &exit_key);
	unwatch_all();
}

static void *run_thread(void *context)
{
	struct start start = *(struct start *)context;

	free(context);
	self.has_own_policy = start.has_own_policy;
	pthread_setspecific(exit_key, &exit_key);
	return start.run(start.argument);
}

/* A thread inherits its creator's node policy, so the creator sets that for the call. */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
			  void *argument)
{
	struct start *start = is_active() && (will_report() || self.has_own_policy) ? malloc(sizeof(*start)) : NULL;
	int code;

	if (start) {
		*start = (struct start){ run, argument, self.has_own_policy };
		count_threads_with_own_policy(start->has_own_policy);
	}
	follow_pins();
	if (attributes)
		use_policy_of_new_thread(attributes);
	code = NEXT(pthread_create)(thread, attributes, start ? run_thread : run, start ?: argument);
	if (attributes)
		follow_affinity(0);
	if (code && start) {
		count_threads_with_own_policy(-start->has_own_policy);
		free(start);
	}
	return code;
}
