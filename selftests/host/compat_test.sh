#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How the module's build probes a kernel's headers, and what it says to a kernel that lacks something.
. ../tap.sh

INCLUDE=$(realpath ../../kmod/include)
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
OPTIONS=(-DCONFIG_{64BIT,NUMA,MEMORY_HOTPLUG,DEVICE_MIGRATION,HMM_MIRROR,MMU_NOTIFIER,CONTIG_ALLOC})

# Makes the headers of a kernel that has the oldest form of everything, changed by the sed script $1.
kernel() {
	rm -rf "$WORK/linux"
	mkdir "$WORK/linux"
	touch "$WORK"/linux/{device,highmem,ioport,memremap,migrate,pagevec,swap,swapops}.h
	sed "${1-}" >"$WORK/linux/mm.h" <<-'END'
		#include <assert.h>
		#include <stddef.h>
		#define __PASTE(a, b) JOIN(a, b)
		#define JOIN(a, b) a##b
		#define __same_type(a, b) __builtin_types_compatible_p(typeof(a), typeof(b))
		#define typeof_member(type, member) typeof(((type *)0)->member)
		#undef static_assert
		#define static_assert(condition) _Static_assert(condition, "")
		enum { MIGRATE_VMA_SELECT_DEVICE_COHERENT };
		struct migrate_vma { void *fault_page; };
		struct vma_iterator { int state; };
		struct device;
		struct kobj_uevent_env;
		struct bus_type { int (*uevent)(struct device *, struct kobj_uevent_env *); };
		struct page { unsigned long flags; void *pgmap; };
		struct dev_pagemap_ops { void *page_free; };
		int __folio_test_movable(void *), page_mapcount(void *), swp_offset_pfn(int);
		void *get_dev_pagemap(long, void *), zone_device_page_init(void *), __pagevec_release(void *);
		long get_user_pages_remote(void *, long, long, int, void *, void *vmas, void *);
	END
}

# Prints the names of the probes that pass under the compiler and the options given.
probe() {
	sh "$INCLUDE/conftest.sh" "$INCLUDE/conftest.c" "${1-gcc}" -I"$WORK" "${OPTIONS[@]}" "${@:2}" >"$WORK/defs" &&
		sed 's/^#define MEMID_HAS_//' "$WORK/defs"
}

# Prints what the sed script $1 changes in the answers, such as "-OLD +NEW".
change() {
	kernel
	probe >"$WORK/before"
	kernel "$1"
	probe | diff --unchanged-line-format= --old-line-format=-%L --new-line-format=+%L "$WORK/before" - | xargs
}

# Prints the status of probing, and the text of each #error.
refusal() {
	outcome probe "$@" | sed '1s/ /\n/' | sed -n '1p; s/.*: #error "\(.*\)"$/\1/p' | xargs -d '\n'
}

test_a_backport_changes_only_its_own_answer() {
	same '-GUP_WITH_VMAS +GUP_WITHOUT_VMAS' "$(change 's/void \*vmas, //')"
	same '-PLAIN_UEVENT +CONST_UEVENT' "$(change 's/(struct device/(const struct device/')"
	same '+LIKELY_MAPPED_SHARED' "$(change 's/^int /&folio_likely_mapped_shared(void *), /')"
	same '-NO_COMPOUND_MIGRATION +COMPOUND_MIGRATION' "$(change 's/^enum { /&MIGRATE_VMA_SELECT_COMPOUND, /')"
	same '+SOFT_RESERVE_TREE -NO_SOFT_RESERVE_TREE' "$(change 's/^int /&region_intersects_soft_reserve(long, long), /')"
}

test_the_flags_of_a_build_change_no_answer() {
	local plain

	kernel
	plain=$(probe)
	grep -x PAGEVEC_H <<<"$plain"
	same "$plain" "$(probe gcc -Wall -Wextra -Werror -fmax-errors=1 -fdiagnostics-color=always)"
}

test_what_a_kernel_lacks_is_named() {
	kernel
	same '1 memoryids needs CONFIG_CONTIG_ALLOC, which comes with COMPACTION' "$(refusal gcc -UCONFIG_CONTIG_ALLOC)"
	kernel /vma_iterator/d
	same '1 memoryids needs struct vma_iterator, as in Linux 6.1' "$(refusal)"
}

test_an_unknown_form_is_not_taken_for_the_old_one() {
	kernel 's/void \*vmas, /&int more, /'
	same "1 memoryids does not know this kernel's get_user_pages_remote()" "$(refusal)"
}

test_broken_headers_or_tools_are_not_taken_for_an_absence() {
	kernel '1i #include <generated/bounds.h>'
	outcome probe | paste -s | grep '^1 .*generated/bounds.h'
	kernel
	outcome probe no-such-compiler | grep '^1 .*no-such-compiler'
	outcome probe gcc -fno-such-option | grep '^1 .*-fno-such-option'
}

test_the_module_asks_only_about_what_is_probed_and_never_for_a_version() {
	same '' "$(grep -rhow --include='*.[ch]' 'MEMID_HAS_[A-Z0-9_]\+' ../../kmod | sort -u |
		grep -vxFf <(sed -n 's/^#ifdef //p' "$INCLUDE/conftest.c"))"
	same '' "$(grep -rl --include='*.[ch]' 'LINUX_VERSION_CODE\|RHEL_RELEASE' ../../kmod ../../common)"
}

run_tests "$0"
