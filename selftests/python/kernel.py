# SPDX-License-Identifier: GPL-2.0
"""Where the pages of an array are, asked of the kernel without the code under test."""

import ctypes
import mmap
import re
from pathlib import Path

import numpy

MIB = 1 << 20
PAGE = mmap.PAGESIZE

move_pages = ctypes.CDLL("libnuma.so.1", use_errno=True).move_pages
move_pages.argtypes = [ctypes.c_int, ctypes.c_ulong, *[ctypes.c_void_p] * 3, ctypes.c_int]


def bytes_of(buffer):
    return numpy.frombuffer(buffer, numpy.uint8)


def pages_of(array):
    """The addresses of the pages that a contiguous array touches."""
    start = array.ctypes.data
    return numpy.arange(start - start % PAGE, start + array.nbytes, PAGE, numpy.uintp)


def node_list(array):
    """The node of each page, or a negative number where there is no page."""
    pages = pages_of(array)
    status = numpy.empty(len(pages), numpy.intc)
    if move_pages(0, len(pages), pages.ctypes.data, None, status.ctypes.data, 0):
        raise OSError(ctypes.get_errno(), "move_pages")
    return status


def nodes(array):
    """The nodes that its pages lie on, in the order of their addresses. None stands for a hole."""
    each = node_list(array)
    firsts = each[numpy.r_[True, each[1:] != each[:-1]]]
    return [int(node) if node >= 0 else None for node in firsts]


def share_on_pmem(array):
    pages = pages_of(array)
    first = int(pages[0]) // PAGE
    with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
        pagemap.seek(first * 8)
        entries = numpy.frombuffer(pagemap.read(len(pages) * 8), numpy.int64)
    places = (entries & ((1 << 55) - 1)) * PAGE
    [span] = re.findall(r"(\w+)-(\w+) : Persistent Memory", Path("/proc/iomem").read_text())
    return ((places >= int(span[0], 16)) & (places <= int(span[1], 16))).mean()


def mapping_line(array, file):
    """The entry of numa_maps or smaps for the mapping that has the middle of an array."""
    middle = array.ctypes.data + array.nbytes // 2
    entries = re.split(r"^(?=[0-9a-f]{8,}[- ])", Path("/proc/self", file).read_text(), flags=re.M)
    return [entry for entry in entries[1:] if int(re.match(r"\w+", entry)[0], 16) <= middle][-1]


def node_policy(array):
    """Such as "default" or "prefer"."""
    return re.match(r"\w+ (\w+)", mapping_line(array, "numa_maps"))[1]


def resident_mib():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10
