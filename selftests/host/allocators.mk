# SPDX-License-Identifier: GPL-2.0
$(OUTPUT)/buf_test: ../kernel.c
