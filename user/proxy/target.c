#include "proxy/target.h"

#include "base/buf.h"
#include "kernel/network_setting.h"
#include "lang/ascii.h"

enum {
	LABEL_BYTES = 63,
	HTTP_PORT = 80,
};

/* As inet_aton() reads a part of an address. */
static bool is_number(const char *label)
{
	const bool is_hex = label[0] == '0' && label[1] == 'x';
	const char *digits = label + (is_hex ? 2 : 0);

	return !digits[strspn(digits, is_hex ? "0123456789abcdef" : "0123456789")];
}

static bool is_name(const char *name)
{
	for (const char *label = name;; label++) {
		const size_t len = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");

		if (!len || len > LABEL_BYTES)
			return false;
		if (label[len] != '.')
			return !label[len] && !is_number(label);
		label += len;
	}
}

static bool read_host(struct str host, struct target *target)
{
	const bool in_brackets = host.len > 2 && host.data[0] == '[' && host.data[host.len - 1] == ']';
	char text[TARGET_NAME_ROOM] = { 0 };

	if (in_brackets)
		host = str_slice(host, 1, host.len - 1);
	else if (host.len && host.data[host.len - 1] == '.')
		host.len--;
	if (host.len >= sizeof(text) || str_has(host, '\0') || str_has(host, '%') ||
	    str_has(host, ':') != in_brackets)
		return false;
	for (size_t i = 0; i < host.len; i++)
		text[i] = to_lower(host.data[i]);
	if (!in_brackets && is_name(text) && strcmp(text, "localhost") != 0) {
		memcpy(target->name, text, sizeof(text));
		return true;
	}
	if (strspn(text, "0123456789abcdefx.:") < host.len && strcmp(text, "localhost") != 0)
		return false;
	if (!net_address_parse(*text == 'l' ? "127.0.0.1" : text, &target->address))
		return false;
	target->address = net_destination(target->address);
	return true;
}

bool target_parse(struct str text, uint16_t usual_port, struct target *target)
{
	const char *colon =
		text.len && text.data[text.len - 1] != ']' ? memrchr(text.data, ':', text.len) : NULL;
	const size_t end = colon ? (size_t)(colon - text.data) : text.len;
	uint64_t port = usual_port;

	memset(target, 0, sizeof(*target));
	if (colon && !read_decimal(str_slice(text, end + 1, text.len), UINT16_MAX, &port))
		return false;
	target->port = (uint16_t)port;
	return port && read_host(str_slice(text, 0, end), target);
}

const char *target_host(const struct target *target, struct arena *arena)
{
	return *target->name ? arena_printf(arena, "%s", target->name)
			     : net_address_text(target->address, arena);
}

const char *target_text(const struct target *target, struct arena *arena)
{
	return arena_printf(arena, "%s:%u", target_host(target, arena), target->port);
}

struct net_goal target_goal(const struct target *target)
{
	return (struct net_goal){ .address = target->address,
				  .name = *target->name ? target->name : NULL,
				  .port = target->port,
				  .transports = TRANSPORT_TCP };
}

/* NULL if it holds a NUL. */
static const char *decode_credentials(struct str text, struct arena *arena)
{
	AUTO(buf_free) struct buf plain = { 0 };

	for (size_t i = 0; i < text.len; i++) {
		const char *at = text.data + i;
		const bool is_escape =
			*at == '%' && i + 2 < text.len && hex_value(at[1]) >= 0 && hex_value(at[2]) >= 0;

		buf_add_char(&plain, (char)(is_escape ? (hex_value(at[1]) * 16) + hex_value(at[2]) : *at));
		i += is_escape ? 2 : 0;
	}
	if (!str_has(text, ':'))
		buf_add_char(&plain, ':');
	return str_has(buf_str(&plain), '\0') ? NULL : arena_str(arena, buf_str(&plain)).data;
}

const char *proxy_url_parse(const char *url, struct proxy_server *server, struct arena *arena)
{
	struct str text = str_trim(str_of(url));
	const char *mark = memmem(text.data, text.len, "://", 3);
	const char *credentials = NULL;
	struct target target;

	if (mark && !str_is_folded(str_slice(text, 0, (size_t)(mark - text.data)), "http"))
		return "is no http:// proxy, which is the only kind that picket speaks to";
	if (mark)
		text = str_slice(text, (size_t)(mark - text.data) + 3, text.len);
	if (text.len && text.data[text.len - 1] == '/')
		text.len--;

	const char *sign = text.len ? memrchr(text.data, '@', text.len) : NULL;

	if (sign) {
		const size_t len = (size_t)(sign - text.data);

		credentials = decode_credentials(str_slice(text, 0, len), arena);
		if (!credentials || strlen(credentials) >= PROXY_CREDENTIALS_ROOM)
			return "has a user or password that is too long, or holds a NUL";
		text = str_slice(text, len + 1, text.len);
	}
	if (!target_parse(text, mark ? HTTP_PORT : 0, &target))
		return "is not of the form http://HOST:PORT";
	*server = (struct proxy_server){ target_text(&target, arena), credentials };
	return NULL;
}

bool target_of_server(const struct proxy_server *server, struct target *target)
{
	return server->endpoint && target_parse(str_of(server->endpoint), 0, target);
}
