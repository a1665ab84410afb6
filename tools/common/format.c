// SPDX-License-Identifier: MIT
/* Numbers, sizes and shares as the cells of a table. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "escape.h"
#include "format.h"

#define BAR_CELLS 10

const char *format_number(char buffer[FORMAT_SIZE], uint64_t number)
{
	snprintf(buffer, FORMAT_SIZE, "%" PRIu64, number);
	return buffer;
}

/* Such as 512B, 4K or 1.5G. */
const char *format_size(char buffer[FORMAT_SIZE], uint64_t bytes)
{
	const char *unit = "BKMGTPE";
	double size = (double)bytes;
	uint64_t tenths;

	/* From here up, the size would round to 1024 of its unit. */
	for (; size >= 1023.95; unit++)
		size /= 1024;
	tenths = (uint64_t)(size * 20 + 1) / 2;
	snprintf(buffer, FORMAT_SIZE, "%.*f%c", tenths % 10 ? 1 : 0, (double)tenths / 10, *unit);
	return buffer;
}

/* A bar in characters that suit the locale, and then the percentage. */
const char *format_bar(char buffer[FORMAT_SIZE], unsigned int percent)
{
	bool utf8 = locale_is_utf8();
	const char *full = utf8 ? "█" : "#", *empty = utf8 ? "░" : ".";
	char *end = buffer;

	for (unsigned int i = 0; i < BAR_CELLS; i++)
		end = stpcpy(end, i < (percent * BAR_CELLS + 50) / 100 ? full : empty);
	snprintf(end, FORMAT_SIZE - (size_t)(end - buffer), " %3u%%", percent);
	return buffer;
}

/* Rounded to the nearest. A total of 0 gives 0%. */
unsigned int percent_of(uint64_t part, uint64_t whole)
{
	return whole ? (unsigned int)((part * 100 + whole / 2) / whole) : 0;
}
