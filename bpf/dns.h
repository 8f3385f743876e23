/*
 * Reads DNS questions and answers. It builds for BPF and for the host. All its state is in the message, so
 * that the verifier's work does not grow with the loops.
 */
#pragma once

#include "bpf/net_abi.h"
#include "bpf/scratch.h"

#ifdef __bpf__
#include <bpf/bpf_helpers.h>

#define DNS_ROUTINE __noinline
#define dns_loop(turns, step, frame) bpf_loop(turns, (void *)(step), frame, 0)
#else
#define DNS_ROUTINE static inline

static inline void dns_loop(__u32 turns, long (*step)(__u32, void *), void *frame)
{
	for (__u32 turn = 0; turn < turns && !step(turn, frame); turn++)
		continue;
}
#endif

enum {
	DNS_ROOM = 8192,
	/* A longer message is not read: newer kernels keep no more than 8 KiB with a socket. */
	DNS_SIZE_MOST = 7680,
	DNS_HEADER = 12,
	DNS_RECORD_HEAD = 10,
	DNS_NAME_MOST = 253,
	DNS_LABEL_MOST = 63,
	DNS_POINTER = 0xc0,
	DNS_NAME_STEPS = 512,
	DNS_ADDRESSES = DNS_ROOM / 16,

	DNS_IS_ANSWER = 0x8000,
	DNS_OPCODE = 0x7800,
	DNS_RCODE = 0x000f,
	DNS_QUESTION_FLAGS = 0x0130, /* RD, AD and CD */
	DNS_WANTS_SIGNATURES = 0x8000,

	DNS_CLASS_IN = 1,
	DNS_TYPE_A = 1,
	DNS_TYPE_CNAME = 5,
	DNS_TYPE_AAAA = 28,
	DNS_TYPE_OPT = 41,
	DNS_TYPE_TKEY = 249, /* from here to ANY: keys and zone transfers */
	DNS_TYPE_ANY = 255,
	DNS_TYPE_CAA = 257,
	DNS_OPTION_COOKIE = 10,
};

enum dns_form {
	DNS_MALFORMED,
	DNS_LADEN, /* its name can be read, but it holds more than a question needs */
	DNS_PLAIN,
};

struct dns_message {
	/* The caller fills these. */
	__u8 bytes[DNS_ROOM];
	__u32 size;

	/* Its question. */
	__u16 id, type;
	struct dns_name name;
	__u32 name_len;
	__u32 is_odd; /* the name has a byte that no host name has, shown as '?' */

	/* Its answer. */
	__u32 ttl; /* the least on the way to the addresses */
	__u32 address_count;
	__u16 addresses[DNS_ADDRESSES]; /* places in `bytes` */

	__u32 at;
	__u32 records_left, answers_left;
	struct dns_name wanted; /* the end of the chain of aliases so far */
	struct dns_name read;
	struct dns_reading {
		__u32 from, run; /* the next byte, and the start of the labels that it is among */
		__u32 left;	 /* of a label */
		__u32 len;
		__u8 jumped, is_odd, is_whole, unused;
	} reading;
};

struct dns_frame {
	struct dns_message *message;
};

NET_INLINE __u32 dns_byte(const struct dns_message *m, __u32 at)
{
	return m->bytes[masked(at, DNS_ROOM - 1)];
}

NET_INLINE __u32 dns_u16(const struct dns_message *m, __u32 at)
{
	return dns_byte(m, at) << 8 | dns_byte(m, at + 1);
}

NET_INLINE __u32 dns_u32(const struct dns_message *m, __u32 at)
{
	return dns_u16(m, at) << 16 | dns_u16(m, at + 2);
}

NET_INLINE bool dns_same_name(const struct dns_name *a, const struct dns_name *b)
{
	__u64 difference = 0;

	for (__u32 at = 0; at < DNS_NAME_ROOM; at += sizeof(__u64)) {
		__u64 first;
		__u64 second;

		__builtin_memcpy(&first, __builtin_assume_aligned(a->text + at, 8), sizeof(first));
		__builtin_memcpy(&second, __builtin_assume_aligned(b->text + at, 8), sizeof(second));
		difference |= first ^ second;
	}
	return !difference;
}

