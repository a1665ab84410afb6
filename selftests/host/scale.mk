# SPDX-License-Identifier: GPL-2.0
SCALE_BENCH := $(PROJECT)/tools/bench/scale
include $(SCALE_BENCH)/wraps.mk
LOCAL_HDRS += $(SCALE_BENCH)/mock.h

$(call share,scale_test,$(SCALE_BENCH)/mock.c $(SCALE_BENCH)/redirect.c)
$(OUTPUT)/scale_test: LDLIBS += $(MOCK_WRAPS)
$(OUTPUT)/sparse_test: LDLIBS += -Wl,--wrap=ioctl,--wrap=pread,--wrap=move_pages
