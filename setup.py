# SPDX-License-Identifier: MIT
"""How pip builds the extension, with a copy of the libraries in it. See also python/build.mk."""

import re
from glob import glob
from pathlib import Path

from setuptools import Extension, setup

VERSION = re.findall(r"^VERSION := (\S+)", Path("Makefile").read_text(), re.MULTILINE)[0]
LAYERS = ["base", "os", "heat", "ids", "query", "move", "bind", "vm", "heap"]
FOLDERS = ["python/native", *(f"lib/{layer}" for layer in LAYERS)]
EXPORTS = "python/native/native.map"


def files(*patterns: str) -> list[str]:
    return sorted(path for pattern in patterns for path in glob(pattern, recursive=True))


native = Extension(
    "memoryids._native",
    sources=files(*(f"{folder}/*.c" for folder in FOLDERS)),
    depends=files("Makefile", EXPORTS, "common/*.h", "lib/**/*.h", "python/*/*.h", "uapi/*/*.h"),
    include_dirs=["uapi", "lib/include"],
    define_macros=[("_GNU_SOURCE", "1"), ("MEMID_VERSION", f'"{VERSION}"')],
    libraries=["numa"],
    extra_compile_args=["-std=gnu11", "-fvisibility=hidden", "-pthread"],
    extra_link_args=["-pthread", f"-Wl,-z,nodelete,-z,now,--version-script={EXPORTS}"],
    py_limited_api=True,
)

setup(version=VERSION, ext_modules=[native], options={"bdist_wheel": {"py_limited_api": "cp311"}})