NET_INLINE long dns_add_byte(struct dns_message *m, __u32 byte)
{
	if (m->reading.len >= DNS_NAME_MOST)
		return NET_STOP;
	m->read.text[masked(m->reading.len++, DNS_NAME_ROOM - 1)] = (char)byte;
	return NET_AGAIN;
}

static long dns_name_step(__u32 turn __attribute__((unused)), void *frame)
{
	struct dns_message *m = ((const struct dns_frame *)frame)->message;
	struct dns_reading *reading = &m->reading;

	if (reading->from >= m->size)
		return NET_STOP;

	const __u32 byte = dns_byte(m, reading->from++);

	if (reading->left) {
		reading->left--;
		if ((byte | 0x20) - 'a' <= 'z' - 'a')
			return dns_add_byte(m, byte | 0x20);
		if (byte - '0' <= 9 || byte == '-' || byte == '_')
			return dns_add_byte(m, byte);
		reading->is_odd = true;
		return dns_add_byte(m, '?');
	}
	if (byte >= DNS_POINTER) {
		const __u32 target = (byte - DNS_POINTER) << 8 | dns_byte(m, reading->from);

		/* Each pointer leads further back, so none can loop. */
		if (reading->from >= m->size || target < DNS_HEADER || target >= reading->run)
			return NET_STOP;
		if (!reading->jumped)
			m->at = reading->from + 1;
		reading->jumped = true;
		reading->from = reading->run = target;
		return NET_AGAIN;
	}
	if (!byte) {
		if (!reading->jumped)
			m->at = reading->from;
		reading->is_whole = true;
		return NET_STOP;
	}
	if (byte > DNS_LABEL_MOST)
		return NET_STOP;
	reading->left = byte;
	return reading->len ? dns_add_byte(m, '.') : NET_AGAIN;
}

/* Reads the name at `at` into `read`, and moves on. Tells whether it is well formed. */
DNS_ROUTINE int dns_read_name(struct dns_message *m)
{
	struct dns_frame frame = { m };

	if (!m)
		return false;
	__builtin_memset(&m->read, 0, sizeof(m->read));
	m->reading = (struct dns_reading){ .from = m->at, .run = m->at };
	dns_loop(DNS_NAME_STEPS, dns_name_step, &frame);
	return m->reading.is_whole;
}

/* Reads the header and the one question, with which both kinds of message start. */
DNS_ROUTINE int dns_read_head(struct dns_message *m)
{
	if (!m)
		return false;
	m->name_len = 0;
	m->at = DNS_HEADER;
	if (m->size <= DNS_HEADER || m->size > DNS_SIZE_MOST || dns_u16(m, 4) != 1 || !dns_read_name(m) ||
	    m->at + 4 > m->size || dns_u16(m, m->at + 2) != DNS_CLASS_IN)
		return false;
	m->id = (__u16)dns_u16(m, 0);
	m->type = (__u16)dns_u16(m, m->at);
	m->name = m->read;
	m->name_len = m->reading.len;
	m->is_odd = m->reading.is_odd;
	m->at += 4;
	return true;
}

/* Whether the rest is an EDNS record of version 0, with no option but a cookie. */
DNS_ROUTINE int dns_ends_in_plain_options(struct dns_message *m)
{
	if (!m)
		return false;

	const __u32 data = m->at + 1 + DNS_RECORD_HEAD;
	const __u32 len = dns_u16(m, data - 2);

	if (data + len != m->size || dns_byte(m, m->at) || dns_u16(m, m->at + 1) != DNS_TYPE_OPT ||
	    dns_u32(m, m->at + 5) & ~(__u32)DNS_WANTS_SIGNATURES)
		return false;
	if (!len)
		return true;

	const __u32 cookie = len - 4;

	return (cookie == 8 || (cookie >= 16 && cookie <= 40)) && dns_u16(m, data) == DNS_OPTION_COOKIE &&
	       dns_u16(m, data + 2) == cookie;
}

