#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An upgrade from the packages in old/, on four-tiers. Each test builds on those before it.
# shellcheck disable=SC2046 source=selftests/tap.sh
. ./tap.sh

export DEBIAN_FRONTEND=noninteractive LC_ALL=C

# The DKMS builds may have left page cache in the HBM. That is id 1, because nothing onlines the NVDIMM here.
old_programs_get_hbm() {
	sync
	echo 1 >/proc/sys/vm/drop_caches
	same '64 MiB on id 1' "$(/tmp/example)"
	/tmp/hbw
}

test_programs_are_built_on_the_old_release() {
	apt-get install -y "$PWD"/old/*.deb
	modprobe memoryids
	cc example.c -o /tmp/example $(pkg-config --cflags --libs memoryids)
	cc hbw.c -o /tmp/hbw $(pkg-config --cflags --libs memoryids-hbw)
	old_programs_get_hbm
	printf 'id,lower,upper,size\na,0,2,4096\nb,1,3,8192\nc,2,4,4096\n' >/tmp/buffers.csv
	memid-plan /tmp/buffers.csv --output /tmp/plan.csv
}

test_the_upgrade_leaves_only_the_new_release() {
	local version

	version=$(dpkg-deb --field memoryids-dkms_*.deb Version)
	apt-get install -y "$PWD"/*.deb
	same "$version" "$(dpkg-query -W -f '${Version}\n' '*memoryids*' | grep . | sort -u)"
	same "memoryids/$version" "$(dkms status | cut -d, -f1)"
	same "memoryids-$version" "$(cd /usr/src && echo memoryids-*)"
}

test_until_the_module_is_reloaded_a_program_works_or_says_to_reload_it() {
	outcome /tmp/example | tee /dev/stderr | grep -E '^0 64 MiB on id 1$|^1 .*reload memoryids'
}

test_after_that_the_old_programs_and_plans_work() {
	modprobe -r memoryids
	modprobe memoryids
	old_programs_get_hbm
	memid-plan --verify /tmp/plan.csv
}

run_tests "$0"
