# SPDX-License-Identifier: MIT
$(O)/memid-plan: OWN_LIBS = -lcsv
