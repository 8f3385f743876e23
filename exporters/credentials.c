#include "exporters/credentials.h"

#include "base/escape.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

enum {
	SECRET_BYTES_MOST = 16 << 10,
	QUOTE_BYTES_MOST = 400,
	/* An echo may be cut short or partly escaped, so a run of this length gives a secret away. */
	TELLING_BYTES = 5,
};

bool has_control_character(struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		if ((unsigned char)text.data[i] < ' ' || text.data[i] == '\x7f')
			return true;
	}
	return false;
}

void credentials_note(struct credentials *credentials, const char *secret)
{
	if (secret && *secret)
		VEC_PUSH(&credentials->arena, &credentials->known,
			 arena_str(&credentials->arena, str_of(secret)));
}

/* NULL if the file holds one line, which is then in `text` without its end. */
static const char *read_line(const char *path, struct buf *text)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return strerror(errno);
	/* Opening a pipe could block for good. */
	if (!S_ISREG(status.st_mode))
		return "it is no regular file";

	const int err = buf_add_file(text, path, SECRET_BYTES_MOST);

	if (err < 0)
		return err == -EFBIG ? "it is longer than 16 KiB" : strerror(-err);
	while (text->len && (text->data[text->len - 1] == '\n' || text->data[text->len - 1] == '\r'))
		buf_cut(text, text->len - 1);
	if (has_control_character(buf_str(text)))
		return "it holds a control character, or more than one line";
	return text->len ? NULL : "it is empty";
}

const char *credentials_read(struct credentials *credentials, const char *key, const char *path,
			     struct buf *why)
{
	AUTO(buf_free) struct buf text = { 0 };
	const char *fault = read_line(path, &text);

	/* The path is not shown: it may be the secret itself, given in the wrong place. */
	if (fault) {
		buf_printf(why, "cannot use %s: %s", key, fault);
		return NULL;
	}
	credentials_note(credentials, buf_str(&text).data);
	return arena_str(&credentials->arena, buf_str(&text)).data;
}

static void mark_echoes(struct str text, struct str secret, bool *is_secret)
{
	const size_t run = MIN(secret.len, (size_t)TELLING_BYTES);

	for (size_t at = 0; at + run <= text.len; at++) {
		for (size_t from = 0; from + run <= secret.len; from++) {
			if (strncasecmp(text.data + at, secret.data + from, run) == 0) {
				memset(is_secret + at, true, run);
				break;
			}
		}
	}
}

void credentials_quote(const struct credentials *credentials, struct str text, struct buf *out)
{
	bool is_secret[QUOTE_BYTES_MOST + TELLING_BYTES] = { 0 };
	const size_t shown = MIN(text.len, (size_t)QUOTE_BYTES_MOST), start = out->len;

	VEC_EACH(secret, &credentials->known)
		mark_echoes(str_slice(text, 0, MIN(text.len, sizeof(is_secret))), *secret, is_secret);
	for (size_t from = 0, to = 0; from < shown; from = ++to) {
		while (to < shown && !isspace((unsigned char)text.data[to]))
			to++;
		if (to == from)
			continue;
		if (out->len > start)
			buf_add_char(out, ' ');
		if (memchr(is_secret + from, true, to - from))
			buf_add_text(out, "***");
		else
			buf_add_printable(out, str_slice(text, from, to));
	}
	if (shown < text.len)
		buf_add_text(out, "...");
}

void credentials_free(struct credentials *credentials)
{
	arena_free(&credentials->arena);
	*credentials = (struct credentials){ 0 };
}
