# SPDX-License-Identifier: MIT
$(O)/bench/alloc: $(O)/obj/tools/bench/alloc/pmr.o
# The wrappers count the bytes that the library copies.
$(O)/bench/alloc: OWN_LIBS = -lmemkind -lstdc++ -ldl -Wl,--wrap=memcpy,--wrap=memmove
