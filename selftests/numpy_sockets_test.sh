#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The Python package on xeon-max.
. ./tap.sh
. ./python/guest.sh

modprobe memoryids

test_an_array_gets_the_hbm_of_the_socket_that_makes_it() {
	/usr/bin/python3 -m unittest two_sockets
}

run_tests "$0"
