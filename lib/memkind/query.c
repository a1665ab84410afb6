// SPDX-License-Identifier: MIT
/* The calls that find a kind, or tell about one. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "../base/util.h"
#include "openmp.h"

#define ANY_MEMTYPE (MEMKIND_MEMTYPE_DEFAULT | MEMKIND_MEMTYPE_HIGH_BANDWIDTH)

/* What memkind_create_kind() can make is one of the static kinds. */
static const struct recipe {
	int types;
	int policy;
	struct kind *kind;
} recipes[] = {
	{ MEMKIND_MEMTYPE_DEFAULT,		MEMKIND_POLICY_PREFERRED_LOCAL,	KIND(DEFAULT) },
	{ MEMKIND_MEMTYPE_HIGH_BANDWIDTH,	MEMKIND_POLICY_BIND_LOCAL,	KIND(HBW) },
	{ MEMKIND_MEMTYPE_HIGH_BANDWIDTH,	MEMKIND_POLICY_BIND_ALL,	KIND(HBW_ALL) },
	{ MEMKIND_MEMTYPE_HIGH_BANDWIDTH,	MEMKIND_POLICY_PREFERRED_LOCAL,	KIND(HBW_PREFERRED) },
	{ MEMKIND_MEMTYPE_HIGH_BANDWIDTH,	MEMKIND_POLICY_INTERLEAVE_ALL,	KIND(HBW_INTERLEAVE) },
	{ ANY_MEMTYPE,				MEMKIND_POLICY_INTERLEAVE_ALL,	KIND(INTERLEAVE) },
};

static const struct message {
	int code;
	const char *text;
} messages[] = {
	{ MEMKIND_ERROR_UNAVAILABLE,		"this kind is not on this machine, or memoryids does not offer it" },
	{ MEMKIND_ERROR_MBIND,			"the memory could not be bound" },
	{ MEMKIND_ERROR_MMAP,			"the memory could not be mapped" },
	{ MEMKIND_ERROR_MALLOC,			"out of memory" },
	{ MEMKIND_ERROR_ENVIRON,		"a variable of the environment is wrong" },
	{ MEMKIND_ERROR_INVALID,		"an argument is not valid" },
	{ MEMKIND_ERROR_TOOMANY,		"there are too many kinds" },
	{ MEMKIND_ERROR_BADOPS,			"the operations of the kind are not valid" },
	{ MEMKIND_ERROR_HUGETLB,		"memoryids does not offer kinds of hugetlb pages" },
	{ MEMKIND_ERROR_MEMTYPE_NOT_AVAILABLE,	"no such memory may be used here; memid-ls lists the ids" },
	{ MEMKIND_ERROR_OPERATION_FAILED,	"memoryids does not offer this call" },
	{ MEMKIND_ERROR_ARENAS_CREATE,		"an arena could not be made" },
	{ MEMKIND_ERROR_RUNTIME,		"an unknown error" },
};

static int check(struct kind *kind)
{
	if (!kind)
		return MEMKIND_ERROR_INVALID;
	return kind == KIND(DEFAULT) || kind_heap(kind) ? 0 : kind->error;
}

int memkind_check_available(struct kind *kind)
{
	const void *caller = __builtin_return_address(0);
	const struct runtime *runtime;

	openmp_recognise(caller);
	runtime = runtime_for(kind, caller);
	return check(runtime ? openmp_kind(runtime, kind) : kind);
}

ssize_t memkind_get_capacity(struct kind *kind)
{
	return kind ? kind_capacity(kind) : -1;
}

static struct kind *find_recipe(int types, int policy)
{
	for (size_t i = 0; i < ARRAY_SIZE(recipes); i++)
		if (recipes[i].types == types && recipes[i].policy == policy)
			return recipes[i].kind;
	return NULL;
}

int memkind_create_kind(int types, int policy, int flags, struct kind **kind)
{
	struct kind *found = find_recipe(types, policy);
	int err;

	if (!found || !kind || (flags && flags != MEMKIND_MASK_PAGE_SIZE_2MB))
		return MEMKIND_ERROR_INVALID;
	if (flags)
		return MEMKIND_ERROR_HUGETLB;

	/* This policy takes any other memory where the preferred one is missing. */
	err = check(found);
	if (err && policy != MEMKIND_POLICY_PREFERRED_LOCAL)
		return err;
	*kind = err ? KIND(DEFAULT) : found;
	return 0;
}

/* Every kind is static, and holds nothing that its blocks do not. */
int memkind_destroy_kind(struct kind *kind)
{
	return kind ? 0 : MEMKIND_ERROR_INVALID;
}

int memkind_get_kind_by_partition(int partition, struct kind **kind)
{
	*kind = partition >= 0 && partition < NR_STATIC_KINDS ? &kinds[partition] : NULL;
	return *kind ? 0 : MEMKIND_ERROR_UNAVAILABLE;
}

int memkind_get_version(void)
{
	return MEMKIND_VERSION;
}

/* memkind_posix_memalign() gives the positive codes of errno. */
void memkind_error_message(int code, char *text, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		if (messages[i].code == code) {
			snprintf(text, size, "<memkind> %s", messages[i].text);
			return;
		}
	}
	if (code == EINVAL || code == ENOMEM)
		snprintf(text, size, "<memkind> %s", strerror(code));
	else
		snprintf(text, size, "<memkind> no error has the number %d", code);
}
