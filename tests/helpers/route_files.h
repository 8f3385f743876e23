/* The verbs of `route` on files. Each takes the values of its arguments, and fails with minus an errno. */
#pragma once

#include "helpers/call_words.h"

#include <limits.h>
#include <sys/sendfile.h>

#define TEXT(value) ((const char *)(value))
#define SYSTEM_LOADER "/lib64/ld-linux-x86-64.so.2"

enum {
	PAGE = 4096,
	FOLDER_NAME_LENGTH = 200,
};

/* show FD: prints what one read gives, with spaces for NULs. */
static long show(const long *values)
{
	char bytes[PAGE];
	const ssize_t size = read((int)values[0], bytes, sizeof(bytes));

	if (size < 0)
		return -errno;
	for (ssize_t i = 0; i < size; i++)
		bytes[i] = (char)(bytes[i] ? bytes[i] : ' ');
	fwrite(bytes, 1, (size_t)size, stdout);
	printf("\n");
	return size;
}

/* cat PATH */
static long cat(const long *values)
{
	AUTO(close_fd) int fd = open(TEXT(values[0]), O_RDONLY);

	return fd < 0 ? -errno : show(&(long){ fd });
}

/* put PATH BYTES LENGTH: makes or replaces a file, which can be run. */
static long put(const long *values)
{
	AUTO(close_fd) int fd = open(TEXT(values[0]), O_WRONLY | O_CREAT | O_TRUNC, 0755);

	return fd < 0 ? -errno : or_errno(write(fd, TEXT(values[1]), (size_t)values[2]));
}

/* copy FROM TO */
static long copy(const long *values)
{
	AUTO(close_fd) int from = open(TEXT(values[0]), O_RDONLY);
	AUTO(close_fd) int to = from < 0 ? -1 : open(TEXT(values[1]), O_WRONLY | O_CREAT | O_TRUNC, 0755);

	return to < 0 ? -errno : or_errno(sendfile(to, from, NULL, INT_MAX));
}

/* stat PATH: prints "absent", or "present" and more. */
static long describe_file(const long *values)
{
	struct stat status;

	if (lstat(TEXT(values[0]), &status) == 0)
		printf("present mode=%o uid=%u size=%ld\n", status.st_mode & ALLPERMS, status.st_uid,
		       status.st_size);
	else if (errno == ENOENT)
		printf("absent\n");
	else
		return -errno;
	return 0;
}

/* holds FD: prints "holds" and what the descriptor leads to. */
static long describe_descriptor(const long *values)
{
	char link[64], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%ld", values[0]);
	if (readlink(link, target, sizeof(target) - 1) < 0)
		return -errno;
	printf("holds %s\n", target);
	return 0;
}

/* descend LENGTH: makes and enters folders until the real path of "key" there has that many bytes. */
static long descend(const long *values)
{
	char name[PATH_MAX];

	if (!getcwd(name, sizeof(name)))
		return -errno;
	for (long left = values[0] - (long)(strlen(name) + strlen("/key")); left > 0;) {
		const long length = left > NAME_MAX ? FOLDER_NAME_LENGTH : left - 1;

		memset(name, 'd', (size_t)length);
		name[length] = '\0';
		if (chdir(name) < 0 && (mkdir(name, 0755) < 0 || chdir(name) < 0))
			return -errno;
		left -= length + 1;
	}
	return 0;
}

/* open-by-handle PATH */
static long open_by_handle(const long *values)
{
	struct file_handle *handle = keep(NULL, sizeof(*handle) + MAX_HANDLE_SZ);

	handle->handle_bytes = MAX_HANDLE_SZ;
	if (name_to_handle_at(AT_FDCWD, TEXT(values[0]), handle, &(int){ 0 }, 0) < 0)
		return -errno;
	return or_errno(open_by_handle_at(AT_FDCWD, handle, O_RDONLY));
}

/* set-loader PROGRAM PATH: changes its PT_INTERP to a path that is no longer. */
static long set_loader(const long *values)
{
	AUTO(close_fd) int fd = open(TEXT(values[0]), O_RDWR);
	char start[PAGE], loader[sizeof(SYSTEM_LOADER)] = "";

	if (fd < 0 || read(fd, start, sizeof(start)) != sizeof(start))
		return -EIO;

	const char *found = memmem(start, sizeof(start), SYSTEM_LOADER, sizeof(SYSTEM_LOADER));

	if (!found || snprintf(loader, sizeof(loader), "%s", TEXT(values[1])) >= (int)sizeof(loader))
		return -EINVAL;
	return or_errno(pwrite(fd, loader, sizeof(loader), found - start));
}

/* load-module FD: init_module with the bytes of a small file. */
static long load_module(const long *values)
{
	char image[2 * PAGE];
	const ssize_t size = read((int)values[0], image, sizeof(image));

	return size < 0 ? -errno : or_errno(syscall(SYS_init_module, image, size, ""));
}

/* make-map: gives the descriptor of a BPF map. */
static long make_map(const long *values)
{
	union bpf_attr map;

	(void)values;
	memset(&map, 0, sizeof(map));
	map.map_type = BPF_MAP_TYPE_ARRAY;
	map.key_size = map.value_size = sizeof(__u32);
	map.max_entries = 1;
	return or_errno(syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)));
}

/* pin FD PATH */
static long pin(const long *values)
{
	union bpf_attr object;

	memset(&object, 0, sizeof(object));
	object.bpf_fd = (__u32)values[0];
	object.pathname = (__u64)values[1];
	return or_errno(syscall(SYS_bpf, BPF_OBJ_PIN, &object, sizeof(object)));
}
