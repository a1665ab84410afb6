// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program for ioctl_test: binds to the id given, a single digit, and
 * reads that back. It exits with the number of the first step that fails.
 */
#include <linux/memoryids.h>

/* The numbers of i386. */
enum { EXIT = 1, OPEN = 5, IOCTL = 54, READ_AND_WRITE = 2 };

#define LEN (16 * 4096)

static char array[LEN] __attribute__((aligned(4096)));

static long system_call(long number, long first, long second, long third)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
	return number;
}

static int first_failure(__u64 id)
{
	static struct pmbind_args bind = { sizeof(bind), PMBIND_BIND, PMBIND_F_POPULATE, 1, 0, LEN };
	static struct memoryids_where_args where = { sizeof(where), 0, 0, LEN, 0, 1 };
	static struct memoryids_binding_args binding = { sizeof(binding) };
	static struct memid_extent extent;
	long fd = system_call(OPEN, (long)"/dev/memoryids", READ_AND_WRITE, 0);
	__u64 placed = 0;

	bind.addr = (unsigned long)array;
	bind.ids = (unsigned long)&id;
	bind.placed = (unsigned long)&placed;
	if (system_call(IOCTL, fd, MEMORYIDS_IOC_PMBIND, (long)&bind) || placed != LEN / 4096)
		return 1;

	where.addr = bind.addr;
	where.extents = (unsigned long)&extent;
	if (system_call(IOCTL, fd, MEMORYIDS_IOC_WHERE, (long)&where) || extent.len != LEN ||
	    extent.id != id)
		return 2;

	binding.addr = bind.addr;
	if (system_call(IOCTL, fd, MEMORYIDS_IOC_GET_BINDING, (long)&binding) ||
	    binding.start != bind.addr || binding.len != LEN || binding.mode != PMBIND_BIND)
		return 3;
	return 0;
}

/* The kernel enters with argc and then argv on the stack, where a caller would have put these. */
__attribute__((used)) static void enter(int argc, const char *name, const char *id)
{
	system_call(EXIT, argc == 2 ? first_failure(*id - '0') : 9, 0, 0);
}

__asm__(".globl _start\n_start: call enter");
