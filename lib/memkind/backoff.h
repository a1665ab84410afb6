/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MEMKIND_BACKOFF_H
#define MEMID_MEMKIND_BACKOFF_H

#include "kinds.h"

bool backoff_refuses(const struct kind *kind, size_t size);
void backoff_note(const struct kind *kind, size_t size, bool was_refused);
void backoff_end(void);

#endif
