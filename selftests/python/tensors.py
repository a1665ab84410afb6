# SPDX-License-Identifier: GPL-2.0
"""PyTorch's CPU tensors on machines/four-tiers, whose HBM is node 1 and id 2."""

import unittest

import numpy
import torch
from kernel import MIB, nodes

import memoryids


class Tensors(unittest.TestCase):
    def test_a_tensor_is_bound_in_place(self):
        weights = torch.ones(2 * MIB, requires_grad=True)
        address, view = weights.data_ptr(), weights.detach().numpy()
        self.assertEqual((view.ctypes.data, nodes(view)), (address, [0]))
        memoryids.bind(view, "bind:hbm")
        self.assertEqual((weights.data_ptr(), nodes(view)), (address, [1]))
        self.assertEqual(memoryids.where(view), {2: 8 * MIB})
        self.assertEqual(weights.sum().item(), 2 * MIB)

    def test_a_type_that_numpy_lacks_is_bound_as_bytes(self):
        view = torch.ones(MIB, dtype=torch.bfloat16).view(torch.uint8).numpy()
        memoryids.bind(view, "bind:ddr@3")
        self.assertEqual(nodes(view), [3])

    def test_a_tensor_is_made_on_placed_memory(self):
        with memoryids.use("hbm,ddr"):
            tensor = torch.from_numpy(numpy.zeros(MIB, numpy.float32))
        tensor += 2
        self.assertEqual((nodes(tensor.numpy()), tensor.sum().item()), ([1], 2 * MIB))


if __name__ == "__main__":
    unittest.main()
