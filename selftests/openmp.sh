# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# For the tests of OpenMP's allocators. vm/openmp.sh builds their programs, and openmp/subject.c explains the arguments.

export OMP_NUM_THREADS=2 OMP_PROC_BIND=true OMP_WAIT_POLICY=passive LD_LIBRARY_PATH=/bin/memkind
modprobe memoryids
# libomp registers itself in /dev/shm.
mkdir -p /openmp /dev/shm
mount -t 9p -o ro,cache=loose,msize=512000 openmp /openmp

# Fails unless the subject in language $1 prints $2 for the arguments $3..., with each runtime and under $WRAPPER.
both() {
	local language=$1 expected=$2 runtime

	shift 2
	for runtime in libomp libgomp; do
		# shellcheck disable=SC2086
		same "$runtime: 0 $expected " "$runtime: $(outcome ${WRAPPER-} "/openmp/$runtime-$language" "$@")"
	done
}
