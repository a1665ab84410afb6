// SPDX-License-Identifier: MIT
/* Text that may hold any bytes, made safe for a terminal, JSON, XML or metrics. */
#include <langinfo.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "escape.h"

#define MAX_SHOWN	200
#define NR_SHOWN	4
#define ESCAPE_LEN	(sizeof("\\xff") - 1)
#define REPLACEMENT	0xfffd

/* The bytes of the first character, or 0 if it is not valid UTF-8. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t len = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;

	*code = *bytes;
	if (*bytes < 0xc0 || *bytes > 0xf4)
		return *bytes < 0x80;

	*code &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

static bool is_printable(uint32_t code)
{
	if (code < ' ' || (code > '~' && code < 0xa0) || code == 0xfffe || code == 0xffff)
		return false;
	/* Line separators, and the marks that turn the direction of what follows. */
	return !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

/* The bytes of the first character if it is valid UTF-8 that controls nothing, or else 0. */
size_t printable_length(const char *text)
{
	uint32_t code;
	size_t len = decode(text, &code);

	return is_printable(code) ? len : 0;
}

/* Stops once @buffer holds @limit bytes, which one escape may overshoot. Returns the rest. */
static const char *escape(char *buffer, size_t limit, const char *text, bool utf8)
{
	size_t len = 0;

	while (*text && len < limit) {
		size_t step = utf8 || (unsigned char)*text < 0x80 ? printable_length(text) : 0;

		memcpy(buffer + len, text, step);
		len += step ?: (size_t)sprintf(buffer + len, "\\x%02x", (unsigned char)*text);
		text += step ?: 1;
	}
	buffer[len] = '\0';
	return text;
}

/* @text made short and safe for a terminal. It lasts for three more calls. Keeps errno. */
const char *shown(const char *text)
{
	static char buffers[NR_SHOWN][MAX_SHOWN + ESCAPE_LEN + sizeof("...")];
	static unsigned int next;
	char *buffer = buffers[next++ % NR_SHOWN];

	if (*escape(buffer, MAX_SHOWN, text, true))
		memcpy(strchr(buffer, '\0'), "...", sizeof("..."));
	return buffer;
}

bool locale_is_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/*
 * All of @text made safe for a terminal, for the caller to free; or NULL. It is valid
 * in the locale too: libsmartcols 2.38 never finishes measuring a cell that is not.
 */
char *escaped(const char *text)
{
	char *buffer = malloc(strlen(text) * ESCAPE_LEN + 1);

	if (buffer)
		escape(buffer, SIZE_MAX, text, locale_is_utf8());
	return buffer;
}

/* JSON cannot hold a byte that is not UTF-8, so each becomes the replacement character. */
void print_json_string(FILE *file, const char *text)
{
	putc('"', file);
	while (*text) {
		uint32_t code;
		size_t len = decode(text, &code);

		if (!len || !is_printable(code))
			fprintf(file, "\\u%04x", len ? code : REPLACEMENT);
		else
			fprintf(file, "%s%.*s", code == '"' || code == '\\' ? "\\" : "",
				(int)len, text);
		text += len ?: 1;
	}
	putc('"', file);
}

/* Prometheus's text format has no escape for other bytes, so those read \xNN, as on a terminal. */
void print_label_value(FILE *file, const char *text)
{
	size_t len;

	putc('"', file);
	for (; *text; text += len ?: 1) {
		len = printable_length(text);
		if (len)
			fprintf(file, "%s%.*s", strchr("\"\\", *text) ? "\\" : "", (int)len, text);
		else
			fprintf(file, "\\\\x%02x", (unsigned char)*text);
	}
	putc('"', file);
}

/* For the content of an element, or the value of an attribute. */
void print_xml_text(FILE *file, const char *text)
{
	while (*text) {
		size_t len = printable_length(text);

		if (!len)
			fprintf(file, "\\x%02x", (unsigned char)*text);
		else if (strchr("<>&\"'", *text))
			fprintf(file, "&#%d;", *text);
		else
			fwrite(text, 1, len, file);
		text += len ?: 1;
	}
}
