# SPDX-License-Identifier: GPL-2.0
$(call share,$(filter rings%,$(C_TESTS)),rings.c $(KERNEL_HELPERS))
$(OUTPUT)/rings_malloc_test: LDLIBS += \
	$(foreach name,malloc calloc realloc reallocarray aligned_alloc,-Wl,--wrap=$(name))
