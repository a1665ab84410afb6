# SPDX-License-Identifier: GPL-2.0
$(call share,buf_test buf_bare_test arena_test arena_bare_test realloc_test alloc_model_test \
	alloc_model_bare_test alloc_tsan_test,$(KERNEL_HELPERS))

# So that it sees every byte that the library copies.
$(OUTPUT)/buf_bare_test: private LDLIBS += -Wl,--wrap=memcpy,--wrap=memmove

# The kselftest rules define this, and so does the C++ compiler.
$(OUTPUT)/cxx_test: private CXX += -U_GNU_SOURCE
