# SPDX-License-Identifier: MIT
VERSION := 0.2.0
SOVERSION := 0

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

# Everything that is built goes here.
O ?= build

CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wvla
LIBS := -lnuma -pthread
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DMEMID_VERSION='"$(VERSION)"' -Iuapi -Ilib/include
COMPILE = $(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

objects_of = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)))

CORE_OBJECTS := $(call objects_of,$(foreach layer,base os ids query bind,lib/$(layer)/*.c))
MAIN_OBJECTS := $(CORE_OBJECTS) $(call objects_of,lib/heat/*.c lib/move/*.c lib/vm/*.c lib/alloc/*.c)
LIB_OBJECTS := $(MAIN_OBJECTS) $(call objects_of,lib/plan/*.c lib/rings/*.c)
LIB_HEADERS := $(patsubst lib/include/%,%,$(wildcard lib/include/*.h* lib/include/*/*.h*))
SHARED := $(O)/libmemoryids.so.$(VERSION)

# Each of these folders of lib/ is a library of its own, on top of libmemoryids.
ADDONS := plan rings
ADDONS_SHARED := $(ADDONS:%=$(O)/libmemoryids-%.so.$(VERSION))
# In the order for a link line.
LIBRARIES := $(ADDONS:%=$(O)/libmemoryids-%) $(O)/libmemoryids
STATIC := $(LIBRARIES:=.a)

