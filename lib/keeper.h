/* SPDX-License-Identifier: MIT */
#ifndef MEMID_KEEPER_H
#define MEMID_KEEPER_H

int keeper_hold(int fd);
void keeper_release(void);

#endif
