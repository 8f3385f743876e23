#include "kernel/network_setting.h"

#include "base/buf.h"
#include "lang/ascii.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/utsname.h>

#define RESOLV_CONF "/etc/resolv.conf"
#define HOSTS "/etc/hosts"
#define BLANKS " \t\r"

enum {
	FILE_BYTES_MOST = 64 << 20,
};

struct net_address net_address_of(const uint8_t bytes[16])
{
	uint64_t halves[2];

	memcpy(halves, bytes, sizeof(halves));
	return (struct net_address){ be64toh(halves[0]), be64toh(halves[1]) };
}

static struct net_address mapped(struct in_addr ipv4)
{
	return (struct net_address){ 0, NET_MAPPED | ntohl(ipv4.s_addr) };
}

bool net_address_parse(const char *text, struct net_address *address)
{
	struct in6_addr ipv6;
	struct in_addr ipv4;

	if (inet_aton(text, &ipv4))
		*address = mapped(ipv4);
	else if (inet_pton(AF_INET6, text, &ipv6) == 1)
		*address = net_address_of(ipv6.s6_addr);
	else
		return false;
	return true;
}

const char *net_address_text(struct net_address address, struct arena *arena)
{
	const uint64_t halves[] = { htobe64(address.high), htobe64(address.low) };
	const uint32_t ipv4 = htonl((uint32_t)address.low);
	char text[INET6_ADDRSTRLEN];

	if (net_is_ipv4(address))
		return arena_printf(arena, "%s", inet_ntop(AF_INET, &ipv4, text, sizeof(text)));
	return arena_printf(arena, "[%s]", inet_ntop(AF_INET6, halves, text, sizeof(text)));
}

/* Both change the word. */
static const char *name_in(char *word)
{
	for (char *at = word; *at; at++)
		*at = (char)(*at == '.' && !at[1] ? '\0' : to_lower(*at));
	return word;
}

static bool address_in(char *word, struct net_address *address)
{
	word[strcspn(word, "%")] = '\0';
	return net_address_parse(word, address);
}

/* The first word of the next line that has one; strtok_r() gives the others from `words`. */
static char *next_line(char **text, const char *comment_marks, char **words)
{
	for (char *line; (line = strsep(text, "\n"));) {
		line[strcspn(line, comment_marks)] = '\0';

		char *first = strtok_r(line, BLANKS, words);

		if (first)
			return first;
	}
	return NULL;
}

void network_setting_add_resolvers(struct network_setting *setting, struct str resolv_conf,
				   struct arena *arena)
{
	const char *own_domain = strchr(setting->hostname, '.');
	char *text = arena_copy(arena, resolv_conf.data, resolv_conf.len);
	struct net_address address;
	char *words;

	if (own_domain)
		VEC_PUSH(arena, &setting->search_domains, own_domain + 1);
	for (const char *key; (key = next_line(&text, "#;", &words));) {
		char *word = strtok_r(NULL, BLANKS, &words);

		if (word && strcmp(key, "nameserver") == 0 && address_in(word, &address))
			VEC_PUSH(arena, &setting->resolvers, net_destination(address));
		if (!word || (strcmp(key, "search") != 0 && strcmp(key, "domain") != 0))
			continue;
		for (setting->search_domains.count = 0; word; word = strtok_r(NULL, BLANKS, &words))
			if (*name_in(word))
				VEC_PUSH(arena, &setting->search_domains, word);
	}
	if (!setting->resolvers.count)
		VEC_PUSH(arena, &setting->resolvers, net_destination((struct net_address){ 0, NET_MAPPED }));
}

void network_setting_add_hosts(struct network_setting *setting, struct str hosts, struct arena *arena)
{
	char *text = arena_copy(arena, hosts.data, hosts.len);
	struct net_address address;
	char *words;

	for (char *first; (first = next_line(&text, "#", &words));) {
		if (!address_in(first, &address))
			continue;
		for (char *word; (word = strtok_r(NULL, BLANKS, &words));)
			VEC_PUSH(arena, &setting->hosts, (struct host_line){ name_in(word), address });
	}
}

static int read_if_present(struct buf *text, const char *path, const char **what)
{
	const int err = buf_add_file(text, path, FILE_BYTES_MOST);

	*what = path;
	return err == -ENOENT ? 0 : err;
}

int network_setting_read(struct network_setting *setting, struct arena *arena, const char **what)
{
	AUTO(buf_free) struct buf resolv_conf = { 0 };
	AUTO(buf_free) struct buf hosts = { 0 };
	struct utsname host = { 0 };
	int err = read_if_present(&resolv_conf, RESOLV_CONF, what);

	if (!err)
		err = read_if_present(&hosts, HOSTS, what);
	if (err < 0)
		return err;
	uname(&host);
	setting->hostname = name_in(arena_printf(arena, "%s", host.nodename));
	network_setting_add_resolvers(setting, buf_str(&resolv_conf), arena);
	network_setting_add_hosts(setting, buf_str(&hosts), arena);
	return 0;
}
