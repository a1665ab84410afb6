# SPDX-License-Identifier: MIT
# The Python package. Its extension has a copy of the libraries. pip builds it by setup.py instead.
PYTHON ?= python3

# Empty without a Python that is recent enough, or without its headers for this compiler.
PYTHON_HEADERS := $(shell folder=$$($(PYTHON) python/paths.py headers 2>/dev/null) && \
	$(CC) -I"$$folder" -E -include Python.h -xc /dev/null >/dev/null 2>&1 && echo "$$folder")
PYTHONDIR ?= $(shell $(PYTHON) python/paths.py packages "$(PREFIX)")

PYTHON_OBJECTS := $(call objects_of,python/native/*.c)
PYTHON_NATIVE := $(O)/python/memoryids/_native.abi3.so
PYTHON_TEXTS := $(addprefix $(O)/,$(wildcard python/memoryids/*.py python/memoryids/*.pyi) python/memoryids/py.typed)
PYTHON_METADATA = $(PYTHONDIR)/memoryids-$(VERSION).dist-info

.PHONY: python install-python uninstall-python
user: python
install: install-python
uninstall: uninstall-python

$(PYTHON_OBJECTS): OWN_FLAGS := -fPIC -fvisibility=hidden -isystem "$(PYTHON_HEADERS)"

$(PYTHON_NATIVE): $(PYTHON_OBJECTS) $(HEAP_OBJECTS) $(MAIN_OBJECTS) python/native/native.map
	$(call say,LD)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,nodelete,-z,now,--version-script=$(filter %.map,$^) \
		$(filter %.o,$^) $(LIBS) -o $@

$(PYTHON_TEXTS): $(O)/%: %
	install -Dm644 $< $@

ifeq ($(PYTHON_HEADERS),)
python:
	echo "No headers of Python 3.11 or later, so no Python package. Install them, or set PYTHON."
else
python: $(PYTHON_NATIVE) $(PYTHON_TEXTS)

install-python: python
	install -Dm644 -t "$(DESTDIR)$(PYTHONDIR)/memoryids" $(PYTHON_NATIVE) $(PYTHON_TEXTS)
	printf 'Metadata-Version: 2.1\nName: memoryids\nVersion: $(VERSION)\n' | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(PYTHON_METADATA)/METADATA"

# Python adds its bytecode to the folder.
uninstall-python:
	rm -rf "$(DESTDIR)$(PYTHONDIR)/memoryids" "$(DESTDIR)$(PYTHON_METADATA)"
endif
