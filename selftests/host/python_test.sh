#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Python package: what holds on any machine, and each way to install it.
. ../tap.sh

PYTHON=${PYTHON:-/usr/bin/python3}
SELF=$(realpath "$0")
TOP=$(realpath ../..)
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit

unset O KDIR PYTHONPATH LD_LIBRARY_PATH "${!GIT_@}" "${!PIP_@}"
export PATH=$BUILD:$PATH PYTHONDONTWRITEBYTECODE=1
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 PIP_CONFIG_FILE=/dev/null
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/usr/share/python-wheels PIP_NO_CACHE_DIR=1 PIP_QUIET=1

# Runs the tests that hold anywhere with the Python $1, on the package in folder $2.
check() {
	PYTHONPATH=$2 "$1" "$TOP/selftests/python/anywhere.py" "${@:3}"
}

# Makes a repository in folder $1 of the tree as it is now, committed or not.
checkout() {
	mkdir "$1"
	tar -c -C "$TOP" --anchored --exclude=./.git --exclude=./build \
		--exclude="./$(realpath --relative-to="$TOP" "$BUILD")" . | tar -x --no-same-owner -C "$1"
	git -C "$1" init -q
	git -C "$1" add .
	git -C "$1" -c user.name=test -c user.email=test@example.org commit -qm tree
}

# The pip of Debian, for an environment $1 that has nothing else. Optimising would take several times as long.
pip_in() {
	[ -e "$1" ] || "$PYTHON" -m venv --without-pip "$1"
	CFLAGS='-O0 -g0' "$PYTHON" -m pip --python "$1/bin/python" "${@:2}"
}

# The Python $1 has the package, and has neither NumPy nor a libmemoryids.
works_alone() {
	"$1" - "$(memid-ls --version)" <<-'END'
		import importlib.metadata, importlib.util, sys
		import memoryids

		data = bytearray(9999)
		memoryids.bind(data, "ddr")
		assert sum(memoryids.where(data).values()) == 9999 and memoryids.ids()
		assert sys.argv[1].split()[1] == memoryids.__version__ == importlib.metadata.version("memoryids")
		assert "libmemoryids" not in open("/proc/self/maps").read()
		assert not importlib.util.find_spec("numpy")
		try:
		    memoryids.use("ddr").__enter__()
		except ModuleNotFoundError as error:
		    sys.exit(error.name != "numpy")
		sys.exit("use() without NumPy")
	END
}

test_it_works_with_numpy_1() {
	"$PYTHON" -c 'import numpy; assert numpy.__version__.startswith("1.24.")'
	check "$PYTHON" "$BUILD/python"
}

test_the_examples_run_on_any_machine() {
	export PYTHONPATH=$BUILD/python
	"$PYTHON" "$TOP/Documentation/examples/arrays.py" | grep '^field: .* MiB on id'
	awk '/^```/ && ++fences < 3 { next } fences == 1' "$TOP/Documentation/python.md" | "$PYTHON" | grep '^{[0-9]*: [0-9]'
}

test_the_extension_exports_only_its_entry() {
	same PyInit__native "$(nm -D --defined-only -j "$BUILD"/python/memoryids/*.so)"
}

test_make_installs_it_where_python_looks_and_uninstalls_it() {
	local make=(make -s -C "$TOP" O="$BUILD")

	"$PYTHON" -m venv --without-pip made
	"${make[@]}" install PREFIX="$WORK/made"
	PYTHONDONTWRITEBYTECODE='' works_alone made/bin/python
	"${make[@]}" uninstall PREFIX="$WORK/made"
	same '' "$(find made -name '*memoryids*')"

	for prefix in /usr /usr/local; do
		"${make[@]}" install-python PREFIX=$prefix DESTDIR="$WORK/root"
	done
	same 2 "$(find root -name py.typed | sed 's|^root||; s|/memoryids/.*||' |
		grep -cxFf <("$PYTHON" -c 'import site; print(*site.getsitepackages(), sep="\n")'))"
}

test_without_python_or_its_headers_make_installs_the_rest_and_says_so() {
	install /dev/stdin headless <<<'echo /nonexistent'
	for python in /nonexistent "$WORK/headless"; do
		make -s -C "$TOP" O="$BUILD" install PYTHON="$python" PREFIX="$WORK/bare" | grep 'no Python package'
		bare/bin/memid-ls --version
		same '' "$(find bare -name '*python*')"
	done
}

test_pip_installs_from_the_checkout_with_debians_setuptools_and_leaves_it_clean() {
	checkout top
	(cd top && CFLAGS='-O0 -g0' "$PYTHON" -m pip install --no-build-isolation --target ../target .)
	same '' "$(git -C top status --porcelain)"
	rm -rf top
	check "$PYTHON" target Errors Buffers
}

test_pip_installs_from_a_git_url_without_numpy() {
	checkout origin
	pip_in cloned install "git+file://$WORK/origin"
	works_alone cloned/bin/python
}

test_one_wheel_from_the_source_distribution_serves_numpy_1_and_2_and_type_checkers() {
	checkout source
	(cd source && "$PYTHON" -c 'from setuptools.build_meta import build_sdist; build_sdist("..")' >/dev/null)
	pip_in wheeled wheel memoryids-*.tar.gz
	pip_in wheeled install memoryids-*-cp311-abi3-*.whl
	works_alone wheeled/bin/python

	"$NUMPY2/bin/python" -c 'import numpy; assert numpy.__version__.startswith("2.")'
	for python in "$PYTHON" "$NUMPY2/bin/python"; do
		check "$python" wheeled/lib/python3*/site-packages
	done

	outcome "$PYTHON" -m mypy --strict --python-executable wheeled/bin/python \
		-c 'import memoryids; text: str = memoryids.where(b"")' | grep -i 'has type "dict\[int, int\]"'
	PYTHONPATH=$(echo wheeled/lib/python3*/site-packages) "$PYTHON" -m mypy.stubtest memoryids._native
}

run_tests "$SELF"
