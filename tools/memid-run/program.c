// SPDX-License-Identifier: MIT
/* Tells from a program's file whether the preload library will see its allocations. */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "run.h"

/* The kernel's limits on scripts. */
#define SCRIPT_HEAD	256
#define SCRIPT_DEPTH	5

/* Go's linker writes a note of this type, and the notes of a program are short. */
#define NT_GO_BUILD_ID	4
#define NOTES_SIZE	1024

#define MAX_NAMES_SIZE	((size_t)64 << 20)

/* The end of a note's header, and the name that follows it. */
struct note_kind {
	uint32_t type;
	char name[4];
};

union head {
	ElfW(Ehdr) elf;
	char text[SCRIPT_HEAD + 1];
};

/* The file that execvp() will run. */
static bool find(const char *command, char path[PATH_MAX])
{
	const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat file;

	if (strchr(command, '/'))
		return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX;

	for (;; folders++) {
		int len = (int)strcspn(folders, ":");

		if (snprintf(path, PATH_MAX, "%.*s%s%s", len, folders, len ? "/" : "", command) < PATH_MAX &&
		    !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
			return true;
		folders += len;
		if (!*folders)
			return false;
	}
}

/* Returns the open file, or -1. A FIFO must not make this wait. */
static int read_head(const char *path, union head *head)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	memset(head, 0, sizeof(*head));
	if (fd < 0 || pread(fd, head, SCRIPT_HEAD, 0) > 0)
		return fd;
	close(fd);
	return -1;
}

static bool is_of_our_kind(const ElfW(Ehdr) * elf)
{
	union head own;
	int fd = read_head("/proc/self/exe", &own);

	if (fd < 0)
		return true;
	close(fd);
	return elf->e_ident[EI_CLASS] == own.elf.e_ident[EI_CLASS] &&
	       elf->e_machine == own.elf.e_machine;
}

static bool has_go_note(int fd, const ElfW(Phdr) * segment)
{
	static const struct note_kind go = { NT_GO_BUILD_ID, "Go" };
	char notes[NOTES_SIZE];
	ssize_t len = pread(fd, notes, segment->p_filesz < sizeof(notes) ? segment->p_filesz : sizeof(notes),
			    (off_t)segment->p_offset);

	return len > 0 && memmem(notes, (size_t)len, &go, sizeof(go));
}

/* Linkers put the imported names in the @first segment. If they cannot be read, any call may be among them. */
static bool imports_exec(int fd, const ElfW(Phdr) * first, const ElfW(Phdr) * dynamic)
{
	ElfW(Dyn) entry;
	static const char *const calls[] = { "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe",
					     "posix_spawn", "posix_spawnp", "popen", "system" };
	size_t start = 0, len = 0;
	bool found = false;
	char *names;

	for (size_t at = 0; at < dynamic->p_filesz; at += sizeof(entry)) {
		if (pread(fd, &entry, sizeof(entry), (off_t)(dynamic->p_offset + at)) != sizeof(entry) || !entry.d_tag)
			break;
		start = entry.d_tag == DT_STRTAB ? entry.d_un.d_ptr - first->p_vaddr + first->p_offset : start;
		len = entry.d_tag == DT_STRSZ ? entry.d_un.d_val : len;
	}

	names = len < MAX_NAMES_SIZE ? malloc(len + 1) : NULL;
	if (!names || pread(fd, names, len, (off_t)start) != (ssize_t)len)
		found = true;
	/* A linker stores one name as the end of another, where it can. */
	for (size_t i = 0; !found && i < sizeof(calls) / sizeof(*calls); i++)
		found = memmem(names, len, calls[i], strlen(calls[i]) + 1);
	free(names);
	return found;
}

/* Go's runtime makes its own system calls. */
static void examine_segments(struct program *program, int fd, const ElfW(Ehdr) * elf)
{
	ElfW(Phdr) segment, first = {}, dynamic = {};
	bool names_a_loader = false, is_go = false;

	for (size_t i = 0; i < elf->e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment), (off_t)(elf->e_phoff + i * sizeof(segment))) != sizeof(segment))
			break;
		names_a_loader |= segment.p_type == PT_INTERP;
		is_go |= segment.p_type == PT_NOTE && has_go_note(fd, &segment);
		first = segment.p_type == PT_LOAD && !first.p_type ? segment : first;
		dynamic = segment.p_type == PT_DYNAMIC ? segment : dynamic;
	}
	program->is_wrapper |= imports_exec(fd, &first, &dynamic);
	program->obstacle = names_a_loader ? NULL : "is linked statically";
	program->evades_library = !names_a_loader || is_go;
}

static bool gains_privileges(const char *path)
{
	struct stat file;

	return !stat(path, &file) &&
	       (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
		((file.st_mode & S_ISGID) && file.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

/* Returns the open file, or -1. For a script, the program's path becomes its interpreter. */
static int open_executable(struct program *program, union head *head)
{
	char *path = program->path;
	int fd = read_head(path, head);

	program->is_wrapper = !strncmp(head->text, "#!", 2);
	for (int depth = 0; fd >= 0 && depth < SCRIPT_DEPTH && !strncmp(head->text, "#!", 2); depth++) {
		const char *name = head->text + 2 + strspn(head->text + 2, " \t");

		snprintf(path, PATH_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
		close(fd);
		fd = read_head(path, head);
	}
	return fd;
}

void examine_program(struct program *program, const char *command)
{
	union head head;
	bool is_elf;
	int fd;

	*program = (struct program){};
	if (!find(command, program->path))
		return;
	fd = open_executable(program, &head);
	is_elf = !strncmp(head.text, ELFMAG, SELFMAG);

	if (gains_privileges(program->path)) {
		program->obstacle = "gains privileges";
	} else if (is_elf && !is_of_our_kind(&head.elf)) {
		program->obstacle = "is built for another architecture";
		program->evades_library = true;
	} else if (is_elf) {
		examine_segments(program, fd, &head.elf);
	}
	if (fd >= 0)
		close(fd);
}
