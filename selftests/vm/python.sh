# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests, the benchmark and the lint of the Python package need.

# Debian's is the one that has NumPy, whichever comes first on the PATH.
export PYTHON=/usr/bin/python3
export NUMPY2=$CACHE/conda-numpy2

# Its Python is newer than Debian's, so it also tries the stable ABI. From 2.4 on, NumPy needs
# cmpxchg16b, which the emulated CPU is run without.
need_numpy2() {
	need_conda "$NUMPY2" python=3.13 numpy=2.3 'pytorch-cpu=*=cpu_generic*'
}

# For the host tests that the quick suite leaves out.
need_python_tools() {
	need_packages python3-pip python3-venv python3-wheel-whl mypy
	need_numpy2
}

add_python() {
	need_numpy2
	add_programs kselftest/memoryids/python selftests/python/*.{py,sh} Documentation/examples/*.py
	add_programs kselftest/memoryids README.md
	add_programs kselftest/memoryids/python/memoryids "$BUILD"/python/memoryids/*.{py,so}
}

bench_python() {
	local python

	need_numpy2
	for python in "$PYTHON" "$NUMPY2/bin/python"; do
		PYTHONPATH=$BUILD/python "$python" tools/bench/python/main.py ddr bind:ddr
	done
}

lint_python() {
	local typed=(python/memoryids python/paths.py tools/bench/python Documentation/examples/*.py)
	local ruff=$CACHE/conda-ruff/bin/ruff

	need_conda "$CACHE/conda-ruff" ruff=0.16
	step "ruff and mypy"
	"$ruff" check --quiet --no-cache "${typed[@]}" setup.py selftests/python selftests/vm/*.py
	"$ruff" format --quiet --no-cache --diff "${typed[@]}" setup.py selftests/python selftests/vm/*.py
	quietly "$PYTHON" -m mypy --cache-dir "$BUILD/mypy" "${typed[@]}"
}
