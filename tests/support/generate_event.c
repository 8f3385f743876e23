#include "support/generate_event.h"

#include "base/buf.h"

#include <arpa/inet.h>
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>

void generate_identity(struct identity *identity)
{
	*identity = (struct identity){ .id = "ab0123456789", .name = "ab", .started = 2 };
	identity_add_label(identity, str_of("picket.image"), str_of("a:1/b:A"));
	identity_add_label(identity, str_of("a"), str_of("b/a"));
	identity_add_label(identity, str_of("io.kubernetes.pod.namespace"), str_of("A"));
	for (enum account_part part = 0; part < ACCOUNT_PARTS; part++) {
		identity_add_account(identity, part, 1000, part == ACCOUNT_USER ? "ab" : "/a/b");
		identity_add_account(identity, part, 0, "root");
		identity_add_account(identity, part, 2, "a");
	}
}

struct str generate_word(struct dice *dice, struct arena *arena)
{
	static const char *const pieces[] = { "a", "a", "b", "b", "A", "B",  "/",  "/",	       ".",   "-",
					      " ", "c", "*", "?", "=", "\\", "\n", "\xc3\xa9", "\xff" };
	static const char *const wholes[] = { "-a",   "-b",	  "-ab",  "-bx",  "-c",	  "--",
					      "--a",  "-",	  "-:",	  "YQ==", "YWI=", "L2Ev",
					      "AGE=", "YQ==YQ==", "Y===", "YQ=a", "YQBi" };
	AUTO(buf_free) struct buf word = { 0 };

	if (one_in(dice, 4))
		return str_of(PICK(dice, wholes));
	for (size_t left = roll(dice, one_in(dice, 10) ? 40 : 5); left; left--)
		buf_add_text(&word, pieces[roll(dice, one_in(dice, 3) ? ARRAY_SIZE(pieces) : 8)]);
	return arena_str(arena, buf_str(&word));
}

static struct value text_or_unknown(struct dice *dice, struct str text)
{
	if (one_in(dice, 16))
		return (struct value){ .presence = VALUE_UNKNOWN };
	return (struct value){ .presence = VALUE_PRESENT, .text = text };
}

static struct str vector(struct dice *dice, enum text_source source, struct arena *arena)
{
	static const char *const names[] = { "A=", "AB=", "B=", "A", "" };
	AUTO(buf_free) struct buf text = { 0 };

	for (size_t count = roll(dice, 5), i = 0; i < count; i++) {
		if (i || source == TEXT_ARGS)
			buf_add_char(&text, 0);
		if (source == TEXT_ENV)
			buf_add_text(&text, PICK(dice, names));
		buf_add_str(&text, generate_word(dice, arena));
	}
	return arena_str(arena, buf_str(&text));
}

static void generate_lineage(struct dice *dice, struct event *event, struct arena *arena)
{
	event->lineage_count = one_in(dice, 12) ? LINEAGE_ROOM : 1 + roll(dice, 4);
	event->lineage_cut = one_in(dice, 6);
	for (size_t depth = 0; depth < event->lineage_count; depth++) {
		struct kin *kin = &event->lineage[depth];
		const struct str name = generate_word(dice, arena);

		kin->pid = (uint32_t)roll(dice, 5);
		kin->texts[TEXT_NAME] =
			text_or_unknown(dice, str_slice(name, 0, MIN(name.len, (size_t)NAME_ROOM - 1)));
		kin->texts[TEXT_EXE] = text_or_unknown(dice, generate_word(dice, arena));
		kin->texts[TEXT_EXEPATH] = text_or_unknown(dice, generate_word(dice, arena));
		kin->texts[TEXT_ARGS] = text_or_unknown(dice, vector(dice, TEXT_ARGS, arena));
		kin->texts[TEXT_ENV] = text_or_unknown(dice, vector(dice, TEXT_ENV, arena));
	}
}

static void set_fact(struct event *event, enum fact fact, uint64_t number)
{
	event->facts.held[fact] = HELD_PRESENT;
	event->facts.number[fact] = number;
}

static void generate_numbers(struct dice *dice, struct event *event)
{
	static const int64_t numbers[] = { 0, 1, 2, 3, 31, 32, 33, 1000, -1, INT64_MAX, INT64_MIN };
	static const uint64_t flags[] = { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_SYNC, O_DSYNC, OPEN_CREATED };
	static const enum fact booleans[] = { FACT_OPEN_READ, FACT_OPEN_WRITE, FACT_EXE_MEMFD,
					      FACT_MAIN_THREAD, FACT_CONNECTED };
	uint64_t open_flags = 0;

	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		set_fact(event, fact, (uint64_t)PICK(dice, numbers));
	for (size_t i = 0; i < ARRAY_SIZE(booleans); i++)
		set_fact(event, booleans[i], roll(dice, 2));
	for (size_t left = roll(dice, 4); left; left--)
		open_flags |= PICK(dice, flags);
	set_fact(event, FACT_OPEN_FLAGS, open_flags);
	set_fact(event, FACT_FD_TYPE, one_in(dice, 4) ? FD_DIRECTORY : FD_FILE);
	set_fact(event, FACT_PROTOCOL, roll(dice, PROTOCOL_COUNT));
	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		if (one_in(dice, 16))
			event->facts.held[fact] = one_in(dice, 2) ? HELD_UNKNOWN : HELD_UNREAD;
}

