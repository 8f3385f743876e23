#include "kernel/network_tables.h"

#include "support/support.h"

#include <endian.h>
#include <errno.h>

static struct net_address address_of(const char *text)
{
	struct net_address address;

	cr_assert(net_address_parse(text, &address), "%s", text);
	return address;
}

static void assert_scope(enum net_scope scope, const char *const *addresses)
{
	for (; *addresses; addresses++)
		cr_assert_eq(net_scope_of(address_of(*addresses)), scope, "%s", *addresses);
}

Test(network_tables, addresses_have_their_scopes)
{
	assert_scope(NET_PUBLIC, ARGS("1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0",
				      "169.253.255.255", "172.15.255.255", "172.32.0.0", "192.0.2.1",
				      "223.255.255.255", "2001:db8::1", "2001:db8::a9fe:a9fe",
				      "::ffff:192.0.2.1", "64:ff9b::192.0.2.1", "2002:c000:201::1"));
	assert_scope(NET_PRIVATE,
		     ARGS("10.0.0.0", "100.64.0.0", "100.127.255.255", "127.0.0.53", "172.16.0.0",
			  "172.31.255.255", "192.168.1.1", "198.19.0.1", "::1", "fc00::1", "fd12::1",
			  "fec0::1", "::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::192.0.2.1",
			  "2002:a00:1::1", "2001:db8::5efe:10.0.0.1"));
	assert_scope(NET_FORBIDDEN,
		     ARGS("0.0.0.0", "169.254.0.0", "169.254.169.254", "100.100.100.200", "168.63.129.16",
			  "192.0.0.192", "224.0.0.1", "255.255.255.255", "::", "fe80::1", "ff02::1",
			  "fd00:ec2::254", "fd20:ce::254", "::ffff:169.254.169.254", "::169.254.169.254",
			  "::ffff:0:169.254.169.254", "64:ff9b::169.254.169.254",
			  "64:ff9b:1::100.100.100.200", "2002:a9fe:a9fe::1", "2001:0:1::1",
			  "2001:db8::200:5efe:169.254.169.254"));
}

static const char *resolving_of(const char *resolv_conf)
{
	struct network_setting setting = { .hostname = "box.own.test" };
	const char *text = "";

	network_setting_add_resolvers(&setting, str_of(resolv_conf), test_arena());
	VEC_EACH(address, &setting.resolvers)
		text = textf("%s%s ", text, net_address_text(*address, test_arena()));
	VEC_EACH(domain, &setting.search_domains)
		text = textf("%s+%s", text, *domain);
	return text;
}

Test(network_tables, resolv_conf_is_read_as_glibc_reads_it)
{
	cr_assert_str_eq(resolving_of(""), "127.0.0.1 +own.test");
	cr_assert_str_eq(resolving_of("nameserver 0.0.0.0\nsearch ."), "127.0.0.1 ");
	cr_assert_str_eq(
		resolving_of("# nameserver 192.0.2.9\nnameserver\t192.0.2.1 # first\r\n\nnameserver\n"
			     "nameserver bad\nnameserver fe80::1%eth0\ndomain old.test\n"
			     "search A.test. b.test ; c.test\noptions ndots:5"),
		"192.0.2.1 [fe80::1] +a.test+b.test");
}

static void allow(struct network_policy *policy, const char *host, uint8_t prefix, uint16_t port)
{
	struct net_entry entry = { .host = *host == '.' ? HOST_SUBDOMAINS : HOST_NAME,
				   .name = host + (*host == '.'),
				   .prefix = prefix,
				   .first_port = port,
				   .last_port = port,
				   .transports = TRANSPORT_TCP };
	struct net_address address;

	if (net_address_parse(host, &address)) {
		const uint64_t halves[] = { htobe64(address.high), htobe64(address.low) };

		entry.host = HOST_ADDRESSES;
		memcpy(entry.address, halves, sizeof(halves));
	}
	VEC_PUSH(test_arena(), &policy->allow, entry);
}

/* Each allowed range with the bits of its services. */
static const char *ranges_of(const struct network_policy *policy, const char *hosts)
{
	struct network_setting setting = { .hostname = "box" };
	struct network_tables tables = { 0 };
	const char *text = "";

	network_setting_add_hosts(&setting, str_of(hosts), test_arena());
	cr_assert_eq(network_tables_build(&tables, policy, &setting, test_arena()), 0);
	VEC_EACH(row, &tables.ranges)
		text = textf(
			"%s%s/%u=%llx ", text,
			net_address_text(net_address_of((const uint8_t *)row->key.address), test_arena()),
			row->key.bits - NET_RANGE_HEAD_BITS, row->services.words[0]);
	return text;
}

Test(network_tables, a_range_has_the_ports_of_those_around_it)
{
	struct network_policy policy = { 0 };

	allow(&policy, "10.1.2.3", 128, 1);
	allow(&policy, "10.9.9.9", 104, 2);
	allow(&policy, "10.1.0.0", 112, 3);
	allow(&policy, "10.2.0.0", 112, 1);
	allow(&policy, "10.0.0.0", 104, 4);
	allow(&policy, "11.0.0.0", 128, 3);
	allow(&policy, "::", 0, 5);
	cr_assert_str_eq(
		ranges_of(&policy, ""),
		"[::]/0=10 10.0.0.0/104=a 10.1.0.0/112=e 10.1.2.3/128=f 10.2.0.0/112=b 11.0.0.0/128=4 ");
}

Test(network_tables, a_line_of_etc_hosts_counts_as_an_answer)
{
	struct network_policy policy = { 0 };

	allow(&policy, "a.test", 0, 1);
	allow(&policy, ".b.test", 0, 2);
	policy.allow.items[1].is_private = true;
	cr_assert_str_eq(ranges_of(&policy, "192.0.2.1 other A.test\n10.0.0.1 a.test\n10.0.0.2 x.b.test\n"
					    "10.0.0.3 b.test xb.test # y.b.test\n169.254.0.1 x.b.test\n"),
			 "10.0.0.2/128=2 192.0.2.1/128=1 ");
}

Test(network_tables, too_many_ranges_of_ports_are_an_error)
{
	const struct network_setting setting = { .hostname = "box" };
	struct network_policy policy = { 0 };

	for (unsigned int i = 0; i < 2 * NET_SERVICES; i++)
		allow(&policy, "a.test", 0, (uint16_t)(1 + i / 2));
	cr_assert_eq(network_tables_build(&(struct network_tables){ 0 }, &policy, &setting, test_arena()), 0);
	allow(&policy, "a.test", 0, 1000);
	cr_assert_eq(network_tables_build(&(struct network_tables){ 0 }, &policy, &setting, test_arena()),
		     -E2BIG);
}
