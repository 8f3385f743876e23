/* Spells DNS messages by hand, right or wrong. Each call appends to a buffer. */
#pragma once

#include "base/buf.h"

#include <stdint.h>

enum {
	TYPE_A = 1,
	TYPE_CNAME = 5,
	TYPE_TXT = 16,
	TYPE_AAAA = 28,
	FLAGS_QUESTION = 0x0100,
	FLAGS_ANSWER = 0x8180,
};

/* A pointer to the name of the question. */
#define ASKED "@12"

void spell_u16(struct buf *out, unsigned int number);
/* Labels between dots. A last one of "@N" is a pointer to byte N. */
void spell_name(struct buf *out, const char *name);
void spell_head(struct buf *out, unsigned int id, unsigned int flags, const char *name, unsigned int type);
/* These count their record in the header: as an answer, or for options as an additional one. */
void spell_record(struct buf *out, const char *owner, unsigned int type, uint32_t ttl, struct str data);
void spell_address(struct buf *out, const char *owner, uint32_t ttl, const char *address);
void spell_alias(struct buf *out, const char *owner, uint32_t ttl, const char *target);
/* With one option of `len` bytes, unless `code` is 0. */
void spell_options(struct buf *out, unsigned int code, size_t len);

/* Whole messages, which last until the test ends. The answer's type is that of its one address. */
struct str question_for(unsigned int id, const char *name, unsigned int type);
struct str answer_with(unsigned int id, const char *name, const char *address);
/* Takes the buffer's bytes, and leaves it empty. */
struct str message_of(struct buf *buf);
/* As it is sent over TCP. */
struct str with_length(struct str message);
struct str joined(struct str first, struct str second);