/* Sets one end of a socket, and appends it as fd.name spells it. */
static void generate_end(struct dice *dice, struct event *event, enum fact fact, struct buf *name)
{
	static const char *const ipv4[] = { "::ffff:127.0.0.1", "::ffff:10.0.0.0", "::ffff:10.255.255.255",
					    "::ffff:11.0.0.0", "::ffff:192.0.2.100" };
	static const char *const ipv6[] = { "::1",
					    "2001:db8::1",
					    "2001:db8:0:1::",
					    "2001:0:0:a:0:0:b:c",
					    "1:0:2:0:3:0:4:0",
					    "fe80:0:0:1:0:0:0:2",
					    "1:20:300:4000:a:b0:c00:ffff" };
	static const uint16_t ports[] = { 1, 2, 31, 80, 1000, 65535 };
	const bool is_ipv4 = event->facts.number[FACT_FD_TYPE] == FD_IPV4;
	const enum fact port = fact == FACT_SERVER ? FACT_SERVER_PORT : FACT_CLIENT_PORT;
	char text[INET6_ADDRSTRLEN];
	uint64_t halves[2];

	inet_pton(AF_INET6, is_ipv4 ? PICK(dice, ipv4) : PICK(dice, ipv6), halves);
	set_fact(event, fact, be64toh(halves[0]));
	set_fact(event, fact + 1, be64toh(halves[1]));
	set_fact(event, port, PICK(dice, ports));
	if (fact == FACT_CLIENT && one_in(dice, 2)) {
		event->facts.held[fact] = event->facts.held[fact + 1] = HELD_UNKNOWN;
		halves[0] = halves[1] = 0;
	}
	if (fact == FACT_CLIENT && one_in(dice, 2))
		event->facts.held[port] = HELD_UNKNOWN;
	inet_ntop(is_ipv4 ? AF_INET : AF_INET6, (const char *)halves + (is_ipv4 ? 12 : 0), text,
		  sizeof(text));
	buf_printf(name, "%s:%" PRIu64, text,
		   event->facts.held[port] == HELD_PRESENT ? (uint64_t)event->facts.number[port] : 0);
}

static void generate_socket(struct dice *dice, struct event *event, struct arena *arena)
{
	AUTO(buf_free) struct buf name = { 0 };

	set_fact(event, FACT_FD_TYPE, one_in(dice, 2) ? FD_IPV4 : FD_IPV6);
	generate_end(dice, event, FACT_CLIENT, &name);
	buf_add_text(&name, "->");
	generate_end(dice, event, FACT_SERVER, &name);
	event->texts[TEXT_FD_NAME] =
		(struct value){ .presence = VALUE_PRESENT, .text = arena_str(arena, buf_str(&name)) };
}

static struct value generate_names(struct dice *dice, struct arena *arena)
{
	AUTO(buf_free) struct buf names = { 0 };

	for (size_t left = roll(dice, 4); left; left--) {
		const struct str name = generate_word(dice, arena);

		if (name.len) {
			buf_add_str(&names, name);
			buf_add_char(&names, 0);
		}
	}
	return names.len ? text_or_unknown(dice, arena_str(arena, buf_str(&names)))
			 : (struct value){ .presence = VALUE_MISSING };
}

struct event *generate_event(struct dice *dice, enum event_kind kind, const struct identity *identity,
			     struct arena *arena)
{
	struct event *event = NEW(arena, struct event);

	event->kind = kind;
	event->serial = 1;
	event->hostname = "host";
	event->identity = identity;
	generate_numbers(dice, event);
	generate_lineage(dice, event, arena);
	for (enum text_source source = 0; source < EVENT_TEXTS; source++)
		event->texts[source] = text_or_unknown(dice, generate_word(dice, arena));
	event->texts[TEXT_SERVER_NAMES] = generate_names(dice, arena);
	if (one_in(dice, 6))
		event->texts[TEXT_FILENAME].presence = VALUE_MISSING;
	set_fact(event, FACT_FAILED, false); /* `deny` leaves out calls that failed */
	set_fact(event, FACT_FAMILY, roll(dice, 2));
	event->facts.held[FACT_SERVER] = event->facts.held[FACT_SERVER_LOW] = HELD_MISSING;
	event->facts.held[FACT_CLIENT] = event->facts.held[FACT_CLIENT_LOW] = HELD_MISSING;
	event->facts.held[FACT_SERVER_PORT] = event->facts.held[FACT_CLIENT_PORT] = HELD_MISSING;
	event->facts.held[FACT_LOCAL_LOW] = event->facts.held[FACT_LOCAL];
	if (kind == EVENT_CONNECT || (kind >= EVENT_CALL && one_in(dice, 2)))
		generate_socket(dice, event, arena);
	return event;
}
