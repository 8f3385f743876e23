/* SHA-256 over a series of texts, for where an adversary must not be able to make two agree. */
#pragma once

#include "base/str.h"

#include <stdint.h>

enum {
	FINGERPRINT_BYTES = 16,
	FINGERPRINT_DIGITS = 2 * FINGERPRINT_BYTES,
};

/* A zeroed struct stands for no text. */
struct fingerprint {
	uint8_t bytes[FINGERPRINT_BYTES];
};

struct fingerprint_text {
	char digits[FINGERPRINT_DIGITS + 1];
};

/* Makes it the first half of the SHA-256 of its own bytes and the text. */
void fingerprint_add(struct fingerprint *print, struct str text);
/* NULL counts as empty. */
void fingerprint_add_text(struct fingerprint *print, const char *text);
struct fingerprint_text fingerprint_text(struct fingerprint print);
/* From the FINGERPRINT_DIGITS that start the text. */
bool fingerprint_parse(struct str text, struct fingerprint *print);
bool fingerprint_equal(struct fingerprint a, struct fingerprint b);
