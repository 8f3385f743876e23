/* Listing folders, and claiming one for as long as its maker lives. */
#pragma once

#include <dirent.h>
#include <stdbool.h>

/* NULL with errno set on failure. */
DIR *folder_list(int at, const char *path);
void folder_close(DIR **list);
/* The next name of the given DT_ type, without "." and "..". NULL at the end, and for a NULL list. */
const char *folder_next(DIR *list, unsigned char type);
/* Removes a file or an empty folder of the list. One that is gone already counts as removed. */
bool folder_unlink(DIR *list, const char *name, unsigned char type);

/*
 * Makes a folder and returns a descriptor of it, or a negative errno. The folder is claimed until the last
 * copy of that descriptor closes, in whichever process.
 */
int folder_make_claimed(const char *path, unsigned int mode);
/* A descriptor that keeps everyone else off a folder that nobody claims, or a negative errno. */
int folder_seize(int at, const char *name);
/* Removes a folder with all in it. 0 or a negative errno; one that is absent counts as removed. */
int folder_remove_tree(const char *path);
