#include "cli/check_entries.h"
#include "tests/unit/lang_profile_support.h"

static const struct read *with_endpoint(const char *key, const char *text)
{
	return written(textf("extends: none\nnetwork:\n  %s:\n    - %s\n", key, text));
}

/* As `check` prints them. */
static const char *endpoints(const char *key, const char *text)
{
	const struct read *read = with_endpoint(key, text);
	json_t *rows = json_of_entries(&read->profile, BACKEND_LSM);
	const char *all = "";

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		if (json_integer_value(json_object_get(row, "line")))
			all = textf("%s%s%s", all, *all ? " " : "",
				    json_string_value(json_object_get(row, "value")));
	}
	json_decref(rows);
	assert_quiet(read->loaded);
	return all;
}

Test(profile_network, each_form_is_understood)
{
	static const char *const cases[][2] = {
		{ "API.Example.com.:443", "api.example.com:443" },
		{ "'*.example.org:443'", "*.example.org:443" },
		{ "'*:443'", "*:443" },
		{ "db.corp:5000-5010/TCP  private", "db.corp:5000-5010/tcp private" },
		{ "_sip.1a:*/udp", "_sip.1a:1-65535/udp" },
		{ "https://example.com/", "example.com:443/tcp" },
		{ "http://example.com:8080", "example.com:8080/tcp" },
		{ "https://[2001:db8::1]", "[2001:db8::1]:443/tcp" },
		{ "10.0.0.0/8:5432", "10.0.0.0/8:5432" },
		{ "0.0.0.0/0:1", "0.0.0.0/0:1" },
		{ "'[::ffff:192.0.2.1]:1'", "192.0.2.1:1" },
		{ "'[fd00::/8]:1'", "[fd00::/8]:1" },
		{ "'[fd00::]/8:1'", "[fd00::/8]:1" },
		{ "localhost:80", "127.0.0.1:80 [::1]:80" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_assert_str_eq(endpoints("allow", cases[i][0]), cases[i][1]);
	cr_assert_str_eq(endpoints("listen", "8080"), "[::/0]:8080");
	cr_assert_str_eq(endpoints("listen", "'*:80-81/tcp'"), "[::/0]:80-81/tcp");
	cr_assert_str_eq(endpoints("listen", "0.0.0.0:80"), "0.0.0.0/0:80");
	cr_assert_str_eq(endpoints("listen", "127.0.0.1:80"), "127.0.0.1:80");
}

Test(profile_network, an_address_is_mapped_and_a_wildcard_is_cut_off)
{
	const struct net_entry *range = with_endpoint("allow", "10.128.0.0/9:1")->profile.network.allow.items;
	const struct net_entry *name =
		with_endpoint("restricted", "'*.A.org:1'")->profile.network.restricted.items;

	cr_assert_arr_eq(range->address, ((uint8_t[16]){ [10] = 0xff, 0xff, 10, 128 }), 16);
	cr_assert_eq(range->prefix, 105);
	cr_assert_eq(name->host, HOST_SUBDOMAINS);
	cr_assert_str_eq(name->name, "a.org");
}

Test(profile_network, a_bad_entry_says_what_to_write)
{
	static const char *const cases[][2] = {
		{ "example.com", ":4:7 ERR_VALIDATE 'example.com' has no port; write example.com:443" },
		{ "443", "has no host" },
		{ "':443'", "has no host" },
		{ "*.example.org:443", "quote a text that starts with '*'" },
		{ "*:443", "quote a text that starts with '*'" },
		{ "[::1]:80", "quote a text that starts with '['" },
		{ "example.com: 443", "no space after the colon" },
		{ "a.org:0", "bad port" },
		{ "a.org:65536", "bad port" },
		{ "a.org:https", "bad port" },
		{ "a.org:5-", "bad port" },
		{ "a.org:9-5", "ends before it starts" },
		{ "a.org:80,443", "an entry of its own" },
		{ "a.org:80/sctp", "other than /tcp or /udp" },
		{ "https://a.org/v1", "more than a host and a port" },
		{ "gopher://a.org", "scheme" },
		{ "'::1:80'", "goes in brackets" },
		{ "'[::1:80'", "has no port" },
		{ "10.0.0.256:1", "bad address" },
		{ "010.0.0.1:1", "bad address" },
		{ "10.0.*.*:1", "bad address" },
		{ "10.0.0.0/33:1", "from 0 to 32" },
		{ "10.1.2.3/8:1", "write 10.0.0.0 for the range" },
		{ "a.*.org:1", "bad wildcard" },
		{ ".a.org:1", "bad wildcard" },
		{ "a..org:1", "empty, or longer" },
		{ "bücher.example:1", "xn--" },
		{ "ada@a.org:1", "has '@' in its name" },
		{ "/run/a.sock", "network.sockets" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(with_endpoint("allow", cases[i][0])->loaded, cases[i][1]);
	assert_error(with_endpoint("allow", textf("%s.org:1", repeated("a", 64)))->loaded, "longer than 63");
	assert_error(with_endpoint("allow", textf("%sorg:1", repeated("a.", 126)))->loaded, "more than 253");
	assert_error(with_endpoint("listen", "a.org:80")->loaded, "listens at an address");
}

static const struct read *with_limit(enum limit_kind kind, const char *text)
{
	return written(textf("extends: none\nlimits:\n  %s: %s\n", limit_key(kind), text));
}

Test(profile_limits, each_spelling_gives_the_same_amount)
{
	static const struct {
		enum limit_kind kind;
		uint64_t amount;
		const char *spellings[9]; /* the first is how it is printed */
	} cases[] = {
		{ LIMIT_MEMORY,
		  UINT64_C(2) << 30,
		  { "2G", "2GB", "2 GiB", "2g", "2Gi", "2048M", "2147483648", "2\u00a0GB" } },
		{ LIMIT_TMP, 3 << 29, { "1536M", "1.5G", "1.50 gb" } },
		{ LIMIT_CPUS, 1500, { "1.5", "1.5 cpus", "1500m", "'1.5'" } },
		{ LIMIT_CPUS, 500, { "0.5", ".5" } },
		{ LIMIT_PIDS, 512, { "512" } },
		{ LIMIT_DISK_READ, 100 << 20, { "100M", "100 MB/s" } },
		{ LIMIT_DISK_WRITE, 1024, { "1K" } },
		{ LIMIT_FILE_SIZE, 1000, { "1000", "1000 bytes" } },
		{ LIMIT_TIME, 5400000, { "1h30m", "90 min", "1.5h", "1 hour 30 minutes", "5400", "5400s" } },
		{ LIMIT_TIME, 1500, { "1s500ms", "1.5" } },
		{ LIMIT_OUTPUT, 0, { "none", "off", "unlimited" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cr_assert_str_eq(limit_text(cases[i].kind, cases[i].amount, test_arena()),
				 cases[i].spellings[0]);
		for (const char *const *text = cases[i].spellings; *text; text++) {
			const struct read *read = with_limit(cases[i].kind, *text);

			assert_quiet(read->loaded);
			cr_assert_eq(read->profile.limits[cases[i].kind].amount, cases[i].amount, "%s",
				     *text);
		}
	}
}

Test(profile_limits, what_is_unclear_or_out_of_range_is_an_error)
{
	static const struct {
		enum limit_kind kind;
		const char *text, *part;
	} cases[] = {
		{ LIMIT_MEMORY, "2X",
		  ":3:11 ERR_VALIDATE '2X' is no value for limits.memory; write a size such as" },
		{ LIMIT_MEMORY, "512", "goes from 1M to" },
		{ LIMIT_MEMORY, "1,5G", "no comma" },
		{ LIMIT_MEMORY, "-1", "is no value" },
		{ LIMIT_MEMORY, "1G/s", "is no value" },
		{ LIMIT_MEMORY, "18446744073709551617G", "out of range" },
		{ LIMIT_OUTPUT, "0", "out of range" },
		{ LIMIT_CPUS, "0.001", "out of range" },
		{ LIMIT_CPUS, "50%", "is no value" },
		{ LIMIT_PIDS, "1.024", "a whole number" },
		{ LIMIT_PIDS, "1 024", "a whole number" },
		{ LIMIT_TIME, "1h30", "is no value" },
		{ LIMIT_TIME, "30m1h", "is no value" },
		{ LIMIT_TIME, "1:30", "is no value" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(with_limit(cases[i].kind, cases[i].text)->loaded, cases[i].part);
}
