# SPDX-License-Identifier: MIT
"""Diffuses heat along a rod in the fastest memory, and parks the results in the largest."""

import numpy

import memoryids


def show(name: str, array: object) -> None:
    classes = {each.id: each.class_name for each in memoryids.ids()}
    for number, size in memoryids.where(array).items():
        print(f"{name}: {size >> 20} MiB on id {number} ({classes.get(number, 'unknown')})")


# The temporaries of each step are placed too.
with memoryids.use("hbm,ddr"):
    field = numpy.full(1 << 22, 20.0)
    field[len(field) // 2] = 1000
    history = numpy.empty((2, len(field) // 4))
    for row in history:
        field[1:-1] += 0.25 * (field[:-2] - 2 * field[1:-1] + field[2:])
        row[:] = field[::4]

show("field", field)
show("history", history)
memoryids.bind(history, "pmem,cxl,ddr")
show("history", history)
