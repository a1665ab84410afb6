# SPDX-License-Identifier: GPL-2.0
# The defaults suit tools/testing/selftests/memoryids, but for the last two.
KSFT_DIR ?= ..
PROJECT ?= ..
BUILD ?= $(PROJECT)/build

RAW_TESTS := ioctl_test binding_test guard_test module_test protection_test sample_test
LIBRARY_TESTS := $(filter-out $(RAW_TESTS),$(basename $(wildcard *_test.c)))

TEST_GEN_PROGS := $(RAW_TESTS) $(LIBRARY_TESTS)
TEST_GEN_FILES := readme_example keep_plugin.so run_subject static_subject touch_subject rebind_subject
# These need x86, or libraries of the host.
TEST_GEN_FILES += $(if $(CROSS),,caller32 mpi_rank memkind_subject memkind_calls_subject)
TEST_PROGS := $(wildcard *_test.sh)
TEST_FILES := tap.sh room.sh openmp.sh
EXTRA_CLEAN = $(OUTPUT)/kernel.o

# The loops that take time are in kernel.o. The tests themselves take longer to compile.
CFLAGS += -O1 -g1 -Wall -pthread -I$(KSFT_DIR) -I$(PROJECT)/uapi -I$(PROJECT)/lib/include
LDLIBS += -lnuma -lm
LOCAL_HDRS += $(wildcard *.h) $(PROJECT)/uapi/linux/memoryids.h

include $(KSFT_DIR)/lib.mk
include $(if $(CROSS),,fortran/build.mk)

$(OUTPUT)/kernel.o: $(wildcard kernel/*.c) kernel.h
	$(CC) $(CFLAGS) -O2 -r -nostdlib $(filter %.c,$^) -o $@

$(TEST_GEN_PROGS): $(OUTPUT)/kernel.o raw.c
$(addprefix $(OUTPUT)/,$(LIBRARY_TESTS)): paths.c $(patsubst %,$(BUILD)/libmemoryids%.a,-plan -rings) \
	$(BUILD)/libmemoryids.a

# Freestanding, so that no 32-bit C library is needed.
$(OUTPUT)/caller32: caller32.c $(PROJECT)/uapi/linux/memoryids.h
	$(CC) -m32 -O2 -Wall -static -nostdlib -ffreestanding -fno-pie -no-pie -fno-stack-protector \
		-I$(PROJECT)/uapi -idirafter /usr/include/$(shell $(CC) -print-multiarch) $< -o $@

# pthread_exit() loads this, so the guest must get it.
$(OUTPUT)/keep_test $(OUTPUT)/touch_subject: LDLIBS += -Wl,--no-as-needed -lgcc_s

$(OUTPUT)/keep_plugin.so: $(BUILD)/libmemoryids.a
	$(LINK.c) -shared -Wl,--whole-archive $< -Wl,--no-whole-archive $(LDLIBS) -o $@

$(addprefix $(OUTPUT)/,device_test driver_test hot_test inject_test move_test stat_test stress_test tags_test): driver.c

$(addprefix $(OUTPUT)/,hot_test hot_binding_test large_huge_test move_test move_safety_test move_sockets_test stat_test): outside.c
$(addprefix $(OUTPUT)/,hot_test hot_binding_test): reader.c

$(OUTPUT)/estimate_test: $(addprefix $(BUILD)/obj/lib/,os/estimate.o os/buddy.o base/lines.o)

$(OUTPUT)/readme_example.c: $(PROJECT)/README.md
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< >$@

$(OUTPUT)/readme_example: $(OUTPUT)/readme_example.c $(BUILD)/libmemoryids.a
	$(LINK.c) -Werror $^ $(LDLIBS) -o $@

$(addprefix $(OUTPUT)/,heap_test hot_test hot_binding_test touch_subject): $(BUILD)/libmemoryids-heap.so
$(OUTPUT)/touch_subject: $(BUILD)/libmemoryids.so
$(addprefix $(OUTPUT)/,heap_test hot_test hot_binding_test touch_subject): LDLIBS += -Wl,-rpath,$(abspath $(BUILD))
$(OUTPUT)/run_subject $(OUTPUT)/touch_subject: $(OUTPUT)/kernel.o

$(OUTPUT)/memkind_subject: $(OUTPUT)/kernel.o
$(OUTPUT)/memkind_subject $(OUTPUT)/memkind_calls_subject: LDLIBS += -lmemkind

# libnuma can look up host names, which this never asks of it and a static program cannot do.
$(OUTPUT)/static_subject: run_subject.c
$(OUTPUT)/rebind_subject: rebind_subject.c raw.c
$(OUTPUT)/static_subject $(OUTPUT)/rebind_subject: $(OUTPUT)/kernel.o
	$(LINK.c) -static -Wl,--wrap=getaddrinfo,--defsym=__wrap_getaddrinfo=abort $^ $(LDLIBS) -o $@

# It loads MPI when it runs, so that the library stays out of the guest's initramfs.
$(OUTPUT)/mpi_rank: CFLAGS += $(shell pkg-config --cflags mpich)
$(OUTPUT)/mpi_rank: $(OUTPUT)/kernel.o
