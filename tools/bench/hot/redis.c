// SPDX-License-Identifier: MIT
/* The same workload on a redis server: each item is a value that fills most of a page. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "load.h"

/* jemalloc gives a value of this size, with redis's header, one aligned page. */
#define VALUE_SIZE	4000
#define TAG		"item-"
#define PIPELINE	32

static FILE *connect_to(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(EXIT_FAILURE, "cannot connect to %s", path);
	return fdopen(fd, "r");
}

/* The answers here end in a line that starts with @first. */
static void expect(FILE *server, char first)
{
	char line[VALUE_SIZE + sizeof("\r\n")];

	do {
		if (!fgets(line, sizeof(line), server) || *line == '-')
			errx(EXIT_FAILURE, "redis has failed");
	} while (*line != first);
}

/* A value starts with its number, a few bytes into its page. */
static void find_values_in(struct load *load, int memory, uintptr_t start, uintptr_t end)
{
	for (uintptr_t page = start; page < end; page += load->size) {
		char head[32] = {}, *tag;

		if (pread(memory, head, sizeof(head) - 1, (off_t)page) < 0)
			return;
		tag = memmem(head, sizeof(head) / 2, TAG, strlen(TAG));
		if (tag && strtoul(tag + strlen(TAG), NULL, 10) < load->count)
			load->items[strtoul(tag + strlen(TAG), NULL, 10)] = (void *)page;
	}
}

static void find_values(struct load *load)
{
	char path[sizeof("/proc/-2147483648/maps")], line[4096], *rest;
	FILE *maps;
	int memory;

	snprintf(path, sizeof(path), "/proc/%d/maps", load->owner);
	maps = fopen(path, "re");
	snprintf(path, sizeof(path), "/proc/%d/mem", load->owner);
	memory = open(path, O_RDONLY);
	if (!maps || memory < 0)
		err(EXIT_FAILURE, "cannot look into redis");
	while (fgets(line, sizeof(line), maps)) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (strstr(line, " rw-p 00000000 00:00 0"))
			find_values_in(load, memory, start, strtoul(rest + 1, NULL, 16));
	}
	fclose(maps);
	close(memory);
	for (size_t i = 0; i < load->count; i++)
		if (!load->items[i])
			errx(EXIT_FAILURE, "cannot find value %zu in the memory of redis", i);
}

static _Noreturn void get_for_ever(const struct load *load, FILE *server)
{
	for (uint64_t state = 0;;) {
		char requests[PIPELINE * sizeof("GET 4294967295\r\n")], *end = requests;

		for (int i = 0; i < PIPELINE; i++)
			end += sprintf(end, "GET %u\r\n", load_pick(load, &state));
		dprintf(fileno(server), "%s", requests);
		for (int i = 0; i < PIPELINE; i++)
			expect(server, *TAG);
	}
}

void load_start_on_redis(struct load *load, pid_t server, const char *socket_path)
{
	FILE *connection = connect_to(socket_path);

	dprintf(fileno(connection), "EVAL \"local x = string.rep('x', %zu) for i = 0, %zu do %s end return 0\" 0\r\n",
		VALUE_SIZE - strlen(TAG "12345678"), load->count - 1, "redis.call('set', i, string.format('" TAG "%08d', i) .. x)");
	expect(connection, ':');
	load->owner = server;
	find_values(load);

	load->reader = start_child();
	if (!load->reader)
		get_for_ever(load, connection);
	fclose(connection);
}
