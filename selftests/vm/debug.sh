# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A small kernel with every check on, built from Debian's source and kept in the cache.

DEBUG_FOLDER=$CACHE/kernel-debug
DEBUG_TREE=$DEBUG_FOLDER/$SOURCE_PACKAGE

debug_options() {
	grep -h '^CONFIG_' selftests/config selftests/vm/debug.config
}

make_debug() {
	quietly env -u O make -j"$(nproc)" -C "$DEBUG_TREE" "$@"
}

build_debug_kernel() {
	local missing

	! debug_options | cmp -s - "$DEBUG_FOLDER/complete" || return 0
	need_debian
	need_packages bc bison flex
	if [ ! -e "$DEBUG_TREE/.config" ]; then
		step "Fetching $SOURCE_PACKAGE into $DEBUG_FOLDER"
		unpack "$DEBUG_FOLDER" echo "$SOURCE_PACKAGE"
		tar -xf "$DEBUG_FOLDER/usr/src/$SOURCE_PACKAGE.tar.xz" -C "$DEBUG_FOLDER"
		rm -r "${DEBUG_FOLDER:?}/usr"
	fi

	# Kconfig drops in silence what lacks a dependency.
	debug_options >"$DEBUG_FOLDER/options"
	make_debug KCONFIG_ALLCONFIG="$DEBUG_FOLDER/options" allnoconfig
	! missing=$(debug_options | grep -vxFf "$DEBUG_TREE/.config") ||
		die "the debug kernel would lack: $missing"

	step "Building the debug kernel, which takes a quarter of an hour on two cores"
	make_debug bzImage modules
	debug_options >"$DEBUG_FOLDER/complete"
}

use_debug_kernel() {
	build_debug_kernel
	KDIR=$DEBUG_TREE use_own_kernel
}
