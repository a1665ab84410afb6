#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The example of the scoped rings, on whatever machine this is.
. ../tap.sh
PATH=$BUILD/examples:$PATH

test_the_pipeline_agrees_with_a_serial_run() {
	# The threads meet differently each time.
	for _ in $(seq 20); do
		same '0 0 of 6144 results differ from a serial run' "$(outcome attention | head -n 1)"
	done
}

test_a_bad_policy_is_explained() {
	[[ $(outcome attention ddr nonsense) = '2 attention: '*nonsense* ]]
}

run_tests "$0"
