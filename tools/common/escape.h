/* SPDX-License-Identifier: MIT */
#ifndef MEMID_TOOLS_ESCAPE_H
#define MEMID_TOOLS_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

bool locale_is_utf8(void);
size_t printable_length(const char *text);
const char *shown(const char *text);
char *escaped(const char *text);
void print_json_string(FILE *file, const char *text);
void print_xml_text(FILE *file, const char *text);
void print_label_value(FILE *file, const char *text);

#endif
