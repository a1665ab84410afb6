# SPDX-License-Identifier: MIT
# The heap library, with a private copy of jemalloc.
HEAP_SONAME := libmemoryids-heap.so.0
HEAP := $(O)/libmemoryids-heap.so.$(VERSION)

HEAP_OBJECTS := $(call objects_of,lib/heap/*.c)
JEMALLOC_CALLS := malloc mallocx xallocx malloc_usable_size free dallocx mallctl

user: $(HEAP)

$(HEAP_OBJECTS): OWN_FLAGS := -fPIC -fvisibility=hidden

$(O)/obj/jemalloc.o: lib/heap/build.mk
	$(call say,LD)
	mkdir -p $(@D)
	$(CC) $(filter -L%,$(LDFLAGS)) -r -nostdlib -Wl,-u,mallocx -l:libjemalloc_pic.a -o $@ || \
		{ echo "The heap needs libjemalloc_pic.a; Debian has it in libjemalloc-dev." >&2; false; }
	$(OBJCOPY) $(foreach name,$(JEMALLOC_CALLS) secure_getenv,--redefine-sym $(name)=je_$(name)) \
		$(JEMALLOC_CALLS:%=--keep-global-symbol je_%) $@

# Threads run its code at exit, so it cannot be unloaded.
LINK_HEAP = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete,-z,now $(filter %.o,$^) \
	-Wl,--version-script=$(filter %.map,$^) -o $@

$(HEAP): $(HEAP_OBJECTS) $(O)/obj/jemalloc.o lib/heap/libmemoryids-heap.map $(SHARED)
	$(call say,LD)
	$(LINK_HEAP) -Wl,-soname,$(HEAP_SONAME),-rpath,'$$ORIGIN' $(SHARED) -lm -pthread
	ln -sf $(@F) $(O)/$(HEAP_SONAME)
	ln -sf $(HEAP_SONAME) $(O)/libmemoryids-heap.so

.PHONY: install-heap
install: install-heap

install-heap: user
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)" $(HEAP)
	cp -P $(O)/$(HEAP_SONAME) $(O)/libmemoryids-heap.so "$(DESTDIR)$(LIBDIR)"
