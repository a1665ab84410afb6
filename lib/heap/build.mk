# SPDX-License-Identifier: MIT
# The heap library.
HEAP_SONAME := libmemoryids-heap.so.0
HEAP := $(O)/libmemoryids-heap.so.$(VERSION)

HEAP_OBJECTS := $(call objects_of,lib/heap/*.c)

# On x86-64, TLS descriptors are the fastest TLS that any dlopen() can load; arm64 has them anyway.
# Before glibc 2.40, a thread's first use of one may clobber the vector registers.
TLS_DESCRIPTORS := -mtls-dialect=gnu2 -mgeneral-regs-only
HEAP_TLS_FLAGS := $(shell $(CC) $(TLS_DESCRIPTORS) -fsyntax-only -xc /dev/null 2>/dev/null && \
	echo $(TLS_DESCRIPTORS))

user: $(HEAP)

$(HEAP_OBJECTS): OWN_FLAGS := -fPIC -fvisibility=hidden $(HEAP_TLS_FLAGS)

# Threads run its code at exit, so it cannot be unloaded.
$(HEAP): $(HEAP_OBJECTS) lib/heap/libmemoryids-heap.map $(SHARED)
	$(call say,LD)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete,-z,now $(HEAP_OBJECTS) \
		-Wl,--version-script=$(filter %.map,$^),-soname,$(HEAP_SONAME),-rpath,'$$ORIGIN' \
		$(SHARED) -pthread -o $@
	ln -sf $(@F) $(O)/$(HEAP_SONAME)
	ln -sf $(HEAP_SONAME) $(O)/libmemoryids-heap.so

.PHONY: install-heap
install: install-heap

install-heap: user
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)" $(HEAP)
	cp -P $(O)/$(HEAP_SONAME) $(O)/libmemoryids-heap.so "$(DESTDIR)$(LIBDIR)"
