# SPDX-License-Identifier: MIT
$(O)/bench/hot: $(call objects_of,tools/common/cli.c tools/common/escape.c)
$(O)/bench/hot: OWN_LIBS := -lm
