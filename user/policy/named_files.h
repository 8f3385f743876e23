/* The files that enforced rules name, which the kernel then knows by inode as well as by path. */
#pragma once

#include "kernel/homes.h"

enum {
	SCANNED_ENTRIES_MOST = 20000,
};

enum coverage {
	COVERS_ITSELF,
	COVERS_CHILDREN,
	COVERS_TREE,
};

struct named_place {
	const char *path; /* absolute and tidy */
	enum coverage coverage;
	const char
		*stem; /* if set, only the entries of `path` that start with it are named, and not `path` */
	const char *glob; /* if set, a file only counts if this matches it or a folder above it */
};

typedef VEC(struct named_place) named_places;

/* From the tests that make an enforced rule match, not from those that exempt. */
named_places named_places_of(const struct policy *policy, struct arena *arena);

struct file_scan {
	bool only_linked; /* leave out folders, and files with one link */
	size_t entries_most;
	void (*visit)(int fd, const char *path, void *context); /* `fd` is O_PATH, and borrowed */
	void *context;
};

/*
 * Visits the places themselves, and then their files from the shallowest down, on the same mount. Gives the
 * folder in which the entries ran out, or NULL if all were seen.
 */
const char *scan_places(const named_places *places, const struct file_scan *scan, struct arena *arena);

/* Before the command starts: gives homes to mounts and named files, and logs what is left out. */
void follow_named_files(struct homes *homes, struct guard *guard, const struct policy *const *policies,
			size_t count);

struct caller;

/* The same, with the rights of a supervisor's caller, which may be NULL. */
void follow_named_files_for(const struct caller *caller, struct homes *homes, struct guard *guard,
			    const struct policy *const *policies, size_t count);
