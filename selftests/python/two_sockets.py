# SPDX-License-Identifier: GPL-2.0
"""On machines/xeon-max, where the HBM of CPU 0 is node 2, and that of CPU 1 is node 3."""

import os
import unittest

import numpy
from kernel import MIB, nodes

import memoryids


class Sockets(unittest.TestCase):
    def test_a_thread_that_changes_sockets_never_gets_an_array_that_it_freed_on_the_other(self):
        with memoryids.use("bind:hbm"):
            for size in 8, 5000, MIB, 33 * MIB:
                for cpu in 0, 0, 1, 1, 0:
                    os.sched_setaffinity(0, {cpu})
                    self.assertEqual(nodes(numpy.ones(size // 8)), [2 + cpu])


if __name__ == "__main__":
    unittest.main()
