// SPDX-License-Identifier: GPL-2.0
/* arm64's memory tags survive every move, on the machine tagged. */
#include <sys/auxv.h>

#include "driver.h"
#include "harness.h"
#include "paths.h"

#define LEN		(4 * MIB)
#define TAG_SHIFT	56
#define MOVE		(PMBIND_F_MOVE | PMBIND_F_STRICT)
#define NEEDS_TAGS	"needs CONFIG_ARM64_MTE"

enum { FIRST, SECOND, POOL };

#ifdef __aarch64__
static void store_tag(const char *addr, uintptr_t tag)
{
	asm volatile(".arch armv8.5-a+memtag\n stg %0, [%0]" : : "r"((uintptr_t)addr | tag << TAG_SHIFT) : "memory");
}

static uintptr_t load_tag(const char *addr)
{
	asm volatile(".arch armv8.5-a+memtag\n ldg %0, [%0]" : "+r"(addr) : : "memory");
	return (uintptr_t)addr >> TAG_SHIFT;
}

static uintptr_t tag_for(size_t offset)
{
	return 1 + PAGES(offset) % 15;
}

static bool has_its_tags(const char *addr)
{
	for (size_t at = 0; at < LEN; at += PAGE)
		if (load_tag(addr + at) != tag_for(at))
			return false;
	return intact(addr, LEN);
}

static char *map_tagged(void)
{
	char *addr = map_on(FIRST, LEN, MADV_NOHUGEPAGE);

	if (mprotect(addr, LEN, PROT_READ | PROT_WRITE | PROT_MTE))
		die("cannot have tags");
	for (size_t at = 0; at < LEN; at += PAGE)
		store_tag(addr + at, tag_for(at));
	return addr;
}

TEST(tagged_pages_pass_over_a_pool_and_keep_their_tags)
{
	struct outcome outcome;
	char *addr;

	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
		SKIP(return, NEEDS_TAGS);
	addr = map_tagged();
	use_path(LIBRARY);
	ASSERT_TRUE(try_driver(""));
	EXPECT_EQ(EIO, bind_list(addr, LEN, PMBIND_BIND, MOVE, &outcome, LIST(POOL)));
	EXPECT_EQ(PAGES(LEN), outcome.report.left[PMBIND_LEFT_TAGGED]);
	EXPECT_EQ(LEN, bytes_on(addr, LEN, FIRST));

	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, MOVE, NULL, LIST(POOL, SECOND)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, SECOND));
	EXPECT_TRUE(has_its_tags(addr));
}
#else
TEST(tagged_pages_pass_over_a_pool_and_keep_their_tags)
{
	SKIP(return, NEEDS_TAGS);
}
#endif

TEST_HARNESS_MAIN
