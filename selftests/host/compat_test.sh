#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the module's build says to a kernel that it does not support.
. ../tap.sh

HEADERS=$(mktemp -d)
trap 'rm -rf "$HEADERS"' EXIT
mkdir "$HEADERS/linux"
touch "$HEADERS"/linux/{leafops,memremap,mm,swap,swapops}.h
echo '#define KERNEL_VERSION(a, b, c) ((a) * 65536 + (b) * 256 + (c))' >"$HEADERS/linux/version.h"

# Prints the text of each #error for the version $1, such as 6,1,0, and the options that follow.
errors_for() {
	cc -E -nostdinc -I"$HEADERS" "-DLINUX_VERSION_CODE=KERNEL_VERSION($1)" \
		-DCONFIG_{64BIT,NUMA,MEMORY_HOTPLUG,DEVICE_MIGRATION,HMM_MIRROR,MMU_NOTIFIER,CONTIG_ALLOC} \
		"${@:2}" ../../kmod/include/compat.h 2>&1 >/dev/null | sed -n 's/.*: #error "\(.*\)"$/\1/p'
}

test_an_old_kernel_is_refused() {
	same 'memoryids needs Linux 6.1 or later' "$(errors_for 6,0,19)"
	same '' "$(errors_for 6,1,0)"
}

test_a_new_kernel_is_refused_with_the_way_out() {
	same '' "$(errors_for 7,3,99)"
	errors_for 7,4,0 | grep 'up to 7.3.*MEMORYIDS_UNTESTED=1'
	same '' "$(errors_for 7,4,0 -DMEMORYIDS_UNTESTED)"
}

test_a_missing_option_is_named() {
	errors_for 6,12,0 -UCONFIG_CONTIG_ALLOC | grep 'needs CONFIG_CONTIG_ALLOC'
}

run_tests "$0"
