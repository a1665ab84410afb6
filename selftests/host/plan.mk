# SPDX-License-Identifier: GPL-2.0
PLAN_TOOL := $(PROJECT)/tools/memid-plan
PLAN_HELPERS := plan_oracle.c $(PROJECT)/tools/bench/plan/generate.c

$(call share,$(filter plan_%,$(C_TESTS)),$(PLAN_HELPERS))
$(OUTPUT)/plan_reader_test: $(addprefix $(PLAN_TOOL)/,markdown.c problem.c read.c svg.c \
	table.c totals.c write.c)
$(OUTPUT)/plan_reader_test: $(addprefix $(PROJECT)/tools/common/,escape.c parse.c)
$(OUTPUT)/plan_reader_test: LDLIBS += -lcsv
$(OUTPUT)/plan_nomem_test: LDLIBS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray
$(OUTPUT)/plan_reader_test: CFLAGS += -DFIXTURES='"$(CURDIR)"'
