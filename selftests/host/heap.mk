# SPDX-License-Identifier: GPL-2.0
$(call share,$(filter heap_%,$(C_TESTS)),$(KERNEL_HELPERS))

$(OUTPUT)/heap_bare_test: $(BUILD)/libmemoryids-heap.so
$(OUTPUT)/heap_bare_test: private LDLIBS += -Wl,-rpath,$(BUILD)

# These contain the heap, so that it is built with their sanitizer.
$(call share,heap_mock_test heap_model_test heap_tsan_test,$(wildcard $(PROJECT)/lib/heap/*.c))
$(OUTPUT)/heap_mock_test: private LDLIBS += -Wl,--wrap=memid_policy_parse,--wrap=memid_bind \
	-Wl,--wrap=memid_private_vm_populate,--wrap=mremap \
	-Wl,--wrap=sched_getcpu,--wrap=clock_gettime,--wrap=calloc

$(OUTPUT)/heap_dlopen_bare_test: | $(OUTPUT)/heap_plugin.so $(OUTPUT)/heap_tls_filler.so

$(OUTPUT)/heap_plugin.so: $(BUILD)/libmemoryids-heap.so
$(OUTPUT)/heap_%.so: heap_%.c
	$(CC) -O2 -Wall -shared -fPIC -I$(PROJECT)/uapi -I$(PROJECT)/lib/include $^ \
		-Wl,-rpath,$(BUILD) -o $@
