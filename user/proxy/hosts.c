/* The hosts that a run has reached through its proxy. */
#include "base/log.h"
#include "proxy/proxy.h"

#include <inttypes.h>

enum {
	HOSTS_MOST = 1024,
	HOSTS_NAMED_MOST = 8,
};

void proxy_count_host(struct proxy *proxy, const char *text)
{
	struct proxied_host *host = table_get(&proxy->by_text, str_of(text));

	if (!host && proxy->hosts.count == HOSTS_MOST) {
		if (!proxy->unlisted++)
			log_line("through the proxy: over %d hosts; only a recording has the rest",
				 HOSTS_MOST);
		return;
	}
	if (!host) {
		host = NEW(&proxy->arena, struct proxied_host);
		host->text = arena_str(&proxy->arena, str_of(text)).data;
		*table_slot(&proxy->arena, &proxy->by_text, str_of(text)) = host;
		VEC_PUSH(&proxy->arena, &proxy->hosts, host);
		log_line("through the proxy: %s", text);
	}
	host->count++;
}

static int most_first(const void *first, const void *second)
{
	const struct proxied_host *a = *(struct proxied_host *const *)first;
	const struct proxied_host *b = *(struct proxied_host *const *)second;

	return a->count == b->count ? strcmp(a->text, b->text) : a->count < b->count ? 1 : -1;
}

void proxy_give_receipt(struct proxy *proxy)
{
	AUTO(buf_free) struct buf line = { 0 };
	uint64_t others = proxy->unlisted;

	if (!proxy->hosts.count)
		return;
	qsort((void *)proxy->hosts.items, proxy->hosts.count, sizeof(struct proxied_host *), most_first);
	for (size_t i = 0; i < proxy->hosts.count; i++) {
		const struct proxied_host *host = proxy->hosts.items[i];

		if (i < HOSTS_NAMED_MOST)
			buf_printf(&line, "%s%s (%" PRIu64 ")", i ? ", " : "", host->text, host->count);
		else
			others += host->count;
	}
	if (others)
		buf_printf(&line, ", other hosts (%" PRIu64 ")", others);
	log_line("receipt: through the proxy: %s", line.data);
}
