/* SPDX-License-Identifier: MIT */
#ifndef BENCH_PLAN_TABLES_H
#define BENCH_PLAN_TABLES_H

void run_tables(void);

#endif
