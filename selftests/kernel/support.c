// SPDX-License-Identifier: GPL-2.0
/* Files, processes and time. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "../kernel.h"

#define FORMAT_PATH(path, format) do { \
	va_list args; \
	va_start(args, format); \
	vsnprintf(path, PATH_SIZE, format, args); \
	va_end(args); \
} while (0)

void die(const char *format, ...)
{
	char text[PATH_SIZE];

	FORMAT_PATH(text, format);
	fprintf(stderr, "# %s (errno: %m)\n", text);
	_exit(1);
}

int open_or_die(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		die("cannot open %s", path);
	return fd;
}

const char *read_text(const char *format, ...)
{
	static char text[1 << 18];
	char path[PATH_SIZE];
	size_t len = 0;
	ssize_t got;
	int fd;

	FORMAT_PATH(path, format);
	fd = open_or_die(path, O_RDONLY);
	while ((got = read(fd, text + len, sizeof(text) - 1 - len)) > 0)
		len += got;
	close(fd);
	text[len && text[len - 1] == '\n' ? len - 1 : len] = '\0';
	return text;
}

bool exists(const char *format, ...)
{
	char path[PATH_SIZE];

	FORMAT_PATH(path, format);
	return !access(path, F_OK);
}

/* Returns 0, or the errno. */
int try_write(const char *text, const char *format, ...)
{
	char path[PATH_SIZE];
	int fd, err;

	FORMAT_PATH(path, format);
	fd = open(path, O_WRONLY);
	if (fd < 0)
		return errno;
	err = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return err;
}

void write_text(const char *text, const char *path)
{
	errno = try_write(text, "%s", path);
	if (errno)
		die("cannot write %s to %s", text, path);
}

/* The number that follows @name in @text. */
uint64_t field(const char *text, const char *name)
{
	const char *at = strstr(text, name);

	if (!at)
		die("no field '%s'", name);
	return strtoull(at + strlen(name), NULL, 10);
}

/* Runs a command in the shell, and returns 0 if it succeeds. */
int shell(const char *format, ...)
{
	char command[PATH_SIZE];

	FORMAT_PATH(command, format);
	/* NOLINTNEXTLINE(cert-env33-c): the tests' own commands */
	return system(command);
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void run_on(int cpu)
{
	cpu_set_t one = {};

	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		die("cannot run on CPU %d", cpu);
}

/* fork(), for a child that never ends by itself and must not outlast the test. */
pid_t fork_until_stopped(void)
{
	pid_t child = fork();

	if (child < 0)
		die("fork");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

pid_t start_sharer(void)
{
	pid_t child = fork_until_stopped();

	if (child)
		return child;
	for (;;)
		pause();
}

/* The child's exit code, or minus the signal that ended it. */
int exit_status(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child)
		die("waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void stop(pid_t child)
{
	kill(child, SIGKILL);
	exit_status(child);
}
