# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A disk image of a fresh Debian 12, with its own kernel and with what our packages depend on.
# Making it takes root's rights. It boots into the program "job" of a disk with that label.

IMAGE_FOLDER=$CACHE/kernel-debian
IMAGE_PACKAGES=(systemd-sysv udev initramfs-tools linux-image-amd64 linux-headers-amd64 dkms gcc
	libc6-dev pkg-config libnuma-dev libsmartcols1 libcsv3 python3)

# Runs the shell text on standard input in root $1, with the other words for arguments.
in_root() {
	# shellcheck disable=SC2016
	as_root unshare --mount --pid --fork sh -ec '
		root=$1
		shift
		mount -t proc proc "$root/proc"
		exec chroot "$root" env -i LC_ALL=C PATH=/usr/sbin:/usr/bin \
			DEBIAN_FRONTEND=noninteractive sh -ec "$(cat)" sh "$@"
	' sh "$@"
}

install_system() {
	quietly as_root debootstrap --variant=minbase bookworm "$1" ${MIRROR:+"$MIRROR"}
	quietly in_root "$1" "${IMAGE_PACKAGES[@]}" <<-'END'
		# An emulated CPU unpacks the initramfs, so it has only what finds the disk.
		mkdir -p /etc/initramfs-tools/conf.d /usr/share/initramfs-tools/modules.d
		echo MODULES=list >/etc/initramfs-tools/conf.d/small
		printf '%s\n' virtio_pci virtio_blk ext4 >/usr/share/initramfs-tools/modules.d/disk

		apt-get update
		apt-get install -y --no-install-recommends "$@"
		apt-get clean
		rm -r /var/lib/apt/lists/* /etc/resolv.conf
		echo guest >/etc/hostname

		# DKMS runs depmod, which reads every module.
		cd /lib/modules/*/kernel
		rm -r sound drivers/gpu drivers/infiniband drivers/media drivers/net
		depmod "$(ls /lib/modules)"
	END
}

add_job_service() {
	quietly in_root "$1" <<-'END'
		cat >/etc/systemd/system/job.service <<UNIT
		[Unit]
		Requires=dev-disk-by\x2dlabel-job.device
		After=dev-disk-by\x2dlabel-job.device
		FailureAction=poweroff-immediate

		[Service]
		ExecStart=/bin/sh -ec 'mount -o ro LABEL=job /mnt; cd /mnt; exec ./job'

		[Install]
		WantedBy=multi-user.target
		UNIT
		systemctl enable job.service
		systemctl mask getty.target timers.target
	END
}

# Leaves disk, vmlinuz and initrd.img in IMAGE_FOLDER.
make_debian_image() (
	local root=$IMAGE_FOLDER/root

	[ "$(cat "$IMAGE_FOLDER/complete" 2>/dev/null)" != "${IMAGE_PACKAGES[*]}" ] || return 0
	need_debian
	need_packages debootstrap e2fsprogs
	step "Making an image of Debian 12 in $IMAGE_FOLDER"
	as_root rm -rf --one-file-system "$IMAGE_FOLDER"
	mkdir -p "$IMAGE_FOLDER"
	# What stays in the cache is the user's, so that `make distclean` can remove it.
	trap 'as_root rm -rf --one-file-system "$IMAGE_FOLDER/root"' EXIT

	install_system "$root"
	add_job_service "$root"
	cp -L "$root"/{vmlinuz,initrd.img} "$IMAGE_FOLDER"
	truncate -s 3G "$IMAGE_FOLDER/disk"
	quietly as_root mke2fs -t ext4 -L root -d "$root" "$IMAGE_FOLDER/disk"
	echo "${IMAGE_PACKAGES[*]}" >"$IMAGE_FOLDER/complete"
)
