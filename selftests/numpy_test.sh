#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The Python package on four-tiers. One build serves both Pythons.
# shellcheck disable=SC2016
. ./tap.sh
. ./python/guest.sh

modprobe memoryids

test_numpy_1_arrays_and_other_buffers_are_placed() {
	/usr/bin/python3 -m unittest four_tiers anywhere.Ids
}

test_the_example_puts_its_arrays_where_it_says() {
	same "field: 32 MiB on id 2 (hbm)
history: 16 MiB on id 2 (hbm)
history: 16 MiB on id 1 (pmem)" "$(/usr/bin/python3 python/arrays.py)"
}

test_the_example_of_the_readme_prints_what_that_shows() {
	same "$(sed -n '/^\$ python3/{n;p}' README.md)" "$(sed -n '/^```python$/,/^```$/{/^```/!p}' README.md | /usr/bin/python3)"
}

test_numpy_2_arrays_and_pytorch_tensors_are_placed() {
	/numpy2/bin/python -m unittest four_tiers.Use four_tiers.SharedNode tensors
}

test_whole_nodes_and_ctrl_c_need_no_module() {
	rmmod memoryids
	/usr/bin/python3 -m unittest four_tiers.Bind four_tiers.Interrupt
}

run_tests "$0"
