# SPDX-License-Identifier: MIT
$(O)/obj/tools/memid-stat/%.o: OWN_FLAGS = $(shell $(PKG_CONFIG) --cflags smartcols)
$(O)/memid-stat: OWN_LIBS = $(shell $(PKG_CONFIG) --libs smartcols) -lm
$(O)/memid-stat: $(call objects_of,tools/common/*.c)
$(O)/memid-stat: $(O)/obj/lib/base/sysfs.o $(O)/obj/lib/os/pagemap.o
