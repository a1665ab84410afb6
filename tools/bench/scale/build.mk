# SPDX-License-Identifier: MIT
include tools/bench/scale/wraps.mk
$(O)/bench/scale: OWN_LIBS = $(MOCK_WRAPS)
