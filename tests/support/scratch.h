/* Text and files that last until the test ends. A relative name is one in the test's folder. */
#pragma once

#include "base/arena.h"

struct arena *test_arena(void);
/* Runs when the test ends, however it ends short of a crash; the latest first. It must not assert. */
void at_test_end(void (*undo)(void *), void *argument);
/* Undoes and frees all that the end of the test would, so that a long loop needs the memory of one round. */
void end_round(void);

const char *textf(const char *format, ...) PRINTF(1, 2);
size_t count_in(const char *text, const char *part);
void assert_has(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);

/* A fresh folder that every user can enter, with no symlink in its path. */
const char *test_folder(void);
const char *test_path(const char *name);
/* These make missing parent folders, and return the absolute path. */
const char *make_folder(const char *name);
const char *write_file(const char *name, const char *text);
const char *write_script(const char *name, const char *text);
const char *copy_program(const char *name, const char *from);
const char *make_symlink(const char *name, const char *target);

const char *read_file(const char *name);
/* NULL when it cannot be read. */
const char *try_read_file(const char *name);
bool file_exists(const char *name);
/* NULL when absent. This one is relative to the working folder. */
const char *real_path(const char *path);
