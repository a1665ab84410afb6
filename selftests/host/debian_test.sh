#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What debian/ repeats from the rest of the tree, and the manual that it installs.
. ../tap.sh
# shellcheck source=/dev/null
. ../../debian/memoryids-dkms.dkms

WORK=$(realpath "$(mktemp -d)")
trap 'rm -rf "$WORK"' EXIT

test_the_packages_have_the_version_of_the_tools() {
	same "$("$BUILD/memid-ls" --version)" "$(sed -n '1s/.*(\(.*\)).*/memid-ls \1/p' ../../debian/changelog)"
}

test_dkms_asks_for_just_the_options_that_the_modules_need() {
	same "$(cat ../../kmod/{include/conftest.c,Kbuild} | grep -v 'CONFIG_SHELL' |
		grep -o 'CONFIG_[A-Z0-9_]*' | sort -u)" "$(xargs -n1 <<<"$BUILD_EXCLUSIVE_CONFIG" | sort)"
}

test_each_link_of_the_installed_manual_leads_to_an_installed_file() {
	local page link count=0

	../../debian/install-manual "$WORK/manual"
	while read -r page; do
		while read -r link; do
			[[ $(realpath -e "${page%/*}/$link") == "$WORK"/manual/* ]] ||
				same "a file for $link in $page" none
			count=$((count + 1))
		done < <(grep -o '](\([^)#][^)]*\))' "$page" | sed '/:/d; s/^](//; s/[#)].*//')
	done < <(find "$WORK/manual" -name '*.md')
	[ $count -gt 100 ]
}

test_the_installed_manual_has_the_page_that_help_names() {
	local name

	name=$("$BUILD/memid-run" --help | grep -o '[a-z]*\.md')
	../../debian/install-manual "$WORK/help"
	same "$(head -1 "../../Documentation/$name")" "$(head -1 "$WORK/help/$name")"
}

run_tests "$0"
