// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that kmem adds and removes, on the models whose node 2 is one dax device.
 * The kernel forgets the figures of a node that it removes, so this follows ids_test.
 */
#include <glob.h>

#include "harness.h"
#include "paths.h"

#define LEN		(8 * MIB)
#define DAX_NODE	2
#define DAX_DIR		"/sys/bus/dax/devices"
#define KMEM_DIR	"/sys/bus/dax/drivers/kmem"

FIXTURE(dax) {
	char device[16];
	uint64_t size;
};

FIXTURE_SETUP(dax)
{
	glob_t devices;

	set_module(false);
	use_path(LIBRARY);
	if (!exists(ID_DIR "/device", DAX_NODE) || glob(DAX_DIR "/*", 0, NULL, &devices))
		SKIP(return, "needs a dax device on node 2");

	for (size_t i = 0; i < devices.gl_pathc; i++)
		if (field(read_text("%s/target_node", devices.gl_pathv[i]), "") == DAX_NODE)
			snprintf(self->device, sizeof(self->device), "%s",
				 devices.gl_pathv[i] + sizeof(DAX_DIR));
	globfree(&devices);

	self->size = node_levels(DAX_NODE).present;
}

FIXTURE_TEARDOWN(dax) {}

static void take_from_kmem(const char *device)
{
	if (!set_node_online(DAX_NODE, false))
		die("cannot offline node %d", DAX_NODE);
	write_text(device, KMEM_DIR "/unbind");
}

static bool links_to(int id, const char *device)
{
	return !shell("[ " ID_DIR "/device -ef " DAX_DIR "/%s ]", id, device);
}

TEST_F(dax, an_id_leaves_with_its_device_and_keeps_its_number)
{
	char *addr = map_on(0, LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(DAX_NODE, 1)));
	ASSERT_EQ(LEN, bytes_on(addr, LEN, DAX_NODE));

	take_from_kmem(self->device);
	EXPECT_FALSE(exists(ID_DIR, DAX_NODE));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(DAX_NODE, 1)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, 1));

	write_text(self->device, KMEM_DIR "/bind");
	EXPECT_TRUE(links_to(DAX_NODE, self->device));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(DAX_NODE, 1)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, DAX_NODE));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(dax, memory_that_arrives_later_takes_a_new_number)
{
	int socket;

	take_from_kmem(self->device);
	set_module(false);
	set_module(true);
	ASSERT_EQ(3, node_of_id(2));
	ASSERT_FALSE(exists(ID_DIR, 3));

	socket = listen_to_uevents();
	write_text(self->device, KMEM_DIR "/bind");
	EXPECT_EQ(0, strncmp("add memoryid3, change memoryid3", uevents(socket, "memoryids"), 31));

	EXPECT_EQ(3, node_of_id(2));
	ASSERT_EQ(DAX_NODE, node_of_id(3));
	EXPECT_TRUE(links_to(3, self->device));
	EXPECT_EQ(self->size, number_in(3, "size"));
}

TEST_HARNESS_MAIN
