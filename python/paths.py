# SPDX-License-Identifier: MIT
"""Tells build.mk where this Python has its headers, or its packages below a prefix."""

import os
import site
import sys
import sysconfig


def packages(prefix: str) -> str:
    """A folder that Python searches by itself, or else the usual one."""
    below = os.path.join(os.path.normpath(prefix), "lib")
    usual = sysconfig.get_path("platlib", "posix_prefix", {"platbase": prefix})
    return next((path for path in site.getsitepackages() if path.startswith(below)), usual)


if sys.hexversion < 0x030B0000 or sysconfig.get_config_var("Py_GIL_DISABLED"):
    sys.exit("the package needs the stable ABI of Python 3.11")
print(sysconfig.get_path("include") if sys.argv[1] == "headers" else packages(sys.argv[2]))
