// SPDX-License-Identifier: MIT
/* The calling thread's latest error, in words. */
#include <memoryids.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "error.h"

#define MESSAGE_SIZE 384

static _Thread_local char message[MESSAGE_SIZE];

/* A message quotes the user's text and ends up on a terminal, so escape all else. */
static void store(const char *text)
{
	size_t len = 0;

	for (; *text && len + sizeof("\\xff") <= sizeof(message); text++) {
		unsigned char byte = (unsigned char)*text;

		if (byte >= ' ' && byte <= '~')
			message[len++] = (char)byte;
		else
			len += (size_t)snprintf(message + len, sizeof("\\xff"), "\\x%02x", byte);
	}
	message[len] = '\0';
}

void set_error(int code, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	store(text);
	errno = code;
}

void set_system_error(const char *format, ...)
{
	char text[MESSAGE_SIZE];
	int code = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	errno = code;
	set_error(code, "%s: %m", text);
}

const char *memid_last_error(void)
{
	return message;
}
