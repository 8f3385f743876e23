/* Entries of the form HOST:PORTS[/tcp|/udp] [private]. */
#include "lang/ascii.h"
#include "lang/profile_reading.h"

#include <arpa/inet.h>

enum {
	NAME_BYTES = 253,
	LABEL_BYTES = 63,
	ADDRESS_BITS = 128,
	MAPPED_BITS = 96,
};

#define BAD(parse, ...) complain((parse)->reading, (parse)->item, CODE_ERR_VALIDATE, __VA_ARGS__)

struct parse {
	struct reading *reading;
	const struct item *item;
	struct net_entry entry;
	struct str host, ports;
};

static bool cut_end(struct str *text, const char *end)
{
	const size_t len = strlen(end);

	if (text->len < len || !str_is_folded(str_slice(*text, text->len - len, text->len), end))
		return false;
	text->len -= len;
	return true;
}

static size_t find(struct str text, char byte)
{
	const char *found = text.len ? memchr(text.data, byte, text.len) : NULL;

	return found ? (size_t)(found - text.data) : text.len;
}

static struct str after(struct str text, size_t at)
{
	return str_slice(text, MIN(at + 1, text.len), text.len);
}

/* Leaves the host and port of a URL, and gives its scheme's port. */
static bool strip_url(struct parse *parse, struct str *text)
{
	static const char *const schemes[][2] = {
		{ "https", "443" }, { "http", "80" }, { "wss", "443" }, { "ws", "80" }, { "ssh", "22" },
	};
	const char *mark = memmem(text->data, text->len, "://", 3);

	if (!mark)
		return true;

	const struct str scheme = str_slice(*text, 0, (size_t)(mark - text->data));

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++)
		if (str_is_folded(scheme, schemes[i][0]))
			parse->ports = str_of(schemes[i][1]);
	if (!parse->ports.len)
		return BAD(parse, "has a scheme that picket does not know; write HOST:PORT");
	*text = str_slice(*text, scheme.len + 3, text->len);
	cut_end(text, "/");
	if (str_has(*text, '/') || str_has(*text, '?') || str_has(*text, '@'))
		return BAD(
			parse,
			"has more than a host and a port, which is all that picket can hold to; leave out the rest");
	parse->entry.transports = TRANSPORT_TCP;
	return true;
}

static bool split(struct parse *parse, bool listens)
{
	struct str text = str_trim(str_of(parse->item->text));

	parse->entry.is_private = cut_end(&text, " private");
	text = str_trim(text);
	if (cut_end(&text, "/tcp"))
		parse->entry.transports = TRANSPORT_TCP;
	else if (cut_end(&text, "/udp"))
		parse->entry.transports = TRANSPORT_UDP;
	if (str_has(text, ' ') || str_has(text, ','))
		return BAD(
			parse,
			"is not of the form HOST:PORT[-PORT][/tcp|/udp] [private]; give each host and port an entry of its own");
	if (!strip_url(parse, &text))
		return false;

	const size_t bracket = text.len && *text.data == '[' ? find(text, ']') : 0;
	const size_t colon = bracket + find(str_slice(text, bracket, text.len), ':');

	parse->host = str_slice(text, 0, colon);
	if (str_has(after(text, colon), ':'))
		return BAD(parse, "has several colons; an IPv6 address goes in brackets, as in [::1]:80");
	if (colon < text.len) {
		parse->ports = after(text, colon);
	} else if (listens && text.len && is_digit(*text.data) && !str_has(text, '.')) {
		parse->ports = text;
		parse->host = str_of("*");
	} else if (!parse->ports.len && strspn(text.data, "0123456789-") >= text.len) {
		return BAD(parse, "has no host; write HOST:PORT, where HOST may be localhost or *");
	} else if (!parse->ports.len) {
		return BAD(parse, "has no port; write %.*s:443 for HTTPS, or %.*s:* for every port",
			   SHOW(text), SHOW(text));
	}
	if (!parse->host.len && listens)
		parse->host = str_of("*");
	return parse->host.len ||
	       BAD(parse, "has no host; write HOST:PORT, where HOST may be localhost or *");
}

static bool read_ports(struct parse *parse)
{
	const struct str text = parse->ports;
	const size_t dash = find(text, '-');
	uint64_t first = 1;
	uint64_t last = UINT16_MAX;

	if (str_has(text, '/'))
		return BAD(parse, "has something other than /tcp or /udp after its port");
	if (!str_is(text, "*") &&
	    (!read_decimal(str_slice(text, 0, dash), UINT16_MAX, &first) || !first ||
	     !read_decimal(dash < text.len ? after(text, dash) : text, UINT16_MAX, &last)))
		return BAD(parse,
			   "has a bad port; write a number from 1 to 65535, a range such as 5000-5010, or *");
	if (first > last)
		return BAD(parse, "has a range of ports that ends before it starts");
	parse->entry.first_port = (uint16_t)first;
	parse->entry.last_port = (uint16_t)last;
	return true;
}

static bool check_range_start(struct parse *parse, bool is_six)
{
	const struct net_entry *entry = &parse->entry;
	uint8_t start[sizeof(entry->address)] = { 0 };
	char text[INET6_ADDRSTRLEN];

	for (size_t bit = 0; bit < entry->prefix; bit++)
		start[bit / 8] |= entry->address[bit / 8] & (0x80 >> bit % 8);
	if (memcmp(start, entry->address, sizeof(start)) == 0)
		return true;
	inet_ntop(is_six ? AF_INET6 : AF_INET, is_six ? start : start + (MAPPED_BITS / 8), text,
		  sizeof(text));
	return BAD(parse,
		   "has bits set beyond its prefix; write %s for the range, or no prefix for one address",
		   text);
}

