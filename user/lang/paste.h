/* Builds the text that a parser reads, with lists pasted in, and remembers where each byte came from. */
#pragma once

#include "lang/loader.h"

struct span {
	size_t start;
	struct origin origin;
	bool copied; /* its bytes are those from `origin` on, and not glue that only stands near it */
};

/* Set `loader` and `user`, and leave the rest zero. */
struct pasted {
	struct loader *loader;
	struct item *user;
	struct buf text;
	struct arena arena;
	VEC(struct span) spans;
	size_t cost;
	bool drop_comma; /* an empty list has yet to take its neighbouring comma */
	bool failed;	 /* a limit is passed, and reported */
};

/* Part of a scalar, as it is. */
void paste_plain(struct pasted *pasted, const struct node *node, size_t from, size_t to);
/* A scalar, with each list in it replaced by its items. */
void paste_condition(struct pasted *pasted, const struct node *node);
/* The same for one list item or exception value, which gets quotes if it has a space. */
void paste_value(struct pasted *pasted, const struct node *node);
/* Text of ours; errors in it point at the end of `near`. */
void paste_glue(struct pasted *pasted, const char *glue, const struct node *near);
struct origin pasted_origin(const struct pasted *pasted, size_t at);
void pasted_free(struct pasted *pasted);

/* exception.c: the condition that an exception with values stands for. */
void paste_exception(struct pasted *pasted, const struct exception *exception);
