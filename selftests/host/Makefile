# SPDX-License-Identifier: GPL-2.0
# Tests that need no module, no root and no particular machine.
PROJECT := ../..
BUILD ?= $(PROJECT)/build

TEST_GEN_PROGS := policy_test buf_test
TEST_PROGS := $(wildcard *_test.sh)

CFLAGS += -O2 -g -Wall -pthread -fsanitize=address,undefined -fno-sanitize-recover=all \
	  -static-libasan -static-libubsan \
	  -DMEMID_VERSION='""' -I$(KSFT_DIR) -I$(PROJECT)/uapi -I$(PROJECT)/lib/include
LDLIBS += -lnuma
LOCAL_HDRS += $(wildcard ../*.h $(PROJECT)/lib/*.h $(PROJECT)/lib/include/*.h)

include $(KSFT_DIR)/lib.mk

# Built into each test, so that the sanitizers cover the library and its insides can be reached.
$(TEST_GEN_PROGS): $(wildcard $(PROJECT)/lib/*.c)
$(OUTPUT)/buf_test: ../kernel.c
