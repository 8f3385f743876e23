/* The reader of DNS messages that runs in the kernel, built for the host. */
#include "bpf/dns.h"
#include "kernel/network_setting.h"
#include "support/dns_text.h"
#include "support/support.h"

static struct dns_message *loaded(struct str bytes)
{
	static struct dns_message message; /* Kept, as in the kernel: what a message leaves must not count. */

	message.size = (uint32_t)bytes.len;
	memcpy(message.bytes, bytes.data, MIN(bytes.len, DNS_ROOM));
	return &message;
}

static struct str with_byte(struct str bytes, size_t at, int byte)
{
	char *copy = arena_copy(test_arena(), bytes.data, bytes.len);

	copy[at] = (char)byte;
	return (struct str){ copy, bytes.len };
}

static int form_of(struct str bytes)
{
	return dns_read_question(loaded(bytes));
}

static struct str question_with_option(unsigned int code, size_t len)
{
	struct buf out = { 0 };

	spell_head(&out, 1, FLAGS_QUESTION, "a.test", TYPE_A);
	spell_options(&out, code, len);
	return message_of(&out);
}

/* The addresses with a space after each, or "malformed". */
static const char *addresses_in(struct str bytes)
{
	struct dns_message *message = loaded(bytes);
	struct buf out = { 0 };

	if (!dns_read_head(message) || !dns_read_answer(message))
		return "malformed";
	for (uint32_t i = 0; i < message->address_count; i++)
		buf_printf(&out, "%s ", net_address_text(dns_address(message, i), test_arena()));
	return message_of(&out).data;
}

Test(dns_message, a_name_is_read_in_lower_case)
{
	struct dns_message *message = loaded(question_for(0x1234, "_Sip.A-9.TEST", TYPE_AAAA));

	cr_assert_eq(dns_read_question(message), DNS_PLAIN);
	cr_assert_str_eq(message->name.text, "_sip.a-9.test");
	cr_assert(message->id == 0x1234 && message->type == TYPE_AAAA && !message->is_odd);
}

Test(dns_message, a_dot_or_a_nul_in_a_label_makes_no_other_name)
{
	for (const char *byte = ".\0 @[`{\x80\xe1"; *byte != '\xe1'; byte++) {
		struct dns_message *message =
			loaded(with_byte(question_for(1, "axb.test", TYPE_A), 14, *byte));

		cr_assert_eq(dns_read_question(message), DNS_PLAIN);
		cr_assert_str_eq(message->name.text, "a?b.test");
		cr_assert(message->is_odd);
	}
}

Test(dns_message, names_and_labels_have_their_limits)
{
	cr_assert_eq(form_of(question_for(1, textf("%063d.%063d.%063d.%061d", 0, 0, 0, 0), TYPE_A)),
		     DNS_PLAIN);
	cr_assert_eq(form_of(question_for(1, textf("%063d.%063d.%063d.%062d", 0, 0, 0, 0), TYPE_A)),
		     DNS_MALFORMED);
	cr_assert_eq(form_of(question_for(1, textf("%064d.test", 0), TYPE_A)), DNS_MALFORMED);
	cr_assert_eq(form_of(question_for(1, "a.@12", TYPE_A)), DNS_MALFORMED);
	cr_assert_eq(form_of(question_for(1, "a.@4", TYPE_A)), DNS_MALFORMED);
}

Test(dns_message, a_question_carries_nothing_else)
{
	const struct str plain = question_for(1, "a.test", TYPE_A);
	const struct str edns = question_with_option(0, 0);
	const struct str laden[] = {
		joined(plain, str_of("x")),
		joined(edns, str_of("x")),
		with_byte(plain, 2, 0x81),
		with_byte(plain, 2, 0x29),
		with_byte(plain, 3, 1),
		with_byte(plain, 7, 1),
		with_byte(plain, 9, 1),
		with_byte(plain, 11, 1),
		with_byte(edns, 11, 2),
		with_byte(edns, plain.len + 2, TYPE_TXT),
		with_byte(edns, plain.len + 6, 1),
		question_with_option(12, 8),
		question_with_option(10, 9),
		question_with_option(10, 41),
		question_for(1, "a.test", 252),
		question_for(1, "a.test", 0x4142),
	};

	cr_assert_eq(form_of(edns), DNS_PLAIN);
	cr_assert_eq(form_of(with_byte(edns, plain.len + 7, 0x80)), DNS_PLAIN);
	cr_assert_eq(form_of(question_with_option(10, 8)), DNS_PLAIN);
	cr_assert_eq(form_of(question_with_option(10, 24)), DNS_PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(laden); i++)
		cr_assert_eq(form_of(laden[i]), DNS_LADEN, "case %zu", i);
	cr_assert_eq(form_of(with_byte(plain, 5, 2)), DNS_MALFORMED);
	cr_assert_eq(form_of(with_byte(plain, plain.len - 1, 3)), DNS_MALFORMED);
	for (size_t len = 0; len < edns.len; len++)
		cr_assert_neq(form_of(str_slice(edns, 0, len)), DNS_PLAIN, "%zu bytes", len);
}