/* Gives an enum dns_form. */
DNS_ROUTINE int dns_read_question(struct dns_message *m)
{
	if (!m || !dns_read_head(m))
		return DNS_MALFORMED;

	const __u32 extras = dns_u16(m, 10);

	if (dns_u16(m, 2) & ~(__u32)DNS_QUESTION_FLAGS || dns_u32(m, 6) || extras > 1 ||
	    m->type > DNS_TYPE_CAA || (m->type >= DNS_TYPE_TKEY && m->type < DNS_TYPE_ANY))
		return DNS_LADEN;
	if (extras)
		return dns_ends_in_plain_options(m) ? DNS_PLAIN : DNS_LADEN;
	return m->at == m->size ? DNS_PLAIN : DNS_LADEN;
}

/* Tells whether the record at `at` is well formed. Only those on the chain from the question count. */
NET_INLINE bool dns_read_record(struct dns_message *m)
{
	if (!dns_read_name(m))
		return false;

	const __u32 head = m->at;
	const __u32 data = head + DNS_RECORD_HEAD;
	const __u32 end = data + dns_u16(m, head + 8);

	if (end > m->size)
		return false;
	m->at = end;
	if (!m->answers_left)
		return true;
	m->answers_left--;
	if (dns_u16(m, head + 2) != DNS_CLASS_IN || !dns_same_name(&m->read, &m->wanted))
		return true;

	const __u32 type = dns_u16(m, head);

	if (type == DNS_TYPE_CNAME) {
		m->at = data;
		if (!dns_read_name(m) || m->at != end)
			return false;
		m->wanted = m->read;
	} else if (type == m->type && (type == DNS_TYPE_A || type == DNS_TYPE_AAAA)) {
		if (end - data != (type == DNS_TYPE_A ? 4 : 16) || m->address_count >= DNS_ADDRESSES)
			return false;
		m->addresses[masked(m->address_count++, DNS_ADDRESSES - 1)] = (__u16)data;
	} else {
		return true;
	}

	const __u32 ttl = dns_u32(m, head + 4);

	/* RFC 2181: one with its top bit set is 0. */
	if (ttl >> 31)
		m->ttl = 0;
	else if (ttl < m->ttl)
		m->ttl = ttl;
	return true;
}

static long dns_record_step(__u32 turn __attribute__((unused)), void *frame)
{
	struct dns_message *m = ((const struct dns_frame *)frame)->message;

	if (!dns_read_record(m))
		return NET_STOP;
	m->records_left--;
	return NET_AGAIN;
}

/* Follows dns_read_head(). Tells whether all of it is a well-formed answer without an error. */
DNS_ROUTINE int dns_read_answer(struct dns_message *m)
{
	struct dns_frame frame = { m };

	if (!m || (dns_u16(m, 2) & (DNS_IS_ANSWER | DNS_OPCODE | DNS_RCODE)) != DNS_IS_ANSWER)
		return false;
	m->ttl = ~0U;
	m->address_count = 0;
	m->wanted = m->name;
	m->answers_left = dns_u16(m, 6);
	m->records_left = m->answers_left + dns_u16(m, 8) + dns_u16(m, 10);
	dns_loop(m->records_left, dns_record_step, &frame);
	return !m->records_left && m->at == m->size;
}

NET_INLINE struct net_address dns_address(const struct dns_message *m, __u32 index)
{
	const __u32 at = m->addresses[masked(index, DNS_ADDRESSES - 1)];

	if (m->type == DNS_TYPE_A)
		return (struct net_address){ 0, NET_MAPPED | dns_u32(m, at) };
	return (struct net_address){ (__u64)dns_u32(m, at) << 32 | dns_u32(m, at + 4),
				     (__u64)dns_u32(m, at + 8) << 32 | dns_u32(m, at + 12) };
}
