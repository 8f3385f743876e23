/* The text of a file, the YAML nodes in it, and the way back from a byte of a node to its line and column. */
#pragma once

#include "lang/diagnostic.h"

struct source {
	const char *name;
	struct str text; /* without a byte order mark, and followed by a NUL */
	/* For a rule file within a Helm values file: */
	const struct node *holder;
	bool line_for_line; /* otherwise every place in it is given as the holder's start */
	uint32_t indent;
};

/* All from 0. A column counts characters. */
struct place {
	uint32_t offset, line, column;
};

enum node_kind {
	NODE_NULL,
	NODE_SCALAR,
	NODE_SEQUENCE,
	NODE_MAPPING, /* its children are keys and values in turn */
};

enum node_style {
	STYLE_PLAIN,
	STYLE_SINGLE_QUOTED,
	STYLE_DOUBLE_QUOTED,
	STYLE_BLOCK,
};

/* An alias shares the node of its anchor. */
struct node {
	enum node_kind kind;
	enum node_style style;
	const struct source *source;
	struct place start;
	uint32_t weight; /* against LIMIT_YAML_BYTES */
	uint32_t height;
	struct str text; /* followed by a NUL; empty for a collection */
	VEC(const struct node *) children;
};

/* A byte of a scalar's text, or its end. Without a node, the command line. */
struct origin {
	const struct node *node;
	size_t at;
};

static inline struct origin origin_of(const struct node *node)
{
	return (struct origin){ node, 0 };
}

/* Copies a file's bytes as UTF-8. `guessed` is the result of decode_text. */
const struct source *source_new(struct arena *arena, const char *name, struct str bytes, size_t *guessed);
/* The text of a scalar, as a file whose places are those in the file around it. */
const struct source *source_within(struct arena *arena, const struct node *holder);
/* Takes time proportional to the offset. */
struct origin source_origin(struct arena *arena, const struct source *source, size_t offset);
/* From a place's line to the one that a message names. */
uint32_t source_line(const struct source *source, uint32_t line);
/* Steps over one character, counting lines as libyaml does. False at the end. */
bool source_advance(const struct source *source, struct place *place);
struct location source_locate(const struct source *source, struct place place);
/* Takes time proportional to origin.at. */
struct location origin_locate(struct origin origin);
