/* network.proxy in a profile, and what its entries mean for a request. Nothing is sent. */
#include "proxy/target.h"
#include "support/support.h"
#include "tests/unit/lang_profile_support.h"

#define CERTIFICATE "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n"
#define FROM_VARIABLES "network: {proxy: environment}"

static const struct read *run_with(const char *const *environment, const char *text)
{
	struct profile_request *request = new_request();

	request->context.environment = (char *const *)environment;
	return written_for(request, text);
}

static const char *said(const struct read *read)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(one, &read->loaded->diagnostics.list)
		diagnostic_format(one, &text);
	return textf("%s", buf_str(&text).data);
}

static const char *value_of(const struct read *read, const char *name)
{
	VEC_EACH(entry, &read->profile.privileges.set)
		if (strcmp(entry->name, name) == 0)
			return entry->value;
	return "unset";
}

Test(proxy_profile, the_servers_come_from_the_key_or_the_variables)
{
	const struct read *read =
		run_with(ARGS("HTTPS_PROXY=http://loses:1", "https_proxy=me:p%40:s@Tls.corp:8080",
			      "HTTP_PROXY=http://[fd00::1]/", "NO_PROXY=.corp"),
			 FROM_VARIABLES);
	const struct proxy_setting *proxy = &read->profile.network.proxy;

	cr_assert_str_eq(said(read), "");
	cr_assert_str_eq(proxy->for_tunnels.endpoint, "tls.corp:8080");
	cr_assert_str_eq(proxy->for_tunnels.credentials, "me:p@:s");
	cr_assert_str_eq(proxy->for_plain.endpoint, "[fd00::1]:80");
	cr_assert_null(proxy->for_plain.credentials);
	cr_assert_str_eq(value_of(read, "no_proxy"), ".corp,localhost,127.0.0.1,::1,0.0.0.0");
	profile_point_at_relay((struct profile *)&read->profile, 7);
	cr_assert_str_eq(value_of(read, "ALL_PROXY"), "http://127.0.0.1:7");
	read = run_with(ARGS("HTTPS_PROXY=http://loses:1"), "network: {proxy: 'http://p.corp:3128'}");
	cr_assert_str_eq(read->profile.network.proxy.for_plain.endpoint, "p.corp:3128");
	cr_assert(!run_with(ARGS("HTTPS_PROXY=http://p:1"), "network: {proxy: none}")
			   ->profile.network.proxy.is_used);
}

Test(proxy_profile, what_does_not_hold_is_said_without_the_password)
{
	static const char *const rows[][3] = {
		{ "A=", "network: {proxy: 'http://me:s3cr3t@p.corp:1'}",
		  "p.yaml:1:18: error: the proxy has a password" },
		{ "A=", "network: {proxy: 'socks5://me:s3cr3t@p.corp:1'}", "is no http:// proxy" },
		{ "A=", "network: {proxy: true}", "nor the word environment" },
		{ "HTTPS_PROXY=http://me:s3cr3t@p.corp:x", FROM_VARIABLES,
		  "error: the variable HTTPS_PROXY is not of" },
		{ "HTTPS_PROXY=", FROM_VARIABLES, "warning: no proxy is used" },
		{ "HTTPS_PROXY=me:s3cr3t@p.example:443", "network: {proxy: environment, allow: '*:443'}",
		  "names are not enforced: network.allow opens the proxy p.example:443" },
		{ "HTTPS_PROXY=https://me:s3cr3t@p.example:1",
		  "network: {allow: 'p.example:1'}\nenv: {keep: 'HTTP*'}",
		  "names are not enforced: network.allow opens the proxy p.example:1" },
		{ "A=", "network: {allow: '10.0.0.1:1'}\nenv: {keep: https_proxy}",
		  "names are not enforced if" },
		{ NULL, FROM_VARIABLES, "no effect under a selector or in a container" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const char *text = said(run_with(rows[i][0] ? ARGS(rows[i][0]) : NULL, rows[i][1]));

		assert_has(text, rows[i][2]);
		assert_lacks(text, "s3cr3t");
	}
	cr_assert_str_eq(said(run_with(ARGS("HTTPS_PROXY=p.example:1"), "network: {allow: 'p.example:1'}")),
			 "");
}

Test(proxy_profile, only_a_file_of_certificates_becomes_readable)
{
	const char *good = write_file("ca [1] $x.pem", CERTIFICATE);
	const char *keyed = write_file("both.pem", CERTIFICATE "-----BEGIN PRIVATE KEY-----\n");
	const char *other = write_file("notes", "text\n");
	const struct read *read = run_with(ARGS("HTTPS_PROXY=p:1", textf("NODE_EXTRA_CA_CERTS=%s", good),
						textf("SSL_CERT_FILE=%s", keyed), textf("PIP_CERT=%s", other),
						textf("CURL_CA_BUNDLE=%s", test_folder())),
					   FROM_VARIABLES);

	cr_assert(covers(&read->profile, PATHS_READ, good), "%s", said(read));
	cr_assert(!covers(&read->profile, PATHS_READ, keyed) && !covers(&read->profile, PATHS_READ, other));
	cr_assert_str_eq(value_of(read, "NODE_EXTRA_CA_CERTS"), good);
	assert_has(said(read), "SSL_CERT_FILE is not added to files.read: it holds a private key");
	assert_has(said(read), "PIP_CERT is not added to files.read: it holds no certificate");
}

Test(proxy_profile, an_entry_means_what_it_does_to_the_kernel)
{
	const struct profile *profile =
		quiet("network: {allow: ['*:443', '*.example.org:80', 'udp.example:1/udp', "
		      "'db.internal:2 private', 'db.internal:3', '10.0.0.0/8:4', '[::/0]:5', "
		      "'metadata.google.internal:6 private']}");
	static const char *const allowed[] = { "any.example:443", "192.0.2.1:443", "a.b.example.org:80",
					       "db.internal:2",	  "10.9.9.9:4",	   "[2001:db8::1]:5" };
	static const char *const refused[] = {
		"any.example:444", "10.0.0.1:443",   "169.254.169.254:443", "[::ffff:a9fe:a9fe]:443",
		"2852039166:443",  "localhost:443",  "a.localhost:443",	    "wiki:443",
		"db.internal:443", "example.org:80", "badexample.org:80",   "udp.example:1",
		"db.internal:3",   "any.example:5",  "10.0.0.1:5",	    "metadata.google.internal:6",
	};

	for (size_t i = 0; i < ARRAY_SIZE(allowed) + ARRAY_SIZE(refused); i++) {
		const bool is_allowed = i < ARRAY_SIZE(allowed);
		const char *text = is_allowed ? allowed[i] : refused[i - ARRAY_SIZE(allowed)];
		struct target target;

		cr_assert(target_parse(str_of(text), 0, &target), "%s", text);

		const struct net_goal goal = target_goal(&target);

		cr_expect_eq(net_list_admits(&profile->network.allow, &goal), is_allowed, "%s", text);
	}
}
