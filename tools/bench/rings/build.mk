# SPDX-License-Identifier: MIT
$(O)/obj/tools/bench/rings/openmp.o: OWN_FLAGS = -fopenmp
$(O)/bench/rings: OWN_LIBS = -fopenmp
