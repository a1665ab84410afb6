# SPDX-License-Identifier: MIT
# Fortran has no templates. This repeats the lines between "!for each type and rank" and
# "!end for". Lines that name @INDEX@ are also repeated for each kind of integer in a shape.

function add_type(name, type, local_type) {
	names[++nr_types] = name
	types[nr_types] = type
	local_types[nr_types] = local_type ? local_type : type
}

function print_with_index(text, kind) {
	gsub(/@INDEX@/, kind, text)
	printf "%s", text
}

function print_ranks(template, name,    rank, colons, bounds, text) {
	for (rank = 1; rank <= 7; rank++) {
		colons = colons (rank > 1 ? ", " : "") ":"
		bounds = bounds (rank > 1 ? ", " : "") "n%l(" rank "):n%u(" rank ")"
		text = template
		gsub(/@NAME@/, name "_" rank "d", text)
		gsub(/@COLONS@/, colons, text)
		gsub(/@BOUNDS@/, bounds, text)
		print_with_index(text, "int32")
		if (text ~ /@INDEX@/)
			print_with_index(text, "int64")
	}
}

BEGIN {
	add_type("int8", "integer(int8)")
	add_type("int16", "integer(int16)")
	add_type("int32", "integer(int32)")
	add_type("int64", "integer(int64)")
	add_type("real32", "real(real32)")
	add_type("real64", "real(real64)")
	add_type("complex32", "complex(real32)")
	add_type("complex64", "complex(real64)")
	add_type("logical", "logical")
	add_type("bool", "logical(c_bool)")
	add_type("character", "character(*)", "character(len(array))")
}

$0 == "!for each type and rank" {
	inside = 1
	lines = ""
	next
}

$0 == "!end for" {
	inside = 0
	for (i = 1; i <= nr_types; i++) {
		typed = lines
		gsub(/@TYPE@/, types[i], typed)
		gsub(/@LOCAL_TYPE@/, local_types[i], typed)
		print_ranks(typed, names[i])
	}
	next
}

inside { lines = lines $0 "\n" }
!inside { print }
