// SPDX-License-Identifier: MIT
/*
 * The program's bare system calls that matter to the library, and the library's own
 * calls for memory policy. Linking libnuma for those would load it into every program.
 */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "preload.h"

#define NR_ARGS 6

long mbind(void *start, unsigned long len, int mode, const unsigned long *nmask, unsigned long maxnode,
	   unsigned int flags)
{
	return next.syscall(SYS_mbind, start, len, (long)mode, nmask, maxnode, (long)flags);
}

long set_mempolicy(int mode, const unsigned long *nmask, unsigned long maxnode)
{
	return next.syscall(SYS_set_mempolicy, (long)mode, nmask, maxnode);
}

long get_mempolicy(int *mode, unsigned long *nmask, unsigned long maxnode, void *addr, unsigned int flags)
{
	return next.syscall(SYS_get_mempolicy, mode, nmask, maxnode, addr, (long)flags);
}

long move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *status, int flags)
{
	return next.syscall(SYS_move_pages, (long)pid, count, pages, nodes, status, (long)flags);
}

/* A filter that is NULL only asks what the kernel can do. */
static bool installs_filter(long operation, long flags, long filter)
{
	return operation == SECCOMP_SET_MODE_STRICT ? !(int)flags : operation == SECCOMP_SET_MODE_FILTER && filter;
}

/* What the program has put somewhere itself must stay there. */
static void note_placement(long number, const long arg[NR_ARGS])
{
	if (number == SYS_mbind && arg[1]) {
		unwatch_allocation(span_of((void *)arg[0], (size_t)arg[1]));
		leave_policy_to_program(span_of((void *)arg[0], (size_t)arg[1]));
	} else if ((number == SYS_move_pages && arg[3]) || number == SYS_migrate_pages) {
		unwatch_all();
	} else if (number == SYS_set_mempolicy) {
		note_thread_policy();
	}
}

/* LLVM's OpenMP runtime, libnuma and libseccomp all come this way. */
EXPORT long syscall(long number, ...)
{
	long arg[NR_ARGS], result;
	va_list args;

	va_start(args, number);
	for (int i = 0; i < NR_ARGS; i++)
		arg[i] = va_arg(args, long);
	va_end(args);

	if (number == SYS_seccomp && installs_filter((int)arg[0], arg[1], arg[2]))
		deactivate();
	/* We populated pages that the program believes absent, so its mbind() must move them. */
	if (number == SYS_mbind && is_watching() && is_placed(span_of((void *)arg[0], 1)))
		arg[NR_ARGS - 1] |= MPOL_MF_MOVE;
	if (number == SYS_sched_setaffinity)
		start_now();

	result = NEXT(syscall)(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
	if (number == SYS_sched_setaffinity && !result)
		follow_affinity((pid_t)arg[0]);
	if (number == SYS_futex)
		follow_pins();
	if (result >= 0 && is_watching())
		note_placement(number, arg);
	return result;
}

EXPORT int prctl(int option, ...)
{
	unsigned long arg[4];
	va_list args;

	va_start(args, option);
	for (size_t i = 0; i < ARRAY_SIZE(arg); i++)
		arg[i] = va_arg(args, unsigned long);
	va_end(args);

	if (option == PR_SET_SECCOMP && ((int)arg[0] == SECCOMP_MODE_STRICT || arg[1]))
		deactivate();
	return NEXT(prctl)(option, arg[0], arg[1], arg[2], arg[3]);
}

/* Shells, and most children of fork(), end this way. */
EXPORT void _exit(int status)
{
	report_at_exit();
	NEXT(_exit)(status);
	__builtin_unreachable();
}

EXPORT void _Exit(int status)
{
	_exit(status);
}
