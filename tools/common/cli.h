/* SPDX-License-Identifier: MIT */
#ifndef MEMID_TOOLS_CLI_H
#define MEMID_TOOLS_CLI_H

#include <getopt.h>
#include <stdbool.h>

#define EXIT_USAGE 2
#define CLEAR_LINE "\r\033[K"

/* Where the --help of every tool sends the reader. */
#define HELP_POINTERS \
	"memid-policy(7) explains policies. For error messages, see troubleshooting.md,\n" \
	"in /usr/share/doc/memoryids-tools or in Documentation/ of the source."

__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);
int next_option(int argc, char **argv, const char *letters, const struct option *long_options);
int parse_positive(const char *text, const char *what);
void flush_output(void);
bool has_terminal(void);

#endif
