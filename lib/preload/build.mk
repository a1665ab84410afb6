# SPDX-License-Identifier: MIT
# The library that memid-run preloads. It has a copy of libmemoryids, less the allocators.
PRELOAD := $(O)/libmemoryids-preload.so
PRELOAD_OBJECTS := $(call objects_of,lib/preload/*.c)

# isolate.c stands in for these wherever the library itself calls them.
PRIVATE_CALLS := malloc calloc realloc reallocarray strdup free

user: $(PRELOAD)
$(O)/memid-run: | $(PRELOAD)

$(PRELOAD_OBJECTS): OWN_FLAGS := -fPIC -fvisibility=hidden

# These define malloc() and its kin, of which the compiler must assume nothing.
$(O)/obj/lib/preload/malloc.o $(O)/obj/lib/preload/isolate.o: OWN_FLAGS += -fno-builtin -fno-plt

$(PRELOAD): $(PRELOAD_OBJECTS) $(CORE_OBJECTS) $(O)/obj/lib/vm/vm.o lib/preload/preload.map
	$(call say,LD)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete,-z,now $(filter %.o,$^) \
		$(PRIVATE_CALLS:%=-Wl,--wrap=%) -Wl,--version-script=$(filter %.map,$^) -pthread -o $@

.PHONY: install-preload
install: install-preload

# memid-run looks for the preload library beside itself, so BINDIR has a link to it.
install-preload: user
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)/memoryids" $(PRELOAD)
	install -m755 $(O)/memid-run "$(DESTDIR)$(LIBDIR)/memoryids"
	install -d "$(DESTDIR)$(BINDIR)"
	ln -sfr "$(DESTDIR)$(LIBDIR)/memoryids/memid-run" "$(DESTDIR)$(BINDIR)"
