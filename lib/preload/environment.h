/* SPDX-License-Identifier: MIT */
/* How memid-run passes its arguments to the preload library. Sizes are decimal bytes. */
#ifndef MEMID_PRELOAD_ENVIRONMENT_H
#define MEMID_PRELOAD_ENVIRONMENT_H

#define ENV_POLICY	"MEMID_RUN_POLICY"
#define ENV_MIN_SIZE	"MEMID_RUN_MIN_SIZE"
#define ENV_LIMIT	"MEMID_RUN_LIMIT"
#define ENV_LAZY	"MEMID_RUN_LAZY"
#define ENV_OOM_KILL	"MEMID_RUN_OOM_KILL"
#define ENV_REPORT	"MEMID_RUN_REPORT"

/* This is set if the job has a rebalancer: to REBALANCED_ALL if that also moves the programs that have the library. */
#define ENV_REBALANCED	"MEMID_RUN_REBALANCED"
#define REBALANCED_ALL	"all"

/* A random number, which all processes of one job have and no other job has. */
#define ENV_JOB		"MEMID_RUN_JOB"

/* How many seccomp filters memid-run itself has worked under, and where the kernel tells that. */
#define ENV_FILTERS	"MEMID_RUN_FILTERS"
#define FILTERS_KEY	"Seccomp_filters:"

/* memid-stat learns each listed id from an empty mapping with this name and then CLASS@NODE. */
#define MARKER_PREFIX	"memid-run:"

/* As with env(1), the status of a failure that is not the program's. */
#define EXIT_OURS	125

#endif
