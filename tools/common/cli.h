/* SPDX-License-Identifier: MIT */
#ifndef MEMID_TOOLS_CLI_H
#define MEMID_TOOLS_CLI_H

#include <getopt.h>

#define EXIT_USAGE 2

__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);
int next_option(int argc, char **argv, const char *letters, const struct option *long_options);
int parse_positive(const char *text, const char *what);
void flush_output(void);

#endif
