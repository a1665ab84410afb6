# SPDX-License-Identifier: MIT
$(O)/bench/plan: $(addprefix $(O)/obj/tools/memid-plan/,markdown.o problem.o read.o table.o totals.o)
$(O)/bench/plan: $(addprefix $(O)/obj/tools/common/,escape.o parse.o)
$(O)/bench/plan: OWN_LIBS = -lcsv
$(O)/bench/plan: | $(O)/memid-plan
