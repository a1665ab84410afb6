# SPDX-License-Identifier: MIT
# For the link of a program that contains redirect.c.
MOCK_WRAPS := -Wl,--wrap=open,--wrap=openat,--wrap=read,--wrap=access,--wrap=stat,--wrap=glob,--wrap=opendir
MOCK_WRAPS += -Wl,--wrap=sysinfo,--wrap=get_mempolicy,--wrap=mbind,--wrap=move_pages
