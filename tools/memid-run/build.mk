# SPDX-License-Identifier: MIT
# It sets the first node policy as the preload library sets later ones, from the library's insides.
$(O)/memid-run: $(addprefix $(O)/obj/,tools/common/escape.o tools/common/parse.o lib/preload/lists.o \
	lib/preload/faults.o) $(O)/whole.o
