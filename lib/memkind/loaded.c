// SPDX-License-Identifier: MIT
/* Questions about the files that the process has loaded. */
#include <link.h>
#include <string.h>

#include "loaded.h"

struct search {
	uintptr_t addr;
	const char *symbol;
	struct code *code;
};

static bool holds(const struct dl_phdr_info *file, uintptr_t addr, struct code *code)
{
	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		*code = (struct code){ file->dlpi_addr + file->dlpi_phdr[i].p_vaddr, file->dlpi_phdr[i].p_memsz, file->dlpi_name };
		if (file->dlpi_phdr[i].p_type == PT_LOAD && addr - code->start < code->len)
			return true;
	}
	return false;
}

static int visit_for_code(struct dl_phdr_info *file, size_t size, void *context)
{
	const struct search *search = context;

	(void)size;
	return holds(file, search->addr, search->code);
}

bool find_code(struct code *code, const void *addr)
{
	return dl_iterate_phdr(visit_for_code, &(struct search){ .addr = (uintptr_t)addr, .code = code });
}

static uintptr_t dynamic_entry(const struct dl_phdr_info *file, long tag)
{
	const ElfW(Dyn) * entry = NULL;

	for (size_t i = 0; i < file->dlpi_phnum; i++)
		if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (const void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
	while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader relocates the address of the names only where the dynamic section is writable, which the vDSO's is not. */
static int visit_for_symbol(struct dl_phdr_info *file, size_t size, void *context)
{
	uintptr_t names = dynamic_entry(file, DT_STRTAB);
	const struct search *search = context;
	struct code code;

	(void)size;
	if (!names || holds(file, search->addr, &code))
		return 0;
	if (!holds(file, names, &code))
		names += file->dlpi_addr;
	return !!memmem((const void *)names, dynamic_entry(file, DT_STRSZ), search->symbol, strlen(search->symbol));
}

/* Whether any file but the one that holds @addr defines or uses a dynamic symbol with @symbol in its name. */
bool is_named_outside(uintptr_t addr, const char *symbol)
{
	return dl_iterate_phdr(visit_for_symbol, &(struct search){ .addr = addr, .symbol = symbol });
}
