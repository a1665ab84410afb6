/* SPDX-License-Identifier: MIT */
#ifndef MEMID_LINES_H
#define MEMID_LINES_H

#include <stdbool.h>
#include <stdint.h>

#define LINES_BUFFER 2048

/* @rest is what has been read and not given out. It ends a line that was, if @overlong. */
struct lines {
	int fd;
	char *rest;
	bool overlong;
	char buffer[LINES_BUFFER + 1];
};

int lines_open(struct lines *lines, const char *path);
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);
uint64_t lines_number(const char *path, const char *key, uint64_t otherwise);

#endif
