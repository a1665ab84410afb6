// SPDX-License-Identifier: MIT
/* How every tool reads its options, and fails on bad usage or a failed write. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "escape.h"

/* Pass what the user typed through shown(). */
void usage_error(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fprintf(stderr, "; see %s --help\n", program_invocation_short_name);
	exit(EXIT_USAGE);
}

/*
 * getopt_long(), but a bad option ends the program. @letters begins with a colon,
 * because getopt's own messages would pass control characters to the terminal.
 */
int next_option(int argc, char **argv, const char *letters, const struct option *long_options)
{
	int before = optind, option = getopt_long(argc, argv, letters, long_options, NULL);
	const char letter[] = { '-', (char)optopt, '\0' }, *last = argv[optind - 1];

	if (option == '?' || option == ':')
		usage_error("%s '%s'", option == ':' ? "no value after" : "unknown option",
			    shown(optind > before && !strncmp(last, "--", 2) ? last : letter));
	return option;
}

/* A bad @text ends the program. @what is as in "a PID". */
int parse_positive(const char *text, const char *what)
{
	char *end;
	long long number = strtoll(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || number < 1 || number > INT_MAX)
		usage_error("'%s' is not %s", shown(text), what);
	return (int)number;
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
}

/* Whether to show progress. A job in the background would write over the prompt. */
bool has_terminal(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}
