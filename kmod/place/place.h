/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_PLACE_H
#define MEMID_PLACE_H

#include "request.h"

int memid_place(struct memid_request *request);

#endif
