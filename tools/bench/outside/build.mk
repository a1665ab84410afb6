# SPDX-License-Identifier: MIT
$(O)/bench/outside: $(call objects_of,tools/common/cli.c tools/common/escape.c)
