/* The input is a DNS message, which is read as a question and as an answer. */
#include "bpf/dns.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
	PLAIN_BYTES_MOST = DNS_HEADER + 255 + 4 + 11 + 44,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* A digest of what was read. `filler` stands for what an earlier message has left. */
static uint64_t read_message(const uint8_t *data, size_t size, int filler)
{
	static struct dns_message message;

	memset(&message, filler, sizeof(message));
	memcpy(message.bytes, data, size < DNS_ROOM ? size : DNS_ROOM);
	message.size = (uint32_t)size;

	uint64_t digest = (uint64_t)dns_read_question(&message);

	require(digest != DNS_PLAIN || size <= PLAIN_BYTES_MOST);
	if (!dns_read_head(&message))
		return digest;
	require(message.name_len <= DNS_NAME_MOST);
	require(strspn(message.name.text, "abcdefghijklmnopqrstuvwxyz0123456789-_.?") == message.name_len);
	require(!strchr(message.name.text, '?') == !message.is_odd);
	if (!dns_read_answer(&message))
		return digest;
	require(digest != DNS_PLAIN);
	for (uint32_t i = 0; i < message.address_count; i++) {
		const struct net_address address = dns_address(&message, i);

		require(message.addresses[i] + (message.type == DNS_TYPE_A ? 4U : 16U) <= size);
		digest = digest * 31 + address.high + address.low + net_scope_of(address);
	}
	return digest * 31 + message.ttl;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	require(read_message(data, size, 0) == read_message(data, size, 0xc1));
	return 0;
}
