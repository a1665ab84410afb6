# SPDX-License-Identifier: MIT
# The package files for CMake. Making them needs no CMake.
CMAKEDIR = $(LIBDIR)/cmake/memoryids
SHARED_CMAKEDIR = $(PREFIX)/share/cmake/memoryids

# $(call install_cmake,FOLDER) writes them there, with the ways from there to the other folders.
define install_cmake
for file in lib/cmake/*.cmake.in; do \
	sed -e 's|@VERSION@|$(VERSION)|; s|@SOVERSION@|$(SOVERSION)|' \
		-e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e "s|@TO_LIBDIR@|$$(realpath -ms --relative-to="$(1)" "$(LIBDIR)")|" \
		-e "s|@TO_INCLUDEDIR@|$$(realpath -ms --relative-to="$(1)" "$(INCLUDEDIR)")|" $$file | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(1)/$$(basename $$file .in)" || exit; \
done
endef

.PHONY: install-cmake
install: install-cmake

# Below a prefix, every CMake searches lib, lib/ARCH and share, but Debian's leaves out lib64.
install-cmake:
	$(call install_cmake,$(CMAKEDIR))
	case $$(realpath -ms --relative-to="$(PREFIX)" "$(LIBDIR)") in \
	lib | lib/*-linux-*) ;; \
	*) $(call install_cmake,$(SHARED_CMAKEDIR)) ;; \
	esac
