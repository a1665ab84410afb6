# SPDX-License-Identifier: MIT
"""Place arrays and buffers on an ordered list of kinds of physical memory.

A policy is text such as "hbm,ddr" or "bind:pmem". A call that fails raises
MemoryError if a list is full, ValueError for bad text, and otherwise OSError.
"""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from typing import NamedTuple

from . import _native

__all__ = ["Id", "bind", "ids", "trim", "use", "where"]
__version__: str = _native.version()


class Id(NamedTuple):
    """One kind of memory on one node: a row of memid-ls.

    Sizes are in bytes, bandwidths in MB/s and latencies in ns. A figure that
    the firmware does not give is None.
    """

    id: int
    class_name: str
    class_reason: str
    node: int
    size: int
    free: int
    read_bandwidth: int | None
    write_bandwidth: int | None
    read_latency: int | None
    write_latency: int | None
    local_cpulist: str
    device: str | None
    coherent: bool

    @property
    def usage(self) -> int:
        """The part that is not free, in percent."""
        used = max(self.size - self.free, 0)
        return (100 * used + self.size // 2) // self.size if self.size else 0


def ids() -> list[Id]:
    """Describe the machine's ids as they are now, in order of number."""
    return [
        Id._make([*info[:6], *(figure or None for figure in info[6:10]), *info[10:]])
        for info in _native.ids()
    ]


@functools.cache
def _numpy_api() -> object:
    version = importlib.import_module("numpy").__version__
    core = "numpy.core" if version.startswith("1.") else "numpy._core"
    return importlib.import_module(f"{core}._multiarray_umath")._ARRAY_API


@contextlib.contextmanager
def use(policy: str) -> Iterator[None]:
    """Place the NumPy arrays that this thread or task makes in a with block.

    An array keeps the policy for its lifetime, also when it is resized.
    Blocks nest, and use() also serves as the decorator of a function.
    """
    api = _numpy_api()
    outer = _native.set_handler(api, _native.new_handler(policy))
    try:
        _native.take_failure()
        yield
    except MemoryError as error:
        if reason := _native.take_failure():
            raise MemoryError(f"{error}: {reason}") from error
        raise
    finally:
        _native.set_handler(api, outer)


def bind(buffer: object, policy: str, *, populate: bool = True) -> None:
    """Move a buffer to where a policy says. Its address and contents stay.

    The buffer is any object with the buffer protocol. Every page from its
    lowest byte to its highest moves, with whatever else lies there. Pages that
    have never been written are placed too, unless populate is false.

    Other threads run meanwhile, and Ctrl-C ends the move where it is.
    """
    _native.bind(buffer, policy, populate)


def where(buffer: object) -> dict[int, int]:
    """Count the bytes on each id, from a buffer's lowest byte to its highest.

    Bytes without a page in memory are left out. Those whose id cannot be told
    count under -1.
    """
    return _native.where(buffer)


def trim() -> None:
    """Give back the memory of freed arrays that use() keeps for new ones."""
    _native.trim()
