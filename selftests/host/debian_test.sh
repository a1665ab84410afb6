#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What debian/ repeats from the rest of the tree.
. ../tap.sh
# shellcheck source=/dev/null
. ../../debian/memoryids-dkms.dkms

COMPAT=../../kmod/include/compat.h

dkms_builds_for() {
	if [[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]]; then echo yes; else echo no; fi
}

# Prints the two numbers of the release that follows the words $1 in an error of compat.h.
limit() {
	sed -n "s/^#error .*$1 \([0-9]*\)\.\([0-9]*\).*/\1 \2/p" $COMPAT
}

test_the_packages_have_the_version_of_the_tools() {
	same "$("$BUILD/memid-ls" --version)" "$(sed -n '1s/.*(\(.*\)).*/memid-ls \1/p' ../../debian/changelog)"
}

test_dkms_builds_for_just_the_releases_that_the_module_takes() {
	read -r major minor < <(limit 'needs Linux')
	same yes "$(dkms_builds_for "$major.$minor.0-1-amd64")"
	same no "$(dkms_builds_for "$major.$((minor - 1)).0-1-amd64")"
	same yes "$(dkms_builds_for 6.12.48+deb12-amd64)"

	read -r major minor < <(limit 'up to')
	same yes "$(dkms_builds_for "$major.$minor-amd64")"
	same no "$(dkms_builds_for "$major.$((minor + 1)).0-1-amd64")"
	same no "$(dkms_builds_for "$major.${minor}0.0-1-amd64")"
}

test_dkms_asks_for_just_the_options_that_the_modules_need() {
	same "$({ grep -B2 '^#error' $COMPAT | grep -v '^#error'; cat ../../kmod/Kbuild; } |
		grep -o 'CONFIG_[A-Z0-9_]*' | sort -u)" "$(xargs -n1 <<<"$BUILD_EXCLUSIVE_CONFIG" | sort)"
}

run_tests "$0"
