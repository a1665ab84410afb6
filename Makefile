# SPDX-License-Identifier: MIT
VERSION := 0.1.0
SONAME := libmemoryids.so.0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

# Everything that is built goes here.
O ?= build

CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wvla
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DMEMID_VERSION='"$(VERSION)"' -Iuapi -Ilib/include
COMPILE = $(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

LIB_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard lib/*.c))
SHARED := $(O)/libmemoryids.so.$(VERSION)
STATIC := $(O)/libmemoryids.a
TOOLS := $(O)/memid-ls
EXAMPLES := $(patsubst Documentation/%.c,$(O)/%,$(wildcard Documentation/examples/*.c))
BENCHMARKS := $(patsubst tools/%.c,$(O)/%,$(wildcard tools/bench/*.c))

# The headers that a plain `make` builds the module for, if there are any.
HEADERS := $(or $(KDIR),$(wildcard /lib/modules/$(shell uname -r)/build))

export O KDIR
MAKEFLAGS += --no-print-directory
ifneq ($(V),1)
.SILENT:
say = printf '  %-7s %s\n' $(1) $@
endif

.PHONY: all user module examples benchmarks install demo shell test bench lint clean distclean help
.DELETE_ON_ERROR:

all: user $(if $(HEADERS),module) ## build the library and tools, and the module if there are headers (KDIR=)
	$(if $(HEADERS),,echo "No headers for Linux $$(uname -r), so no module. Install them, or set KDIR.")

user: $(SHARED) $(STATIC) $(TOOLS)
examples: $(EXAMPLES)
benchmarks: $(BENCHMARKS)

module:
	$(MAKE) -C $(HEADERS) M=$(CURDIR) O= modules

$(O)/lib/%.o: lib/%.c Makefile
	$(call say,CC)
	mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden -c $< -o $@

$(SHARED): $(LIB_OBJECTS) lib/libmemoryids.map
	$(call say,LD)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,defs \
		-Wl,--version-script=lib/libmemoryids.map $(LIB_OBJECTS) -lnuma -o $@
	ln -sf $(@F) $(O)/$(SONAME)
	ln -sf $(SONAME) $(O)/libmemoryids.so

# One object with its internal names made local, so they cannot clash with a program's.
$(STATIC): $(LIB_OBJECTS)
	$(call say,AR)
	$(CC) -r -nostdlib $^ -o $(O)/libmemoryids.o
	$(OBJCOPY) --localize-hidden $(O)/libmemoryids.o
	rm -f $@
	$(AR) rcs $@ $(O)/libmemoryids.o

# Programs contain the library, so that they run from any folder or prefix.
define link_program
	$(call say,CC)
	mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $< $(STATIC) -lnuma $(1) -o $@
endef

$(O)/memid-%: tools/memid-%.c $(STATIC)
	$(call link_program,$(shell $(PKG_CONFIG) --cflags --libs smartcols))

$(O)/bench/%: tools/bench/%.c $(STATIC)
	$(call link_program)

$(O)/examples/%: Documentation/examples/%.c $(STATIC)
	$(call link_program)

install: user ## install the library, headers, tools and udev rule (PREFIX=, DESTDIR=)
	install -Dm755 -t "$(DESTDIR)$(BINDIR)" $(TOOLS)
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)" $(SHARED) $(STATIC)
	cp -P $(O)/$(SONAME) $(O)/libmemoryids.so "$(DESTDIR)$(LIBDIR)"
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)" lib/include/memoryids.h
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" uapi/linux/memoryids.h
	install -Dm644 -t "$(DESTDIR)$(UDEVDIR)" kmod/99-memoryids.rules
	for page in Documentation/man/*.[1-8]; do \
		install -Dm644 -t "$(DESTDIR)$(MANDIR)/man$${page##*.}" $$page || exit; \
	done
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' lib/memoryids.pc.in | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/memoryids.pc"

demo: ## boot a VM with mixed memory, and watch an ordered bind
	selftests/vm/run demo

shell: ## a prompt in that VM, with the module loaded (KERNELS=, MACHINES=)
	selftests/vm/run shell

test: ## run the host tests, and the kselftests in VMs (KERNELS=, MACHINES=, TESTS=)
	selftests/vm/run test

bench: ## time an ordered move against the kernel's own calls, in the VM
	selftests/vm/run bench

lint: ## run checkpatch, sparse, clang-tidy and shellcheck
	.ci/lint $(BASE_FLAGS)

clean: ## remove what was built
	rm -rf $(O)
	rm -f Module.symvers modules.order .*.cmd .*.o kmod/.*.cmd kmod/modules.order \
		kmod/*.o kmod/*.ko kmod/*.mod kmod/*.mod.c

distclean: clean ## also remove the cache of downloaded kernels
	bash -c '. selftests/vm/common.sh && rm -rf "$$CACHE"/{kernel-*,source}'

help: ## show this list
	sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 12 | sed 's/^/make /'

-include $(wildcard $(O)/*.d $(O)/*/*.d)
