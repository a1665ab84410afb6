/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up machine of two sockets, to resolve policy text on. */
#ifndef SELFTEST_POLICY_MACHINE_H
#define SELFTEST_POLICY_MACHINE_H

#include "../../lib/ids/ids.h"
#include "../../lib/ids/policy.h"

#define ID(number, home, class, gib, bandwidth, latency, cpus) { \
	.id = (number), .node = (home), .class_name = (class), .size = (uint64_t)(gib) << 30, \
	.read_bandwidth = (bandwidth), .read_latency = (latency), .local_cpulist = (cpus) }

/* Socket 0 has two stacks of HBM. Id 6 is missing, and the machine has no CXL. */
static struct memid_info entries[] = {
	ID(0, 0, "ddr", 128, 300, 110, "0-3,8"),
	ID(1, 0, "pmem", 512, 0, 0, "0-3,8"),
	ID(2, 1, "ddr", 256, 300, 110, "4-7"),
	ID(3, 2, "hbm", 16, 1600, 130, "0-3,8"),
	ID(4, 3, "hbm", 16, 1700, 130, "4-7"),
	ID(5, 4, "hbm", 16, 1600, 130, "0-3,8"),
	ID(7, 5, "ddr", 64, 30, 250, "0-3,8"),
	ID(8, 0, "device", 999, 9999, 1, "0-3,8"),
};

static const struct memid_list machine = { sizeof(entries) / sizeof(*entries), entries, NULL, 0 };
static const struct viewpoint socket0 = { &machine, 8, (int[]){ 10, 10, 21, 13, 23, 13, 20, 10 }, NULL };
static const struct viewpoint socket1 = { &machine, 5, (int[]){ 21, 21, 10, 23, 13, 22, 30, 21 }, NULL };

/* policy_fuzz.c */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *broken_property(const char *text, bool *parsed);

#endif
