# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Builds the programs of the OpenMP tests, into a folder that their guests read over 9p.

OPENMP=$BUILD/openmp
CONDA_GCC=$CACHE/conda-gcc-14
CONDA_LIBGOMP=$CACHE/conda-libgomp-13

# Compiles the file $2 with the compiler $1, and links it to the runtime $3 as the program $4.
# conda-forge's start files ask for more than an emulated CPU has, so Debian's cc links them all.
build_openmp_program() {
	"$1" -O1 -Wall -Werror -fopenmp -fPIE -c "$2" -o "$OPENMP/main.o"
	cc "$OPENMP"/{main.o,nodes.o,"$3".so.*,libgfortran.so.5} -Wl,-rpath,\$ORIGIN -o "$OPENMP/$3-$4"
}

# Debian's clang has no Fortran, but libomp also serves the calls of gfortran's code.
build_openmp() {
	local runtime compiler

	[ -z "${openmp_built-}" ] || return 0
	openmp_built=1
	need_packages clang libomp-dev
	# Debian 12's libgomp is older than its support for memkind. This gcc comes with the newest, and 13 is the first.
	need_conda "$CONDA_GCC" gcc=14 gfortran=14
	need_conda "$CONDA_LIBGOMP" libgomp=13
	step "Building the OpenMP programs"
	rm -rf "$OPENMP"
	mkdir -p "$OPENMP/13"
	cp "$CONDA_LIBGOMP/lib/libgomp.so.1.0.0" "$OPENMP/13/libgomp.so.1"
	cp -L "$(clang -print-file-name=libomp.so.5)" "$CONDA_GCC"/lib/lib{gomp.so.1,gfortran.so.5,quadmath.so.0,gcc_s.so.1} "$OPENMP"
	# Those are built for a glibc in which these were not yet part of libc.
	cp -L "$(cc -print-file-name=libdl.so.2)" "$(cc -print-file-name=libpthread.so.0)" "$OPENMP"
	strip -g "$OPENMP"/lib*

	cc -O1 -Wall -Werror -c selftests/openmp/nodes.c -o "$OPENMP/nodes.o"
	for runtime in libomp libgomp; do
		compiler=clang
		[ $runtime = libomp ] || compiler=$CONDA_GCC/bin/gcc
		build_openmp_program "$compiler" selftests/openmp/subject.c $runtime c
		build_openmp_program "$compiler" Documentation/examples/high-bandwidth.c $runtime example
		build_openmp_program "$CONDA_GCC/bin/gfortran" selftests/openmp/subject.f90 $runtime fortran
	done
}
