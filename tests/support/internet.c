#include "support/internet.h"

#include "support/namespaces.h"
#include "support/support.h"

#include <signal.h>

/* On the loopback interface, an IPv4 address brings its whole range. */
static const char addresses[] = "address add 192.0.2.252/24 dev lo\n"
				"address add " RESOLVER "/32 dev lo\n"
				"address add " SECOND_RESOLVER "/32 dev lo\n"
				"address add 198.51.100.252/24 dev lo\n"
				"address add 203.0.113.252/24 dev lo\n"
				"address add 10.96.0.252/24 dev lo\n"
				"address add 2001:db8:1::1/128 dev lo nodad\n"
				"route add local 2001:db8::/64 dev lo\n";

static size_t readings(const struct resolver *resolver)
{
	return count_in(try_read_file(resolver->log) ?: "", textf("read %s", resolver->hosts));
}

static const char *const *joined(const char *const *first, const char *const *second)
{
	VEC(const char *) words = { 0 };

	for (; *first; first++)
		VEC_PUSH(test_arena(), &words, *first);
	for (; second && *second; second++)
		VEC_PUSH(test_arena(), &words, *second);
	VEC_PUSH(test_arena(), &words, NULL);
	return words.items;
}

struct resolver *resolver_start(const char *address, const char *hosts, const char *const *options)
{
	struct resolver *resolver = NEW(test_arena(), struct resolver);

	resolver->hosts = write_file(textf("resolvers/%s.hosts", address), hosts);
	resolver->log = test_path(textf("resolvers/%s.log", address));
	resolver->dnsmasq = START(.argv = joined(ARGS("/usr/sbin/dnsmasq", "--keep-in-foreground",
						      "--conf-file=/dev/null", "--pid-file=", "--user=root",
						      "--no-resolv", "--no-hosts", "--local=/#/",
						      "--local-ttl=60", "--bind-interfaces", "--log-queries",
						      textf("--listen-address=%s", address),
						      textf("--addn-hosts=%s", resolver->hosts),
						      textf("--log-facility=%s", resolver->log)),
						 options));
	EVENTUALLY(readings(resolver), "dnsmasq has not started: %s", try_read_file(resolver->log) ?: "");
	return resolver;
}

struct resolver *internet_start(const char *hosts, const char *const *ports, const char *const *options)
{
	enter_own_namespaces();
	/* With one attempt, a lost question or answer cannot go unnoticed. */
	cover_file("/etc/resolv.conf",
		   "nameserver " RESOLVER "\nsearch " SEARCH_DOMAIN "\noptions attempts:1 timeout:20\n");
	cover_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
	cover_file("/etc/hosts", "127.0.0.1 localhost\n");
	assert_status(RUN(.argv = ARGS("ip", "-batch", "-"), .input = addresses), 0);
	child_await_line(START(.argv = joined(ARGS(helper_path("mirror")), ports)), "ready");
	return resolver_start(RESOLVER, hosts, options);
}

void resolver_change(const struct resolver *resolver, const char *hosts)
{
	const size_t before = readings(resolver);

	write_file(resolver->hosts, hosts);
	cr_assert_eq(kill(resolver->dnsmasq->pid, SIGHUP), 0);
	EVENTUALLY(readings(resolver) > before, "dnsmasq has not read its names again");
}

/* dnsmasq logs a question before it answers. */
size_t resolver_questions(const struct resolver *resolver, const char *part)
{
	size_t count = 0;

	for (const char *at = read_file(resolver->log); (at = strstr(at, " query[")); at++)
		count += memmem(at, strcspn(at, "\n"), part, strlen(part)) != NULL;
	return count;
}
