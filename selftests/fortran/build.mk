# SPDX-License-Identifier: GPL-2.0
# CMake builds these against an installation, as a user would. What is static keeps the initramfs small.
BY_CMAKE := $(addprefix $(OUTPUT)/,fortran_subject cmake_c_subject cmake_fortran_subject)
CMAKE_WORK := $(OUTPUT)/cmake

all: $(BY_CMAKE)

$(BY_CMAKE) &: $(wildcard fortran/* $(PROJECT)/lib/cmake/* $(PROJECT)/Documentation/examples/*) \
		$(BUILD)/memoryids.f90 $(BUILD)/libmemoryids.so
	rm -rf $(CMAKE_WORK)
	$(MAKE) -C $(PROJECT) install O=$(BUILD) PREFIX=/prefix DESTDIR=$(CMAKE_WORK)
	cmake -S fortran -B $(CMAKE_WORK) -DCMAKE_PREFIX_PATH=$(CMAKE_WORK)/prefix -DBLA_STATIC=ON \
		-DBLA_VENDOR=Generic -DCMAKE_Fortran_FLAGS='-std=f2018 -Wall -Werror -static-libgfortran'
	$(MAKE) -C $(CMAKE_WORK)
	cp $(CMAKE_WORK)/fortran_subject $(OUTPUT)
	cp $(CMAKE_WORK)/examples/conjugate-gradient $(OUTPUT)/cmake_c_subject
	cp $(CMAKE_WORK)/examples/dense-solve $(OUTPUT)/cmake_fortran_subject
