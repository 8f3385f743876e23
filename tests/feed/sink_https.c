/* TLS and proxies, against nginx and tinyproxy. nginx passes what it accepts to a stand-in. */
#include "feed/collectors.h"

struct front {
	struct web *behind;
	uint16_t port, mutual_port; /* the second wants a client certificate and TOKEN */
	struct certificate authority;
};

static struct front start_nginx(void)
{
	const struct front front = { WEB_START(), reserve_port(), reserve_port(),
				     make_authority("authority") };

	make_certificate(front.authority, "server", "IP:127.0.0.1");
	write_file(
		"nginx.conf",
		textf("daemon off; master_process off; pid nginx.pid; events {}\n"
		      "http {\n"
		      "  access_log off; client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;\n"
		      "  uwsgi_temp_path tmp; scgi_temp_path tmp; client_max_body_size 16k;\n"
		      "  ssl_certificate server.crt; ssl_certificate_key server.key; ssl_protocols TLSv1.2 TLSv1.3;\n"
		      "  proxy_set_header X-Client $ssl_client_s_dn;\n"
		      "  server { listen 127.0.0.1:%u ssl http2; location / { proxy_pass %s; } }\n"
		      "  server {\n"
		      "    listen 127.0.0.1:%u ssl; ssl_verify_client on; ssl_client_certificate authority.crt;\n"
		      "    location / { if ($http_authorization != 'Bearer " TOKEN
		      "') { return 401; } proxy_pass %s; }\n"
		      "  }\n"
		      "}\n",
		      front.port, front.behind->url, front.mutual_port, front.behind->url));

	struct child *nginx = START(.argv = ARGS("/usr/sbin/nginx", "-e", "stderr", "-p", test_folder(), "-c",
						 test_path("nginx.conf")));

	cr_assert(await_port(front.port, START_SECONDS) && await_port(front.mutual_port, START_SECONDS), "%s",
		  child_report(child_wait(nginx)));
	return front;
}

static struct delivery *send_tls(uint16_t port, const char *more)
{
	return SEND(1, "{type: http, url: 'https://127.0.0.1:%u', %s}", port, more);
}

Test(https, the_receivers_certificate_is_checked)
{
	const struct front front = start_nginx();

	make_authority("stranger");
	assert_settled(send_tls(front.port, ""), "W", "check that tls.ca_file holds");
	assert_settled(send_tls(front.port, "tls: {ca_file: stranger.crt}"), "W",
		       "check that tls.ca_file holds");
	assert_settled(send_tls(front.port, "tls: {ca_file: absent}"), "W", "check tls.ca_file");
	assert_settled(SEND(1, "{type: http, url: 'https://localhost:%u', tls: {ca_file: authority.crt}}",
			    front.port),
		       "W", "names the host");
	cr_assert_eq(web_count(front.behind), 0);

	write_file("trusted/authority.pem", read_file("authority.crt"));
	assert_status(RUN(.argv = ARGS("openssl", "rehash", test_path("trusted"))), 0);
	assert_settled(send_tls(front.port, "tls: {ca_file: authority.crt}"), "D", NULL);
	assert_settled(send_tls(front.port, "tls: {ca_folder: trusted}"), "D", NULL);
	assert_settled(send_tls(front.port, "tls: {insecure: true}"), "D", NULL);
	cr_assert_eq(web_count(front.behind), 3);
}

Test(https, a_replaced_authority_counts_without_a_restart)
{
	const struct front front = start_nginx();
	struct test_sink *sink = test_sink_open(
		textf("{type: http, url: 'https://127.0.0.1:%u', tls: {ca_file: trusted}}", front.port));

	write_file("trusted", read_file(make_authority("stranger").cert));
	assert_settled(test_sink_send(sink, sample_records(1), 1), "W", "tls.ca_file");
	write_file("trusted", read_file("authority.crt"));
	assert_settled(test_sink_send(sink, sample_records(1), 1), "D", NULL);
}

static const char *as_client(const char *name)
{
	return textf(
		"gzip: true, token_file: token, tls: {ca_file: authority.crt, cert_file: %s.crt, key_file: %s.key}",
		name, name);
}

/* nginx answers the faults of TLS with 400. */
Test(https, a_client_certificate_and_a_token_let_records_in)
{
	const struct front front = start_nginx();

	make_certificate(front.authority, "node", "DNS:node");
	make_certificate(make_authority("stranger"), "intruder", "DNS:node");
	write_file("token", "wrong\n");
	assert_settled(send_tls(front.mutual_port, as_client("node")), "W", "(401 Authorization Required)");
	write_file("token", TOKEN "\n");
	assert_settled(send_tls(front.mutual_port, "tls: {ca_file: authority.crt}"), "W", "tls.cert_file");
	assert_settled(send_tls(front.mutual_port, as_client("intruder")), "W", "tls.cert_file");
	assert_settled(send_tls(front.mutual_port, as_client("absent")), "W", "tls.cert_file");
	assert_settled(SEND(1, "{type: http, url: 'http://127.0.0.1:%u'}", front.mutual_port), "W",
		       "https://");
	cr_assert_eq(web_count(front.behind), 0);

	assert_settled(send_tls(front.mutual_port, as_client("node")), "D", NULL);

	const struct web_request *request = web_request_at(front.behind, 0);

	assert_has(request->head, "X-Client: CN=node\n");
	assert_has(request->head, "Content-Encoding: gzip\n");
	cr_assert_str_eq(MEMBER(parsed(request->body.data), "rule"), "Read a decoy");
}

Test(https, only_the_record_over_the_size_limit_is_rejected)
{
	const struct front front = start_nginx();
	const uint16_t ports[] = { front.port, front.mutual_port };
	Feed__Record **records = sample_records(30);

	make_certificate(front.authority, "node", "DNS:node");
	write_file("token", TOKEN);
	records[3] = sample_record("large", textf("/%060000d", 0));
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		const char *entry =
			textf("{type: http, url: 'https://127.0.0.1:%u', batch: 30, token_file: token,"
			      " tls: {ca_file: authority.crt, cert_file: node.crt, key_file: node.key}}",
			      ports[i]);

		assert_settled(send_records(entry, records, 30), "DDDRDDDDDDDDDDDDDDDDDDDDDDDDDD",
			       "answered 413");
	}
}

static const char *through(uint16_t port, const char *password)
{
	return textf("tls: {ca_file: authority.crt}, proxy: 'http://me:%s@127.0.0.1:%u'", password, port);
}

Test(https, a_proxy_makes_a_tunnel)
{
	const struct front front = start_nginx();
	const uint16_t port = reserve_port();
	const char *config = write_file(
		"tinyproxy.conf", textf("Listen 127.0.0.1\nPort %u\nBasicAuth me " TOKEN "\nConnectPort %u\n",
					port, front.port));
	struct child *proxy = START(.argv = ARGS("tinyproxy", "-d", "-c", config));

	cr_assert(await_port(port, START_SECONDS), "%s", child_report(child_wait(proxy)));
	assert_settled(send_tls(front.port, through(port, TOKEN "-not")), "W", "password in proxy");
	assert_settled(send_tls(front.port, through(reserve_port(), TOKEN)), "W", "that the proxy runs");
	cr_assert_eq(web_count(front.behind), 0);
	assert_settled(send_tls(front.port, through(port, TOKEN)), "D", NULL);
	child_await_line(proxy, textf("CONNECT 127.0.0.1:%u", front.port));
	assert_lacks(web_request_at(front.behind, 0)->head, "Authorization");
}
