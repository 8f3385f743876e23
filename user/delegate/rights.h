/*
 * How a supervisor touches paths for its caller: with no more than the caller's rights. The real user stays
 * root, so code that may run under these asks faccessat() with AT_EACCESS, and never access().
 */
#pragma once

#include "door/caller.h"

/* Gives the process the caller's supplementary groups, for good. 0 or a negative errno. */
int rights_prepare(const struct caller *caller);
/*
 * Between these two, files are looked up and opened as the caller, while BPF can still be used. They do not
 * nest, and do nothing for NULL, which stands for a run that root has started itself.
 */
void rights_borrow(const struct caller *caller);
void rights_return(const struct caller *caller);
/*
 * Calls `work` in a thread that has the caller's ids and no capability, and waits for it. Gives what it
 * returns, or a negative errno.
 */
int rights_call(const struct caller *caller, int (*work)(void *context), void *context);
/* From within such a thread: it can now open no file and change nothing. Without Landlock this does nothing.
 */
int rights_shut_files(void);
