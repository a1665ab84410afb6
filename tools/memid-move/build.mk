# SPDX-License-Identifier: MIT
$(O)/memid-move: $(call objects_of,tools/common/*.c)
