// SPDX-License-Identifier: MIT
/* MEMORYIDS_DEBUG. A bind may run inside malloc(), so this uses none of stdio's files. */
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "debug.h"
#include "util.h"

#define LINE_SIZE 512

enum setting { UNREAD, OFF, ON };

bool debug_is_on(void)
{
	static _Atomic enum setting setting;

	if (setting == UNREAD) {
		const char *text = secure_getenv("MEMORYIDS_DEBUG");

		setting = text && *text && strcmp(text, "0") != 0 ? ON : OFF;
	}
	return setting == ON;
}

/* One write keeps the lines of several threads apart. Keeps errno. */
void debug_print(const char *format, ...)
{
	char line[LINE_SIZE];
	int saved = errno;
	size_t len = (size_t)snprintf(line, sizeof(line), "memoryids[%d]: ", gettid());
	va_list args;

	va_start(args, format);
	vsnprintf(line + len, sizeof(line) - len - 1, format, args);
	va_end(args);
	len = strlen(line);
	line[len++] = '\n';
	while (write(STDERR_FILENO, line, len) < 0 && errno == EINTR)
		continue;
	errno = saved;
}
