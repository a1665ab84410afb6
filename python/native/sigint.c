// SPDX-License-Identifier: MIT
/*
 * A bind that runs without the GIL and that Ctrl-C ends. Python's handlers cannot run while
 * the library holds its locks, so a handler in front of Python's tells the bind to return.
 */
#include "native.h"

#include <signal.h>

#include "../../lib/bind/bind.h"

/* Only the main thread changes these, as only it runs Python's handlers. */
static struct sigaction chained;
static atomic_bool interrupted;

static void on_sigint(int number)
{
	interrupted = true;
	chained.sa_handler(number);
}

/* Returns whether there is a handler to stand in front of. */
static bool catch_sigint(void)
{
	struct sigaction action;

	if (gettid() != getpid() || sigaction(SIGINT, NULL, &action) || (action.sa_flags & SA_SIGINFO) ||
	    action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return false;

	/* A child that was forked during a bind still has ours. */
	if (action.sa_handler != on_sigint)
		chained = action;
	interrupted = false;
	action.sa_handler = on_sigint;
	action.sa_flags &= ~SA_RESTART;
	return !sigaction(SIGINT, &action, NULL);
}

/* Returns 0, or -1 with an exception. If the program's handler raises none, the bind goes on. */
int bind_interruptibly(struct span span, const struct memid_policy *policy, unsigned int flags)
{
	bool catches;
	int code;

	do {
		PyThreadState *thread;

		if (PyErr_CheckSignals())
			return -1;
		catches = catch_sigint();
		thread = PyEval_SaveThread();
		code = bind_until(span.start, span_size(span), policy, flags, catches ? &interrupted : NULL) ? errno : 0;
		if (catches)
			sigaction(SIGINT, &chained, NULL);
		PyEval_RestoreThread(thread);
	} while (catches && interrupted);

	if (!code)
		return 0;
	raise_error(code, memid_last_error());
	return -1;
}
