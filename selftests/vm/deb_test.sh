#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The life of the packages on a fresh Debian, on four-tiers. Each test builds on those before it.
# shellcheck disable=SC2016 source=selftests/tap.sh
. ./tap.sh

export DEBIAN_FRONTEND=noninteractive LC_ALL=C

# What a package could leave behind, apart from logs and the records of dpkg and apt.
files() {
	find /boot /etc /usr /var/lib/dkms | sort
}

# Runs the shell text $2 as user $1, at home.
as() {
	runuser -u "$1" -- sh -ec "cd; $2"
}

loaded() {
	awk '/^memoryids/ { print $1 }' /proc/modules
}

useradd --create-home member && useradd --create-home outsider || exit
files >/tmp/before

test_the_packages_install_and_dkms_builds_the_modules() {
	apt-get install -y "$PWD"/*.deb
	dkms status memoryids | grep "$(uname -r).*: installed"
	modinfo -n memoryids_ivshmem | grep /updates/dkms/
}

test_udev_gives_the_device_to_the_group() {
	modprobe memoryids
	udevadm settle
	same 'root:memoryids 660' "$(stat -c '%U:%G %a' /dev/memoryids)"
}

test_what_loads_modules_at_boot_loads_ours_and_not_the_sample_driver() {
	rmmod memoryids
	systemctl restart systemd-modules-load
	udevadm trigger --action=add --subsystem-match=pci
	udevadm settle
	# The machine has a device that the driver would take.
	grep -i pci:v00001AF4d00001110 /sys/bus/pci/devices/*/modalias
	same memoryids "$(loaded)"
}

test_a_member_builds_the_example_of_the_readme_and_gets_hbm() {
	usermod -aG memoryids member
	as member "cc $PWD/example.c"' $(pkg-config --cflags --libs memoryids)'
	# The build's page cache may have spilled into the HBM.
	sync
	echo 1 >/proc/sys/vm/drop_caches
	same "64 MiB on id $(as member 'memid-ls -n -o id bind:hbm' | xargs)" "$(as member ./a.out)"
}

test_a_member_builds_a_program_on_the_heap() {
	as member "cc $PWD/hbw.c"' -o hbw $(pkg-config --cflags --libs memoryids-hbw)'
	as member ./hbw
}

test_memid_run_puts_a_members_program_on_hbm() {
	# Node 1 is the HBM, and dd's buffer is 32 MiB. The kernel describes dd while it waits to write.
	as member 'memid-run bind:hbm sh -c "echo \$\$; exec dd if=/dev/zero bs=32M count=1" |
		{ read -r pid; head -c 1 >/dev/null; cat "/proc/$pid/numa_maps"; }' >/tmp/maps
	grep memoryids/libmemoryids-preload.so /tmp/maps
	awk '!/file=/ && match($0, / N1=[0-9]+/) { pages += substr($0, RSTART + 4) }
		END { print pages; exit pages < 32 * 1024 * 1024 / page }' page="$(getconf PAGESIZE)" /tmp/maps
}

test_python_binds_a_members_buffer_to_hbm() {
	as member python3 <<-'END' | grep -E ' N1=1024 '
		import memoryids, mmap
		buffer = mmap.mmap(-1, 4 << 20, mmap.MAP_PRIVATE)
		memoryids.bind(buffer, "bind:hbm")
		print(open("/proc/self/numa_maps").read())
	END
}

test_memid_run_and_pkg_config_name_the_same_libmemkind() {
	local folder

	folder=$(pkg-config --variable=libdir memoryids-memkind)
	same "$folder" "$(as member 'memid-run ddr printenv LD_LIBRARY_PATH')"
	ls -L "$folder"/libmemkind.so{,.0}
}

# Prints the anonymous MiB of process $1 on the HBM.
mib_on_hbm() {
	awk '!/file=/ && match($0, / N1=[0-9]+/) { pages += substr($0, RSTART + 4) } END { print int(pages / 256) }' "/proc/$1/numa_maps"
}

# Fails unless the shell text $1 succeeds within a minute.
soon() {
	local end=$((SECONDS + 60))

	until eval "$1"; do
		((SECONDS < end)) || { journalctl -n 20 -u 'memid-move@*'; same "$1" 'never true'; return; }
		sleep 0.2
	done
}

# The filter would kill memid-run. The buffer of dd is 32 MiB, and it waits for ever to write that.
test_the_unit_keeps_a_service_placed_within_a_limit_and_starts_and_stops_with_it() {
	trap 'rm -r /etc/memoryids /run/systemd/system/a-db.service' EXIT
	cat >/run/systemd/system/a-db.service <<-'END'
		[Service]
		ExecStart=/bin/sh -c 'dd if=/dev/zero bs=32M count=1 | sleep infinity'
		User=outsider
		SystemCallFilter=~@resources
	END
	mkdir /etc/memoryids
	printf 'POLICY=hbm,ddr\nLIMIT=24M\n' >/etc/memoryids/a-db.conf
	systemctl enable --runtime memid-move@a-db

	for _ in 1 2; do
		systemctl restart a-db
		soon 'pid=$(pidof dd) && (($(mib_on_hbm "$pid") >= 20))'
		(($(mib_on_hbm "$(pidof dd)") <= 24))
	done
	systemctl stop a-db
	soon '[ "$(systemctl is-active memid-move@a-db)" = inactive ]'
	systemctl disable --runtime memid-move@a-db
}

test_only_a_member_may_use_the_device_and_a_devices_memory() {
	as member 'exec 3<>/dev/memoryids'
	[[ $(outcome as outsider 'exec 3<>/dev/memoryids') = *'Permission denied' ]]

	modprobe memoryids_ivshmem
	trap 'rmmod memoryids_ivshmem' EXIT
	as member 'memid-run bind:device true'
	outcome as outsider 'memid-run bind:device true' | tee /dev/stderr | grep '^125 .*/dev/memoryids'
}

# Files of the administrator's may belong to the group, so Debian's custom is to keep it.
test_purging_leaves_only_the_group() {
	rmmod memoryids
	apt-get purge -y '*memoryids*'
	same '' "$(dpkg-query -W | grep memoryids; dkms status; grep memoryids /lib/modules/*/modules.dep)"
	# DKMS makes itself a key, to sign any module with.
	files | grep -v '^/var/lib/dkms/mok\.' | diff <(grep -v '^/var/lib/dkms/mok\.' /tmp/before) -
	getent group memoryids
}

run_tests "$0"
