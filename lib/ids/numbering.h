/* SPDX-License-Identifier: MIT */
#ifndef MEMID_NUMBERING_H
#define MEMID_NUMBERING_H

#include "../os/target.h"
#include "ids.h"

/* The numbering that a policy's ids belong to. With 0, it is whichever is in force. */
#define NUMBERING_OF(policy) ((policy)->reserved[0])

uint32_t current_numbering(void);
int remember_numbering(const struct memid_list *ids);
bool remembers_class(const char *class_name);
struct nodemask remembered_host_nodes(void);
struct nodemask remembered_gpu_nodes(void);
int keep_host_nodes(struct nodemask *nodes);
int stamp_policy(struct memid_policy *policy);
int renumber_policy(const struct target *target, const struct memid_policy *policy, struct memid_policy *now,
		    uint8_t origins[PMBIND_MAX_IDS]);

#endif
