// SPDX-License-Identifier: MIT
/* Reads the kernel's text files without stdio, whose locks the caller of a malloc() may hold. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lines.h"

/* Returns 0, or -1 with only errno set. */
int lines_open(struct lines *lines, const char *path)
{
	lines->fd = open(path, O_RDONLY | O_CLOEXEC);
	lines->rest = lines->buffer;
	lines->overlong = false;
	lines->buffer[0] = '\0';
	return lines->fd < 0 ? -1 : 0;
}

/* Returns false at the end of the file, and with a full buffer. */
static bool read_more(struct lines *lines)
{
	size_t held = strlen(lines->rest);
	ssize_t got;

	lines->rest = memmove(lines->buffer, lines->rest, held + 1);
	do
		got = read(lines->fd, lines->buffer + held, LINES_BUFFER - held);
	while (got < 0 && errno == EINTR);

	if (got > 0)
		lines->buffer[held + (size_t)got] = '\0';
	return got > 0;
}

/* The next line without its end, cut short if the buffer is; or NULL. The next call reuses it. */
char *lines_next(struct lines *lines)
{
	for (;;) {
		char *line, *end = strchr(lines->rest, '\n');
		bool skip = lines->overlong;

		if (!end && read_more(lines))
			continue;

		line = lines->rest;
		if (!*line)
			return NULL;
		lines->rest = end ? end + 1 : line + strlen(line);
		lines->overlong = !end;
		if (end)
			*end = '\0';
		if (!skip)
			return line;
	}
}

/* Keeps errno. */
void lines_close(struct lines *lines)
{
	int saved = errno;

	close(lines->fd);
	errno = saved;
}

/* The number on the first line of a file that starts with @key, or else @otherwise. */
uint64_t lines_number(const char *path, const char *key, uint64_t otherwise)
{
	struct lines lines;
	uint64_t number = 0;
	char *line, *end = NULL;

	if (lines_open(&lines, path))
		return otherwise;
	while ((line = lines_next(&lines)) && strncmp(line, key, strlen(key)) != 0)
		continue;
	if (line)
		number = strtoull(line + strlen(key), &end, 10);
	lines_close(&lines);
	return line && end > line + strlen(key) ? number : otherwise;
}
