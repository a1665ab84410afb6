# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Gives a guest the host's Pythons: Debian's with NumPy 1, and conda-forge's with NumPy 2.

for pair in usr:/usr alternatives:/etc/alternatives numpy2:/numpy2; do
	mkdir -p "${pair#*:}"
	mount -t 9p -o ro,cache=loose,msize=512000 "${pair%:*}" "${pair#*:}"
done
trap 'umount /usr /etc/alternatives /numpy2' EXIT
export PYTHONPATH="$PWD/python" OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
