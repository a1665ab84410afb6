#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Installing from a tarball and from a clone, of which nothing may be needed afterwards.
. ../tap.sh

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
# As `make test` exports these, and as a hook of git's would.
unset O KDIR "${!GIT_@}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

# The tree as it is now, committed or not. It may itself have come from a tarball.
mkdir "$WORK/origin"
tar -c -C ../.. --anchored --exclude=./.git --exclude=./build \
	--exclude="./$(realpath --relative-to=../.. "$BUILD")" . | tar -x --no-same-owner -C "$WORK/origin"
git -C "$WORK/origin" init -q
git -C "$WORK/origin" add .
git -C "$WORK/origin" -c user.name=test -c user.email=test@example.org commit -qm tree || exit
git clone -q "file://$WORK/origin" "$WORK/clone" || exit

# Builds folder $1, without optimising, which would take several times as long.
make_in() {
	make -s -j"$(nproc)" CFLAGS=-O0 -C "$@"
}

# Installs from folder $1, uses what that gives while the folder is gone, and uninstalls.
install_use_and_uninstall() {
	local source=$1 prefix

	prefix=$(mktemp -d -p "$WORK")
	make_in "$source" install PREFIX="$prefix" >/dev/null
	mv "$source" "$source.away"

	"$prefix/bin/memid-ls" -n -o class | grep ddr
	"$prefix/bin/memid-stat" --help | grep '^Usage: memid-stat'
	printf 'id,lower,upper,size\na,0,1,64\nb,1,2,64\n' | "$prefix/bin/memid-plan" -q -i - -o - |
		grep '^b,1,2,64,0'
	"$prefix/bin/memid-run" ddr cat /proc/self/maps | grep "$prefix/lib/memoryids/.*preload"
	PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs memoryids-heap |
		xargs cc "$BUILD/selftests/readme_example.c" -o "$WORK/example"

	mv "$source.away" "$source"
	make_in "$source" uninstall PREFIX="$prefix" >/dev/null
	same '' "$(find "$prefix" ! -type d -o -name '*memoryids*')"
}

test_the_tarball_installs_and_uninstalls_without_git() {
	make_in "$WORK/clone" dist O="$WORK/dist"
	tar -xf "$WORK"/dist/memoryids-*.tar.gz -C "$WORK"
	install -D /dev/stdin "$WORK/bin/git" <<<"touch '$WORK/git-ran'; exit 127"
	PATH=$WORK/bin:$PATH install_use_and_uninstall "$WORK"/memoryids-*
	[ ! -e "$WORK/git-ran" ]
}

test_a_clone_installs_and_uninstalls_and_stays_clean() {
	install_use_and_uninstall "$WORK/clone"
	same '' "$(git -C "$WORK/clone" status --porcelain)"
}

# There, git would pack what the outer repository has of the folder, which is nothing.
test_dist_refuses_a_tarball_that_was_unpacked_in_another_repository() {
	git init -q "$WORK/outer"
	git -C "$WORK/outer" -c user.name=test -c user.email=test@example.org commit -qm x --allow-empty
	git -C "$WORK/clone" archive --prefix=unpacked/ HEAD | tar -x -C "$WORK/outer"
	outcome make_in "$WORK/outer/unpacked" dist | grep '^2 .*needs a git clone'
	same '' "$(find "$WORK/outer" -name '*.tar.gz')"
}

run_tests "$0"
