/* A denied connection fails with EPERM on both backends, and never reaches its listener. */
#include "support/shell.h"

struct pair {
	const struct listener *denied, *allowed;
};

static struct pair listen_twice(int family, int type)
{
	return (struct pair){ listener_open(family, type), listener_open(family, type) };
}

static const char *deny_listener(const char *name, const struct listener *listener)
{
	return rule_showing(name,
			    textf(ON_CONNECT "fd.sip = \"%s\" and fd.sport = %u and fd.l4proto = %s",
				  listener->host, listener->port,
				  listener->type == SOCK_DGRAM ? "udp" : "tcp"),
			    "deny", "%evt.type %fd.name %fd.type %fd.sip %fd.sport %fd.l4proto");
}

static void assert_holds(struct shell *shell, const char *verb, const char *host, struct pair pair,
			 const char *rule)
{
	const struct listener *denied = pair.denied;
	const json_t *alert =
		assert_stopped(shell_do(shell, "act %s %s %u", verb, host, denied->port), rule, "denied");

	cr_assert_eq(listener_arrivals(denied), 0, "%s to %s arrived", verb, host);
	assert_field(alert, "evt.type", "connect");
	assert_field(alert, "fd.type", strchr(denied->host, ':') ? "ipv6" : "ipv4");
	assert_field(alert, "fd.sip", denied->host);
	assert_field(alert, "fd.sport", denied->port_text);
	assert_field(alert, "fd.l4proto", denied->type == SOCK_DGRAM ? "udp" : "tcp");
	assert_has(alert_field(alert, "fd.name"), textf("->%s:%u", denied->host, denied->port));

	assert_allowed(shell_do(shell, "act %s %s %u", verb, host, pair.allowed->port), "");
	cr_assert_eq(listener_arrivals(pair.allowed), 1, "%s to %s did not arrive", verb, host);
}

Test(connect, ipv4)
{
	const struct pair tcp = listen_twice(AF_INET, SOCK_STREAM);
	const struct pair udp = listen_twice(AF_INET, SOCK_DGRAM);
	struct shell *shell = SHELL_START(.rules = JOIN(deny_listener("TCP", tcp.denied),
							deny_listener("UDP", udp.denied)));

	/* The kernel takes the unspecified address to mean loopback. */
	for (const char *const *host = ARGS("127.0.0.1", "0.0.0.0"); *host; host++) {
		assert_holds(shell, "tcp", *host, tcp, "TCP");
		assert_holds(shell, "fast-open", *host, tcp, "TCP");
		assert_holds(shell, "udp", *host, udp, "UDP");
	}
	shell_finish(shell);
}

Test(connect, ipv6_and_mapped_ipv4)
{
	const struct pair tcp6 = listen_twice(AF_INET6, SOCK_STREAM);
	const struct pair udp6 = listen_twice(AF_INET6, SOCK_DGRAM);
	const struct pair tcp4 = listen_twice(AF_INET, SOCK_STREAM);
	const struct pair udp4 = listen_twice(AF_INET, SOCK_DGRAM);
	struct shell *shell = SHELL_START(.rules = JOIN(deny_listener("TCP 6", tcp6.denied),
							deny_listener("UDP 6", udp6.denied),
							deny_listener("TCP 4", tcp4.denied),
							deny_listener("UDP 4", udp4.denied)));

	for (const char *const *host = ARGS("::1", "::"); *host; host++) {
		assert_holds(shell, "tcp", *host, tcp6, "TCP 6");
		assert_holds(shell, "fast-open", *host, tcp6, "TCP 6");
		assert_holds(shell, "udp", *host, udp6, "UDP 6");
	}
	for (const char *const *host = ARGS("::ffff:127.0.0.1", "::ffff:0.0.0.0"); *host; host++) {
		assert_holds(shell, "tcp", *host, tcp4, "TCP 4");
		assert_holds(shell, "fast-open", *host, tcp4, "TCP 4");
		assert_holds(shell, "udp", *host, udp4, "UDP 4");
	}
	shell_finish(shell);
}
