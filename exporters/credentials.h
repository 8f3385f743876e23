/* The secrets with which a sink logs in, and how they are kept out of what it says. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* A zeroed struct knows none. */
struct credentials {
	struct arena arena;
	VEC(struct str) known;
};

/* Copies it. Accepts NULL. */
void credentials_note(struct credentials *credentials, const char *secret);
/*
 * Reads and notes the one line in a file, which the setting `key` names. The text lasts as long as the
 * struct. NULL after appending the cause.
 */
const char *credentials_read(struct credentials *credentials, const char *key, const char *path,
			     struct buf *why);
/* Appends the start of a text from a receiver or a library, printable, and without any word that has part of
 * a secret. */
void credentials_quote(const struct credentials *credentials, struct str text, struct buf *out);
void credentials_free(struct credentials *credentials);

bool has_control_character(struct str text);
