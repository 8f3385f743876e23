/* What a field holds on one event, and what a test makes of it. */
#pragma once

#include "base/str.h"

#include <stdint.h>

/* Ordered so that `and` is the minimum and `or` the maximum. */
enum truth {
	TRUTH_FALSE,
	TRUTH_UNKNOWN,
	TRUTH_TRUE,
};

enum presence {
	VALUE_MISSING, /* Falco's missing: there is no value, and every test on it is false */
	VALUE_UNKNOWN, /* there may be a value, but it could not be read: every test on it is unknown */
	VALUE_PRESENT,
};

enum type {
	TYPE_TEXT,
	TYPE_BYTES,
	TYPE_NUMBER,
	TYPE_PORT,
	TYPE_BOOL,
	TYPE_ADDRESS,
	TYPE_NETWORK,
	TYPE_LIST, /* of texts */
};

/* IPv4 is held as IPv4-mapped IPv6, so the mapped form of an address is that address. */
struct address {
	uint8_t bytes[16];
};

enum {
	ADDRESS_BITS = 128,
	IPV4_PREFIX = 96, /* the bits of ::ffff:0:0 that come before an IPv4 address */
};

static inline bool address_is_ipv4(const struct address *address)
{
	static const struct address mapped = { .bytes = { [10] = 0xff, [11] = 0xff } };

	return memcmp(address->bytes, mapped.bytes, IPV4_PREFIX / 8) == 0;
}

/* Stands for each secret, whatever its length. */
#define MASK_MARK "[masked]"

struct value {
	struct str text; /* text, bytes */
	int64_t number;	 /* number, port; 0 or 1 for a boolean */
	enum presence presence;
	struct address address; /* address; the value of a network field is an address too */
	uint8_t prefix;		/* in a constant: how many of the 128 bits count */
	bool cut;		/* the text is only the start */
	bool masked;		/* each MASK_MARK in the text stands for a secret */
	/* The elements of a list, or the values of a field that stands for several (see enum spread). */
	const struct value *items;
	size_t count;
};

static inline struct value value_of_str(struct str text)
{
	return (struct value){ .presence = VALUE_PRESENT, .text = text };
}

static inline struct value value_of_text(const char *text)
{
	return value_of_str(str_of(text));
}
