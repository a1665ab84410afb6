/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTEST_OPENMP_NODES_H
#define SELFTEST_OPENMP_NODES_H

#include <stddef.h>

void count_nodes(const char *addr, size_t len);
void wait_for_nodes(const char *addr, size_t len, int first);
void print_nodes(const char *end);

#endif
