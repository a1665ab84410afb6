// SPDX-License-Identifier: GPL-2.0
/* Loading the heap library late. The plugins lie beside this program. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "../harness.h"
#include "../kernel.h"

#define THREADS 4

static pthread_barrier_t loaded;
static int (*use_a_heap)(void);

static const char *path_of(const char *name)
{
	static char path[4096];
	char *slash = realpath("/proc/self/exe", path) ? strrchr(path, '/') : NULL;

	if (!slash)
		die("cannot find this program");
	snprintf(slash, sizeof(path) - (slash - path), "/%s", name);
	return path;
}

/* Loads copies of a small library until glibc has no room for another. */
static void use_up_static_tls(void)
{
	int filler = open_or_die(path_of("heap_tls_filler.so"), O_RDONLY);
	char path[PATH_SIZE];

	do {
		int copy = memfd_create("filler", 0);

		if (sendfile(copy, filler, &(off_t){ 0 }, MIB) <= 0)
			die("cannot copy the filler");
		snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	} while (dlopen(path, RTLD_NOW));

	if (!strstr(dlerror(), "static TLS"))
		die("the filler failed for another reason");
}

static void *wait_and_use(void *success)
{
	pthread_barrier_wait(&loaded);
	return use_a_heap() ? success : NULL;
}

FIXTURE(plugin) {};
FIXTURE_VARIANT(plugin) { bool crowded; };
FIXTURE_VARIANT_ADD(plugin, with_static_tls_left) { false };
FIXTURE_VARIANT_ADD(plugin, with_none_left) { true };
FIXTURE_SETUP(plugin) {}
FIXTURE_TEARDOWN(plugin) {}

TEST_F(plugin, loads_and_serves_threads_that_already_run)
{
	pthread_t threads[THREADS];
	void *plugin, *result;

	pthread_barrier_init(&loaded, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, wait_and_use, threads));
	if (variant->crowded)
		use_up_static_tls();

	plugin = dlopen(path_of("heap_plugin.so"), RTLD_NOW);
	ASSERT_NE(NULL, plugin) TH_LOG("%s", dlerror());
	use_a_heap = dlsym(plugin, "use_a_heap");
	EXPECT_NE(NULL, wait_and_use(threads));
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], &result);
		EXPECT_NE(NULL, result);
	}
}

TEST_HARNESS_MAIN
