#include "support/dns_text.h"

#include "support/scratch.h"

#include <arpa/inet.h>
#include <criterion/criterion.h>

enum {
	ANSWERS_AT = 6,
	EXTRAS_AT = 10,
	TYPE_OPT = 41,
};

void spell_u16(struct buf *out, unsigned int number)
{
	buf_add_char(out, (char)(number >> 8));
	buf_add_char(out, (char)number);
}

void spell_name(struct buf *out, const char *name)
{
	while (*name && *name != '@') {
		const size_t len = strcspn(name, ".");

		buf_add_char(out, (char)len);
		buf_add(out, name, len);
		name += len + (name[len] == '.');
	}
	if (*name)
		spell_u16(out, 0xc000 | (unsigned int)strtoul(name + 1, NULL, 10));
	else
		buf_add_char(out, 0);
}

void spell_head(struct buf *out, unsigned int id, unsigned int flags, const char *name, unsigned int type)
{
	const unsigned int words[] = { id, flags, 1, 0, 0, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		spell_u16(out, words[i]);
	spell_name(out, name);
	spell_u16(out, type);
	spell_u16(out, 1);
}

static void count_record(struct buf *out, size_t at)
{
	if (!++out->data[at + 1])
		out->data[at]++;
}

void spell_record(struct buf *out, const char *owner, unsigned int type, uint32_t ttl, struct str data)
{
	const unsigned int words[] = { type, 1, ttl >> 16, ttl, (unsigned int)data.len };

	count_record(out, ANSWERS_AT);
	spell_name(out, owner);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		spell_u16(out, words[i]);
	buf_add_str(out, data);
}

void spell_address(struct buf *out, const char *owner, uint32_t ttl, const char *address)
{
	const bool is_ipv6 = strchr(address, ':');
	char bytes[16];

	cr_assert_eq(inet_pton(is_ipv6 ? AF_INET6 : AF_INET, address, bytes), 1, "%s", address);
	spell_record(out, owner, is_ipv6 ? TYPE_AAAA : TYPE_A, ttl, (struct str){ bytes, is_ipv6 ? 16 : 4 });
}

void spell_alias(struct buf *out, const char *owner, uint32_t ttl, const char *target)
{
	AUTO(buf_free) struct buf name = { 0 };

	spell_name(&name, target);
	spell_record(out, owner, TYPE_CNAME, ttl, buf_str(&name));
}

void spell_options(struct buf *out, unsigned int code, size_t len)
{
	const unsigned int words[] = { TYPE_OPT, 1232, 0, 0, code ? (unsigned int)len + 4 : 0 };

	count_record(out, EXTRAS_AT);
	spell_name(out, "");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		spell_u16(out, words[i]);
	if (!code)
		return;
	spell_u16(out, code);
	spell_u16(out, (unsigned int)len);
	while (len--)
		buf_add_char(out, 'x');
}

struct str message_of(struct buf *buf)
{
	const struct str message = arena_str(test_arena(), buf_str(buf));

	buf_free(buf);
	return message;
}

struct str question_for(unsigned int id, const char *name, unsigned int type)
{
	struct buf out = { 0 };

	spell_head(&out, id, FLAGS_QUESTION, name, type);
	return message_of(&out);
}

struct str answer_with(unsigned int id, const char *name, const char *address)
{
	struct buf out = { 0 };

	spell_head(&out, id, FLAGS_ANSWER, name, strchr(address, ':') ? TYPE_AAAA : TYPE_A);
	spell_address(&out, ASKED, 300, address);
	return message_of(&out);
}

struct str with_length(struct str message)
{
	struct buf out = { 0 };

	spell_u16(&out, (unsigned int)message.len);
	buf_add_str(&out, message);
	return message_of(&out);
}

struct str joined(struct str first, struct str second)
{
	struct buf out = { 0 };

	buf_add_str(&out, first);
	buf_add_str(&out, second);
	return message_of(&out);
}