# A tool or a benchmark is a folder of sources. Its build.mk, if any, adds flags and libraries.
TOOLS := $(patsubst tools/%/,$(O)/%,$(wildcard tools/memid-*/))
BENCHMARKS := $(patsubst tools/%/main.c,$(O)/%,$(wildcard tools/bench/*/main.c))
EXAMPLES := $(patsubst Documentation/%.c,$(O)/%,$(wildcard Documentation/examples/*.c))

# The headers that a plain `make` builds the module for, if there are any.
HEADERS := $(or $(KDIR),$(wildcard /lib/modules/$(shell uname -r)/build))
NO_HEADERS := No headers for Linux $$(uname -r), so no module. Install them, or set KDIR.

# In the environment, kbuild ignores O. On its command line it would not.
export O KDIR
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
MAKEFLAGS += --no-print-directory
ifneq ($(V),1)
.SILENT:
say = printf '  %-7s %s\n' $(1) $@
endif

.PHONY: all user module examples benchmarks install demo shell test test-next test-debug test-deb
.PHONY: test-all test-arm64 test-kernels check-hardware stress fuzz bench lint abi uninstall dist deb rpm clean distclean help
.DELETE_ON_ERROR:
.SECONDEXPANSION:

all: user $(if $(HEADERS),module) ## build the libraries and tools, and the module if there are headers (KDIR=)
	$(if $(HEADERS),,echo "$(NO_HEADERS)")

user: $(SHARED) $(ADDONS_SHARED) $(STATIC) $(TOOLS) $(O)/man/made
examples: $(EXAMPLES)
benchmarks: $(BENCHMARKS)

module:
	$(if $(HEADERS),,echo "$(NO_HEADERS)" >&2; exit 1)
	$(MAKE) -C $(HEADERS) M=$(CURDIR) modules

$(LIB_OBJECTS): OWN_FLAGS := -fPIC -fvisibility=hidden

$(O)/obj/%.o: %.c Makefile
	$(call say,CC)
	mkdir -p $(@D)
	$(COMPILE) $(OWN_FLAGS) -c $< -o $@

$(O)/obj/%.o: %.cpp Makefile
	$(call say,CXX)
	mkdir -p $(@D)
	$(CXX) -std=c++17 -Iuapi -Ilib/include -Wall -Wextra $(CPPFLAGS) $(CXXFLAGS) -MMD -MP \
		$(OWN_FLAGS) -c $< -o $@

comma := ,
stem = $(@F:.so.$(VERSION)=.so)

define link_library
	$(call say,LD)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(stem).$(SOVERSION),-z,defs,-rpath,'$$ORIGIN' \
		$(addprefix -Wl$(comma)--version-script=,$(filter %.map,$^)) \
		$(filter-out %.map,$^) $(1) -o $@
	ln -sf $(@F) $(O)/$(stem).$(SOVERSION)
	ln -sf $(stem).$(SOVERSION) $(O)/$(stem)
endef

$(O)/private.map: lib/private.map.in Makefile
	mkdir -p $(@D)
	sed 's|@VERSION@|$(VERSION)|' $< >$@

# The soname promises the calls of the planner and the rings too. As auxiliary filters, their
# libraries are loaded with this one if they are installed, and it works without them.
$(SHARED): $(MAIN_OBJECTS) lib/libmemoryids.map $(O)/private.map
	$(call link_library,$(LIBS) $(ADDONS:%=-Wl$(comma)--auxiliary=libmemoryids-%.so.$(SOVERSION)))

$(ADDONS_SHARED): $(O)/libmemoryids-%.so.$(VERSION): $$(call objects_of,lib/$$*/*.c) \
		lib/$$*/libmemoryids-$$*.map $(SHARED)
	$(call link_library,-pthread)

# All three libraries with their internal names still global, for tests and memid-run.
$(O)/whole.o: $(LIB_OBJECTS)
	$(CC) -r -nostdlib $^ -o $@

$(O)/libmemoryids.a: $(MAIN_OBJECTS)
$(ADDONS:%=$(O)/libmemoryids-%.a): $(O)/libmemoryids-%.a: $$(call objects_of,lib/$$*/*.c)

# One object with its internal names made local, so they cannot clash with a program's.
$(STATIC):
	$(call say,AR)
	$(CC) -r -nostdlib $^ -o $(@:.a=.o)
	$(OBJCOPY) --localize-hidden $(@:.a=.o)
	rm -f $@
	$(AR) rcs $@ $(@:.a=.o)

# Programs contain the libraries, so that they run from any folder or prefix.
define link_program
	$(call say,LD)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(STATIC) $(LIBS) $(OWN_LIBS) -o $@
endef

$(TOOLS) $(BENCHMARKS): $(O)/%: $$(call objects_of,tools/$$*/*.c) $(STATIC)
	$(link_program)

$(O)/obj/Documentation/examples/triad.o: OWN_FLAGS := -fopenmp
$(EXAMPLES): OWN_LIBS := -lm
$(O)/examples/triad: OWN_LIBS := -fopenmp
$(EXAMPLES): $(O)/%: $(O)/obj/Documentation/%.o $(STATIC)
	$(link_program)

# A page that is written by hand takes the place of the one made from its header.
$(O)/man/made: Documentation/man/from-headers $(addprefix lib/include/,$(filter %.h,$(LIB_HEADERS))) \
		$(wildcard Documentation/man/*.[1-8])
	$(call say,MAN)
	rm -rf $(@D)
	$< $(@D) $(filter %.h,$^)
	cp $(filter-out $< %.h,$^) $(@D)
	touch $@

include $(wildcard lib/*/build.mk) python/build.mk $(wildcard tools/*/build.mk tools/bench/*/build.mk selftests/hardware/build.mk)

install: user ## install the libraries, headers, tools, completions, udev rule and systemd unit (PREFIX=, DESTDIR=)
	install -Dm755 -t "$(DESTDIR)$(BINDIR)" $(filter-out %/memid-run,$(TOOLS))
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)" $(SHARED) $(ADDONS_SHARED) $(STATIC)
	cp -P $(LIBRARIES:=.so.$(SOVERSION)) $(LIBRARIES:=.so) "$(DESTDIR)$(LIBDIR)"
	for header in $(LIB_HEADERS); do \
		install -Dm644 lib/include/$$header "$(DESTDIR)$(INCLUDEDIR)/$$header" || exit; \
	done
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" uapi/linux/memoryids.h
	install -Dm644 -t "$(DESTDIR)$(UDEVDIR)" kmod/99-memoryids.rules
	sed 's|@BINDIR@|$(BINDIR)|' tools/memid-move/memid-move@.service.in | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/memid-move@.service"
	for tool in $(notdir $(TOOLS)); do \
		install -Dm644 tools/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/$$tool" || exit; \
	done
	for section in 1 3 7; do \
		install -Dm644 -t "$(DESTDIR)$(MANDIR)/man$$section" $(O)/man/*.$$section* || exit; \
	done
	for file in lib/*.pc.in lib/*/*.pc.in; do \
		sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
			-e 's|@VERSION@|$(VERSION)|' $$file | install -Dm644 /dev/stdin \
			"$(DESTDIR)$(LIBDIR)/pkgconfig/$$(basename $$file .in)" || exit; \
	done