static struct str chain(void)
{
	struct buf out = { 0 };

	spell_head(&out, 1, FLAGS_ANSWER, "www.a.test", TYPE_A);
	spell_address(&out, "stranger.test", 1, "192.0.2.9");
	spell_alias(&out, "WWW.@16", 500, "cdn.@16");
	spell_record(&out, "cdn.a.test", TYPE_TXT, 2, str_of("text"));
	spell_alias(&out, "cdn.a.test", 400, "Edge.b.test");
	spell_address(&out, ASKED, 3, "192.0.2.8");
	spell_address(&out, "edge.B.test", 600, "192.0.2.1");
	spell_address(&out, "edge.b.test", 4, "2001:db8::1");
	spell_address(&out, "edge.b.@18", 600, "192.0.2.2");
	spell_options(&out, 10, 24);
	return message_of(&out);
}

Test(dns_message, only_addresses_at_the_end_of_the_chain_count)
{
	cr_assert_str_eq(addresses_in(chain()), "192.0.2.1 192.0.2.2 ");
	cr_assert_eq(loaded(chain())->ttl, 400);
	cr_assert_str_eq(addresses_in(answer_with(1, "a.test", "2001:db8::1")), "[2001:db8::1] ");
	/* As an additional record. */
	cr_assert_str_eq(
		addresses_in(with_byte(with_byte(answer_with(1, "a.test", "192.0.2.1"), 7, 0), 11, 1)), "");
}

Test(dns_message, a_faulty_answer_gives_nothing)
{
	const struct str good = answer_with(1, "a.test", "192.0.2.1");
	const size_t record = question_for(1, "a.test", TYPE_A).len;
	const struct str faulty[] = {
		joined(good, str_of("x")),
		with_byte(good, 2, 0x01),
		with_byte(good, 2, 0x89),
		with_byte(good, 3, 0x83),
		with_byte(good, 7, 2),
		with_byte(good, 11, 1),
		with_byte(good, record + 1, (int)record),
		with_byte(good, record + 1, (int)record + 2),
		with_byte(good, record, 0x40),
		joined(with_byte(good, record + 11, 5), str_of("x")),
	};

	cr_assert_str_eq(addresses_in(good), "192.0.2.1 ");
	for (size_t i = 0; i < ARRAY_SIZE(faulty); i++)
		cr_assert_str_eq(addresses_in(faulty[i]), "malformed", "case %zu", i);
	for (size_t len = 0; len < chain().len; len++)
		cr_assert_str_eq(addresses_in(str_slice(chain(), 0, len)), "malformed", "%zu bytes", len);
}

Test(dns_message, an_answer_may_fill_the_room_and_no_more)
{
	AUTO(buf_free) struct buf out = { 0 };
	size_t count = 0;

	spell_head(&out, 1, FLAGS_ANSWER, "a.test", TYPE_A);
	for (; out.len + 16 <= DNS_SIZE_MOST; count++)
		spell_address(&out, ASKED, 0x80000001, "192.0.2.1");
	cr_assert_eq(count_in(addresses_in(buf_str(&out)), "192.0.2.1"), count);
	cr_assert_eq(loaded(buf_str(&out))->ttl, 0);
	spell_address(&out, ASKED, 1, "192.0.2.1");
	cr_assert_str_eq(addresses_in(buf_str(&out)), "malformed");
}

Test(dns_message, damage_never_leads_outside_the_message)
{
	unsigned int seed = 53;
	size_t read = 0;

	for (size_t round = 0; round < 20000; round++) {
		const struct str whole = chain();
		struct dns_message *message = loaded(whole);

		for (int faults = 1 + rand_r(&seed) % 3; faults; faults--)
			message->bytes[(size_t)rand_r(&seed) % whole.len] = (uint8_t)rand_r(&seed);
		if (!dns_read_head(message) || !dns_read_answer(message))
			continue;
		read++;
		cr_assert_eq(strlen(message->name.text), message->name_len, "round %zu", round);
		for (uint32_t i = 0; i < message->address_count; i++)
			cr_assert_leq(message->addresses[i] + 4U, whole.len, "round %zu", round);
	}
	cr_assert_gt(read, 1000);
}
