/*
 * Libraries that only some exporters need are loaded when one is set up. Linked, they would cost every run
 * and every daemon their start-up time and memory.
 */
#pragma once

#include "base/buf.h"

/* For a list of functions, written as a macro that applies its argument to each name. */
#define LIBRARY_MEMBER(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name,

/*
 * Fills a struct of LIBRARY_MEMBERs, unless it is filled, from the LIBRARY_NAMEs of the same list, which end
 * with NULL. The library stays loaded. Gives -ENOENT after appending the cause and the package to install.
 */
int library_load(const char *file, const char *package, const char *const *names, void *functions,
		 struct buf *why);
