# SPDX-License-Identifier: GPL-2.0
# Tests that need no module, no root and no particular machine. A test's name
# says how it is built:
#
#	NAME_tsan_test	under TSan
#	NAME_bare_test	without a sanitizer, which would blur counts of faults and mappings
#	NAME_test	under ASan and UBSan
#
# Each links the library's objects, built the same way, so it can reach their insides.
PROJECT := ../..
BUILD ?= $(abspath $(PROJECT)/build)

C_TESTS := $(basename $(wildcard *_test.c))
CXX_TESTS := $(basename $(wildcard *_test.cpp))
TEST_GEN_PROGS := $(C_TESTS)
TEST_CUSTOM_PROGS := $(addprefix $(OUTPUT)/,$(CXX_TESTS))
TEST_PROGS := $(wildcard *_test.sh)

FLAGS_asan := -fsanitize=address,undefined -fno-sanitize-recover=all -static-libasan -static-libubsan
FLAGS_tsan := -fsanitize=thread -static-libtsan
flavour = $(or $(filter tsan bare,$(subst _, ,$(notdir $(1)))),asan)

# With a sanitizer, more optimisation costs more time than it saves.
OPTIMISE := -O1 -g1
INCLUDES := -I$(KSFT_DIR) -I$(PROJECT)/uapi -I$(PROJECT)/lib/include

CFLAGS += $(OPTIMISE) -Wall -pthread $(FLAGS_$(call flavour,$@)) $(INCLUDES)
LDLIBS += -lnuma -lm
LOCAL_HDRS += $(wildcard *.h ../*.h $(PROJECT)/lib/*.h $(PROJECT)/lib/*/*.h* $(PROJECT)/lib/*/*/*.h)

include $(KSFT_DIR)/lib.mk

all: $(TEST_CUSTOM_PROGS)

$(OUTPUT)/%_test: %_test.cpp $(LOCAL_HDRS)
	$(CXX) -std=c++17 $(CFLAGS) $(filter-out $(LOCAL_HDRS),$^) $(LDLIBS) -o $@

$(OUTPUT)/lib-%.o: $(wildcard $(PROJECT)/lib/*.c $(PROJECT)/lib/*/*.c) $(LOCAL_HDRS)
	$(MAKE) -C $(PROJECT) O=$(OUTPUT)/$* CFLAGS='$(OPTIMISE) $(FLAGS_$*)' $(OUTPUT)/$*/whole.o
	cp $(OUTPUT)/$*/whole.o $@

$(OUTPUT)/lib-bare.o: $(BUILD)/whole.o
	cp $< $@

$(foreach test,$(TEST_GEN_PROGS) $(TEST_CUSTOM_PROGS), \
	$(eval $(test): $(OUTPUT)/lib-$(call flavour,$(test)).o))

# $(call share,TESTS,SOURCES) links the sources into each test, but compiles them once per flavour.
share = $(foreach test,$(1),$(eval $(OUTPUT)/$(test): \
	$(patsubst $(abspath $(PROJECT))/%.c,$(OUTPUT)/shared-$(call flavour,$(test))/%.o,$(abspath $(2)))))

define shared_rule
$(OUTPUT)/shared-$(1)/%.o: $(PROJECT)/%.c $(LOCAL_HDRS)
	mkdir -p $$(@D)
	$(CC) $(OPTIMISE) -Wall -pthread -D_GNU_SOURCE $(FLAGS_$(1)) $(INCLUDES) -c $$< -o $$@
endef
$(foreach name,asan tsan bare,$(eval $(call shared_rule,$(name))))

KERNEL_HELPERS := $(wildcard ../kernel/*.c)

# What else a test is made of.
include $(wildcard *.mk)
