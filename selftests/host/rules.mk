# SPDX-License-Identifier: GPL-2.0
# These compile the module's own sources. shim/ supplies only the headers that the system lacks.
RULES_TESTS := $(addprefix $(OUTPUT)/,$(filter rules_%,$(C_TESTS)))
LOCAL_HDRS += $(wildcard shim/*.h shim/*/*.h $(PROJECT)/common/*.h $(PROJECT)/kmod/*/*.h)

$(RULES_TESTS): $(LOCAL_HDRS)
$(RULES_TESTS): CFLAGS += -idirafter shim
$(OUTPUT)/rules_order_test: $(PROJECT)/kmod/place/order.c
$(OUTPUT)/rules_class_test: $(PROJECT)/kmod/id/class.c
$(OUTPUT)/rules_library_class_test: LDLIBS += -Wl,--wrap=open,--wrap=openat,--wrap=access,--wrap=glob,--wrap=opendir
