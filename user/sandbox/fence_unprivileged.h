/* The fence's mounts for a caller without privilege: in a user namespace that knows only the caller's ids. */
#pragma once

/* Tries one in a child. NULL if it works, or else a clause that says so. */
const char *fence_why_no_user_namespace(void);
/* The calling process must have one thread. 0 or a negative errno. */
int fence_enter_user_namespace(void);
