# SPDX-License-Identifier: MIT
$(O)/bench/heap: | $(HEAP) $(O)/memid-run
$(O)/bench/heap: OWN_LIBS = $(HEAP) -Wl,-rpath,'$$ORIGIN/..' -lmemkind -lm
