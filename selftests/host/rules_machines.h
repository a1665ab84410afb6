/* SPDX-License-Identifier: GPL-2.0 */
/* Machines, and the class of each of their ids. Most have a namesake in selftests/vm/machines. */
#ifndef SELFTEST_RULES_MACHINES_H
#define SELFTEST_RULES_MACHINES_H

#include <stdbool.h>

#define MODEL_NODES 9

#define KNIGHTS_LANDING	0x57
#define KNIGHTS_MILL	0x85

enum model_origin { RAM, PMEM, CXL, DEVICE };

/**
 * struct model_id - one id, and what the rule must say of it
 * @node: its node
 * @origin: where its memory comes from
 * @initiator: the node of its nearest CPUs
 * @bandwidth: for reads from there, in MB/s, or 0 if the firmware gives none
 * @latency: likewise, in ns
 * @expected: its class and the reason
 */
struct model_id {
	int node;
	enum model_origin origin;
	int initiator;
	unsigned int bandwidth;
	unsigned int latency;
	const char *expected;
};

/**
 * struct model - one machine
 * @name: for messages
 * @nr_cpu_nodes: the nodes below this have CPUs
 * @xeon_phi: the model number of the CPU if it is one of those, or 0
 * @distances: from each node with CPUs. 0 stands for 10 to itself, and 20 to any other.
 * @ids: they end at the first that expects nothing
 */
struct model {
	const char *name;
	int nr_cpu_nodes;
	unsigned char xeon_phi;
	unsigned char distances[4][MODEL_NODES];
	struct model_id ids[MODEL_NODES];
};