/* 10.0.0.1, 10.0.0.0/8, [::1], [fd00::/8] or [fd00::]/8 */
static bool read_addresses(struct parse *parse)
{
	struct net_entry *entry = &parse->entry;
	const bool is_six = *parse->host.data == '[';
	const unsigned skipped = is_six ? 0 : MAPPED_BITS;
	struct str host = str_slice(parse->host, is_six, parse->host.len);
	const bool ends_closed = is_six && cut_end(&host, "]");
	const size_t slash = find(host, '/');
	struct str address = str_slice(host, 0, slash);
	uint64_t bits = ADDRESS_BITS - skipped;

	if (is_six && !ends_closed && !cut_end(&address, "]"))
		return BAD(parse, "has a '[' that is not closed");
	entry->host = HOST_ADDRESSES;
	entry->address[10] = entry->address[11] = 0xff;
	if (inet_pton(is_six ? AF_INET6 : AF_INET, arena_str(&parse->reading->arena, address).data,
		      entry->address + (skipped / 8)) != 1)
		return BAD(parse, "has a bad address; write it as 10.0.0.1, 10.0.0.0/8, [::1] or [fd00::/8]");
	if (slash < host.len && !read_decimal(after(host, slash), ADDRESS_BITS - skipped, &bits))
		return BAD(parse, "has a bad prefix length; write a number from 0 to %u",
			   ADDRESS_BITS - skipped);
	entry->prefix = (uint8_t)(bits + skipped);
	return check_range_start(parse, is_six);
}

static bool read_name(struct parse *parse)
{
	struct str name = parse->host;
	size_t label = 0;

	parse->entry.host = HOST_NAME;
	if (str_starts(name, str_of("*."))) {
		parse->entry.host = HOST_SUBDOMAINS;
		name = after(name, 1);
	}
	cut_end(&name, ".");
	if (name.len > NAME_BYTES)
		return BAD(parse, "has a name of more than %d bytes", NAME_BYTES);

	char *lower = arena_copy(&parse->reading->profile->arena, name.data, name.len);

	for (size_t i = 0; i <= name.len; i++) {
		const char byte = lower[i] = to_lower(lower[i]);

		if (byte == '*' || (byte == '.' && !i))
			return BAD(parse, "has a bad wildcard; there is one form, as in *.example.org");
		if (byte & 0x80)
			return BAD(parse, "has a name that is not ASCII; write its xn-- form");
		if (byte && byte != '.' && byte != '-' && !is_name_byte(byte))
			return BAD(parse, "has '%c' in its name", byte);
		if (byte && byte != '.')
			label++;
		else if (!label || label > LABEL_BYTES)
			return BAD(parse, "has a part of its name that is empty, or longer than %d bytes",
				   LABEL_BYTES);
		else
			label = 0;
	}
	parse->entry.name = lower;
	return true;
}

static bool looks_like_address(struct str host)
{
	return *host.data == '[' || str_has(host, '/') || strspn(host.data, "0123456789.*-") >= host.len;
}

/* To listen at the unspecified address is to listen at all of them. */
static void widen_unspecified(struct net_entry *entry)
{
	static const uint8_t six[16] = { 0 };
	static const uint8_t four[16] = { [10] = 0xff, [11] = 0xff };

	if (entry->prefix == ADDRESS_BITS && memcmp(entry->address, six, sizeof(six)) == 0)
		entry->prefix = 0;
	if (entry->prefix == ADDRESS_BITS && memcmp(entry->address, four, sizeof(four)) == 0)
		entry->prefix = MAPPED_BITS;
}

static void add_host(struct parse *parse, const char *instead, enum endpoint_list which)
{
	struct profile *profile = parse->reading->profile;
	net_entries *const lists[] = {
		[ENDPOINTS_ALLOW] = &profile->network.allow,
		[ENDPOINTS_RESTRICTED] = &profile->network.restricted,
		[ENDPOINTS_LISTEN] = &profile->network.listen,
	};
	bool is_read = true;

	if (instead)
		parse->host = str_of(instead);
	if (str_is(parse->host, "*"))
		parse->entry.host = HOST_PUBLIC;
	else if (looks_like_address(parse->host))
		is_read = read_addresses(parse);
	else if (which == ENDPOINTS_LISTEN)
		is_read = BAD(
			parse,
			"has a name, but a server listens at an address; write 127.0.0.1:PORT, or PORT for all");
	else
		is_read = read_name(parse);
	if (which == ENDPOINTS_LISTEN)
		widen_unspecified(&parse->entry);
	if (is_read)
		VEC_PUSH(&profile->arena, lists[which], parse->entry);
}

void read_endpoint(struct reading *reading, const struct item *item, int which)
{
	const enum endpoint_list list = (enum endpoint_list)which;
	struct parse parse = {
		.reading = reading,
		.item = item,
		.host = str_of(""),
		.entry = { .origin = origin_of_item(reading, item),
			   .transports = TRANSPORT_TCP | TRANSPORT_UDP },
	};

	if (is_one_of(*item->text, "/@")) {
		BAD(&parse, "is a Unix socket, which belongs under network.sockets");
		return;
	}
	if (!split(&parse, list == ENDPOINTS_LISTEN) || !read_ports(&parse))
		return;
	/* No resolver is asked for this name. */
	if (str_is_folded(parse.host, "localhost") || str_is_folded(parse.host, "localhost.")) {
		add_host(&parse, "127.0.0.1", list);
		add_host(&parse, "[::1]", list);
	} else {
		add_host(&parse, list == ENDPOINTS_LISTEN && str_is(parse.host, "*") ? "[::]" : NULL, list);
	}
}
