# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/policy_test: policy_fuzz.c
$(call share,threads_tsan_test,$(KERNEL_HELPERS))
