# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# For tests in shell that fill a node. They ask the kernel for its size, since a debug kernel
# leaves far less free, and holds on to the slab of earlier tests.

# Prints the free MiB of node $1, with those on per-CPU lists.
free_on() {
	awk -v node="$1," '$1 == "Node" { here = $2 == node }
		here && ($1 == "count:" || $1 $2 == "pagesfree") { pages += $NF }
		END { print int(pages / 256) }' /proc/zoneinfo
}

# Prints what an array can expect of that: the part above the high watermark, less 8 MiB for
# what stays on per-CPU lists and for the program's other pages.
room_on() {
	awk -v node="$1," -v free="$(free_on "$1")" '$1 == "Node" { here = $2 == node }
		here && $1 == "high" { pages += $2 }
		END { print free - int(pages / 256) - 8 }' /proc/zoneinfo
}

# Prints a pattern for the numbers within 12 of $1. Those lists and the watermarks blur a node's end that much.
about() {
	echo "($(seq -s '|' $(($1 - 12)) $(($1 + 12))))"
}
