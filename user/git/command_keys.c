#include "git/command_keys.h"

#include "base/buf.h"
#include "lang/ascii.h"

#include <ctype.h>
#include <fnmatch.h>

enum {
	SUBSECTION_SHOWN_MOST = 24,
	KEY_BYTES_MOST = 64,
};

/* Patterns of a key without its subsection, and of its value. */
static const char *const running[][2] = {
	{ "core.@(hookspath|sshcommand|pager|editor|askpass|gitproxy|alternaterefscommand)", "*" },
	{ "@(core.fsmonitor|pager.*)", "!(true|false|yes|no|on|off|0|1|)" },
	{ "@(include|includeif).path", "*" },
	{ "filter.@(clean|smudge|process)", "*" },
	{ "@(diff.external|diff.textconv|merge.driver|interactive.difffilter|sequence.editor)", "*" },
	{ "@(difftool|mergetool|browser|man).path", "*" },
	{ "*.*@(cmd|command)", "*" },
	{ "alias.*", "[-!]*" },
	{ "submodule.update", "\\!*" },
	{ "@(credential.helper|gpg.program|web.browser|imap.tunnel|instaweb.httpd|sendemail.smtpserver)",
	  "*" },
	{ "remote.@(uploadpack|receivepack|vcs)", "*" },
	{ "@(uploadpack.packobjectshook|gc.recentobjectshook|init.templatedir|protocol.allow)", "*" },
};

struct reader {
	const char *at, *end;
	struct buf section, subsection, key, value;
};

static void reader_free(struct reader *reader)
{
	buf_free(&reader->section);
	buf_free(&reader->subsection);
	buf_free(&reader->key);
	buf_free(&reader->value);
}

/* CRLF and the end both count as a line end. */
static char next(struct reader *reader)
{
	if (reader->end - reader->at > 1 && reader->at[0] == '\r' && reader->at[1] == '\n')
		reader->at++;
	return (char)(reader->at < reader->end ? *reader->at++ : '\n');
}

static void skip_line(struct reader *reader)
{
	while (next(reader) != '\n')
		continue;
}

static void read_name(struct reader *reader, struct buf *name)
{
	buf_cut(name, 0);
	while (reader->at < reader->end && (isalnum((unsigned char)*reader->at) || *reader->at == '-'))
		buf_add_char(name, (char)tolower((unsigned char)*reader->at++));
}

/* [section], [section "subsection"] or [section.subsection] */
static void read_header(struct reader *reader)
{
	bool is_quoted = false;

	read_name(reader, &reader->section);
	buf_cut(&reader->subsection, 0);
	for (char byte; (byte = next(reader)) != '\n' && (is_quoted || byte != ']');) {
		if (byte == '"')
			is_quoted = !is_quoted;
		else if (is_quoted || (!is_one_of(byte, " \t") && (byte != '.' || reader->subsection.len)))
			buf_add_char(&reader->subsection, (char)(byte == '\\' ? next(reader) : byte));
	}
}

static void read_value(struct reader *reader)
{
	struct buf *value = &reader->value;
	bool is_quoted = false;
	size_t kept = 0;

	buf_cut(value, 0);
	for (char byte; (byte = next(reader)) != '\n';) {
		if (!is_quoted && is_one_of(byte, "#;")) {
			skip_line(reader);
			break;
		}
		if (byte == '"') {
			is_quoted = !is_quoted;
		} else if (!is_quoted && (is_one_of(byte, " \t\r") || (byte == '=' && !value->len))) {
			buf_add(value, " ", value->len > 0);
		} else {
			const char meant = (char)(byte == '\\' ? next(reader) : byte);

			buf_add(value, &meant, meant != '\n');
			kept = value->len;
		}
	}
	buf_cut(value, kept);
}

static bool runs_command(const char *key, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(running); i++)
		if (fnmatch(running[i][0], key, FNM_EXTMATCH) == 0 &&
		    fnmatch(running[i][1], value, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

static const char *shown(struct str subsection)
{
	for (size_t i = 0; i < subsection.len; i++)
		if (i >= SUBSECTION_SHOWN_MOST ||
		    (!is_name_byte(subsection.data[i]) && subsection.data[i] != '-'))
			return "*";
	return subsection.data;
}

/* Texts are cut short for the patterns, which could take long, and for the receipt. */
static void take_setting(struct reader *reader, command_keys *keys, struct arena *arena)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *section = arena_printf(&scratch, "%.*s", KEY_BYTES_MOST, buf_str(&reader->section).data);
	const char *key = arena_printf(&scratch, "%.*s", KEY_BYTES_MOST, buf_str(&reader->key).data);
	const struct str subsection = buf_str(&reader->subsection);
	const char *value = buf_str(&reader->value).data;

	if (runs_command(arena_printf(&scratch, "%s.%s", section, key),
			 arena_printf(&scratch, "%.*s", KEY_BYTES_MOST, value)))
		VEC_PUSH(arena, keys,
			 { arena_printf(arena, "%s.%s%s%s", section, shown(subsection),
					subsection.len ? "." : "", key),
			   arena_printf(arena, "%s.%.*s.%s=%s", section, KEY_BYTES_MOST * 4, subsection.data,
					key, value) });
}

command_keys git_command_keys(struct str text, struct arena *arena)
{
	AUTO(reader_free) struct reader reader = { .at = text.data, .end = text.data + text.len };
	command_keys keys = { 0 };

	while (reader.at < reader.end) {
		if (is_letter(*reader.at)) {
			read_name(&reader, &reader.key);
			read_value(&reader);
			take_setting(&reader, &keys, arena);
			continue;
		}

		const char byte = next(&reader);

		if (byte == '[')
			read_header(&reader);
		else if (is_one_of(byte, "#;"))
			skip_line(&reader);
	}
	return keys;
}