# A trial installation tells what there is to remove.
uninstall: ## undo that, given the same variables
	rm -rf $(O)/trial
	$(MAKE) install DESTDIR=$(abspath $(O))/trial
	cd $(O)/trial && find . ! -type d | while IFS= read -r file; do rm -f "$(DESTDIR)/$$file" || exit; done
	rm -rf $(O)/trial
	for folder in "$(DESTDIR)$(INCLUDEDIR)/memoryids" "$(DESTDIR)$(LIBDIR)/memoryids/memkind" \
			"$(DESTDIR)$(LIBDIR)/memoryids" "$(DESTDIR)$(CMAKEDIR)" "$(DESTDIR)$(SHARED_CMAKEDIR)"; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done

dist: ## pack the last commit as a tarball in the build folder
	[ -e .git ] || { echo "make dist packs the last commit, so it needs a git clone." >&2; exit 1; }
	mkdir -p $(O)
	git archive --prefix=memoryids-$(VERSION)/ -o $(O)/memoryids-$(VERSION).tar.gz HEAD
	echo $(O)/memoryids-$(VERSION).tar.gz

deb: ## build Debian packages in the build folder, and run lintian on them
	debian/build-in-copy

rpm: ## build RPM packages in the build folder, and check them against `make install`
	rpm/build

demo: ## boot a VM with mixed memory, and watch an ordered bind and memid-run
	selftests/vm/run demo

shell: ## a prompt in that VM, with the module loaded (KERNELS=, MACHINES=)
	selftests/vm/run shell

test: ## run the quick suite: the host tests, and kselftests in VMs (KERNELS=, MACHINES=, TESTS=)
	selftests/vm/run test

test-all: ## run every test, on every model and both kernels
	selftests/vm/run test-all

test-next: ## run them on the newest kernel in Debian's backports
	KERNELS=next selftests/vm/run test-all

test-debug: ## run them, and inject allocation failures, on a kernel with every check on
	KERNELS=debug TIMEOUT=$${TIMEOUT:-3600} selftests/vm/run test-all

test-arm64: ## run the core of them on arm64 (KERNELS=arm64-64k for pages of 64 KiB)
	O=$(O)/arm64 TIMEOUT=$${TIMEOUT:-1800} selftests/vm/run test-arm64

test-kernels: ## build the modules for every kernel that Debian offers (SUITES=, ARCHES=), or for TREES=
	selftests/vm/build-kernels

test-deb: deb ## install, use and purge the Debian packages in a VM
	selftests/vm/test-deb

check-hardware: user hardware-programs ## check and measure this machine's memory, without root, and write a report
	PATH="$(abspath $(O)):$(abspath $(O))/hardware:$$PATH" selftests/hardware/check.sh $(O)/hardware-report.txt

stress: ## run only the random stress, for longer (STRESS_SECONDS=, STRESS_SEED=, KERNELS=)
	selftests/vm/run stress

fuzz: ## fuzz the policy parser with libFuzzer (FUZZ_SECONDS=)
	selftests/vm/run fuzz

bench: ## run the benchmarks against their peers (BENCHES=, LIFETIMES=)
	selftests/vm/run bench

lint: ## run checkpatch, sparse, abidiff, clang-tidy, shellcheck, ruff and mypy (LINT=builds or sources)
	.ci/lint $(BASE_FLAGS)

abi: user ## add new functions to the baseline that `make lint` holds the libraries to
	.ci/abi update $(O)

clean: ## remove what was built
	rm -rf $(O)
	rm -f Module.symvers modules.order .*.cmd .*.o kmod/conftest.defs \
		$(foreach name,.*.cmd modules.order *.o *.ko *.mod *.mod.c,kmod/$(name) kmod/*/$(name))

distclean: clean ## also remove the cache of downloaded kernels
	selftests/vm/run distclean

help: ## show this list
	sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12 | sed 's/^/make /'

-include $(shell find $(O)/obj -name "*.d" 2>/dev/null)
