# SPDX-License-Identifier: MIT
# The Fortran module. A compiled one suits only one compiler, so its source is installed.
FORTRAN_SOURCE := $(O)/memoryids.f90

user: $(FORTRAN_SOURCE)

$(FORTRAN_SOURCE): lib/fortran/expand.awk lib/fortran/memoryids.f90.in
	$(call say,GEN)
	mkdir -p $(@D)
	awk -f $^ >$@

.PHONY: install-fortran
install: install-fortran

install-fortran: user
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)/memoryids" $(FORTRAN_SOURCE)
