#include "lang/folder.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

bool is_yaml_name(const char *name)
{
	const char *ending = strrchr(name, '.');

	return ending && (strcmp(ending, ".yaml") == 0 || strcmp(ending, ".yml") == 0);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

int list_yaml_files(struct arena *arena, const char *folder, path_names *files)
{
	AUTO(close_directory) DIR *directory = opendir(folder);

	if (!directory)
		return -errno;
	for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
		const char *file = arena_printf(arena, "%s/%s", folder, entry->d_name);
		struct stat status;

		if (is_yaml_name(entry->d_name) && (stat(file, &status) < 0 || S_ISREG(status.st_mode)))
			VEC_PUSH(arena, files, file);
	}
	if (errno)
		return -errno;
	if (files->count)
		qsort((void *)files->items, files->count, sizeof(const char *), compare_paths);
	return 0;
}