static const struct model models[] = {
	{ "plain", 1, .ids = {
		{ 0, RAM, 0, 0, 0, "ddr default" },
	} },
	{ "hotplug", 1, .ids = {
		{ 0, RAM, 0, 0, 0, "ddr default" },
		{ 1, RAM, 0, 0, 0, "ddr default" },
	} },
	{ "knl", 1, KNIGHTS_LANDING, { { 10, 31 } }, {
		{ 0, RAM, 0, 0, 0, "ddr default" },
		{ 1, RAM, 0, 0, 0, "hbm cpu-model" },
	} },
	{ "knl-clusters", 2, KNIGHTS_MILL, { { 10, 21, 41, 31 }, { 21, 10, 31, 41 } }, {
		{ 0, RAM, 0, 0, 0, "ddr default" },
		{ 1, RAM, 1, 0, 0, "ddr default" },
		{ 2, RAM, 1, 0, 0, "hbm cpu-model" },
		{ 3, RAM, 0, 0, 0, "hbm cpu-model" },
	} },
	/* The CPUs of node 2 have no DDR, and their HBM has the lowest latency of all. */
	{ "clusters", 4, .ids = {
		{ 0, RAM, 0, 76800, 100, "ddr default" },
		{ 1, RAM, 1, 76800, 100, "ddr default" },
		{ 3, RAM, 3, 76800, 100, "ddr default" },
		{ 4, RAM, 1, 409600, 120, "hbm bandwidth" },
		{ 6, RAM, 0, 409600, 120, "hbm bandwidth" },
		{ 7, RAM, 3, 409600, 120, "hbm bandwidth" },
		{ 8, RAM, 2, 409600, 90, "hbm bandwidth" },
	} },
	{ "hmat-zeros", 2, .ids = {
		{ 0, RAM, 0, 0, 0, "ddr default" },
		{ 1, RAM, 1, 0, 0, "ddr default" },
		{ 2, RAM, 0, 0, 0, "ddr default" },
		{ 3, RAM, 1, 819200, 0, "ddr default" },
	} },
	{ "xeon-max", 2, 0, { { 10, 21, 13, 23 }, { 21, 10, 23, 13 } }, {
		{ 0, RAM, 0, 307200, 110, "ddr default" },
		{ 1, RAM, 1, 307200, 110, "ddr default" },
		{ 2, RAM, 0, 1638400, 130, "hbm bandwidth" },
		{ 3, RAM, 1, 1638400, 130, "hbm bandwidth" },
	} },
	{ "four-tiers", 1, .ids = {
		{ 0, RAM, 0, 102400, 90, "ddr default" },
		{ 1, RAM, 0, 409600, 110, "hbm bandwidth" },
		{ 2, RAM, 0, 30720, 250, "ddr default" },
		{ 3, RAM, 0, 10240, 350, "ddr default" },
		{ 0, PMEM, 0, 0, 0, "pmem persistent" },
		{ 0, DEVICE, 0, 0, 0, "device provider" },
	} },
	{ "optane", 2, 0, { { 10, 21, 17, 28 }, { 21, 10, 28, 17 } }, {
		{ 0, RAM, 0, 111000, 72, "ddr default" },
		{ 1, RAM, 1, 111000, 72, "ddr default" },
		{ 2, PMEM, 0, 25600, 176, "pmem persistent" },
		{ 3, PMEM, 1, 25600, 176, "pmem persistent" },
	} },
	{ "cxl-expander", 2, 0, { { 10, 21, 14, 24 }, { 21, 10, 24, 14 } }, {
		{ 0, RAM, 0, 262100, 91, "ddr default" },
		{ 1, RAM, 1, 262100, 91, "ddr default" },
		{ 2, CXL, 0, 30000, 100, "cxl cxl-window" },
		{ 3, CXL, 1, 30000, 100, "cxl cxl-window" },
	} },
	{ "twice the bandwidth is not enough", 1, .ids = {
		{ 0, RAM, 0, 100000, 90, "ddr default" },
		{ 1, RAM, 0, 200000, 90, "ddr default" },
		{ 2, RAM, 0, 200001, 90, "hbm bandwidth" },
	} },
	{ "twice the baseline needs 33 bits", 1, .ids = {
		{ 0, RAM, 0, 3000000000, 90, "ddr default" },
		{ 1, RAM, 0, 4000000000, 90, "ddr default" },
	} },
	{ "each socket is its own baseline", 2, .ids = {
		{ 0, RAM, 0, 50000, 80, "ddr default" },
		{ 1, RAM, 1, 200000, 90, "ddr default" },
		{ 2, RAM, 0, 300000, 90, "hbm bandwidth" },
		{ 3, RAM, 1, 300000, 90, "ddr default" },
	} },
	{ "latency picks the baseline at equal distances", 3, .ids = {
		{ 0, RAM, 0, 200000, 120, "ddr default" },
		{ 1, RAM, 1, 50000, 80, "ddr default" },
		{ 3, RAM, 2, 300000, 90, "hbm bandwidth" },
	} },
	{ "RAM beside other CPUs is the baseline before nearer HBM", 2, 0, { { 10, 21, 13 } }, {
		{ 2, RAM, 0, 400000, 80, "hbm bandwidth" },
		{ 1, RAM, 1, 100000, 90, "ddr default" },
	} },
	{ "the origin counts before the bandwidth", 1, .ids = {
		{ 0, RAM, 0, 50000, 90, "ddr default" },
		{ 1, PMEM, 0, 400000, 90, "pmem persistent" },
		{ 2, CXL, 0, 400000, 90, "cxl cxl-window" },
		{ 3, DEVICE, 0, 400000, 90, "device provider" },
	} },
	{ "only RAM is a baseline", 1, 0, { { 10, 12, 20, 30 } }, {
		{ 1, PMEM, 0, 10000, 300, "pmem persistent" },
		{ 2, RAM, 0, 100000, 90, "ddr default" },
		{ 3, RAM, 0, 400000, 110, "hbm bandwidth" },
	} },
};

#define model_for_each_id(id, model) for ((id) = (model)->ids; (id)->expected; (id)++)

static inline int model_distance(const struct model *model, int from, int to)
{
	return model->distances[from][to] ?: from == to ? 10 : 20;
}

#endif
