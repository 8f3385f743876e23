#include "support/company_proxy.h"

#include "support/support.h"
#include "support/web.h"

enum {
	START_SECONDS = 60,
};

static bool is_of_this_machine(const char *name)
{
	static const char *const parts[] = { "proxy", "cert", "_ca_", "cainfo", "capath", "npm_", "pip_" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcasestr(name, parts[i]))
			return true;
	return false;
}

void forget_proxy_variables(void)
{
	for (size_t i = 0; environ[i];) {
		const char *name = textf("%.*s", (int)strcspn(environ[i], "="), environ[i]);

		if (!is_of_this_machine(name) || unsetenv(name) < 0)
			i++;
	}
}

struct company_proxy *company_proxy_start(const char *credentials)
{
	struct company_proxy *proxy = NEW(test_arena(), struct company_proxy);
	const char *colon = credentials ? strchr(credentials, ':') : NULL;

	forget_proxy_variables();
	proxy->port = reserve_port();
	proxy->url = textf("http://%s%s127.0.0.1:%u", credentials ?: "", credentials ? "@" : "", proxy->port);
	proxy->log = test_path(textf("proxy-%u.log", proxy->port));

	const char *config = write_file(
		textf("proxy-%u.conf", proxy->port),
		textf("Listen 127.0.0.1\nPort %u\nLogLevel Connect\nLogFile \"%s\"\n%s", proxy->port,
		      proxy->log,
		      colon ? textf("BasicAuth %.*s %s\n", (int)(colon - credentials), credentials, colon + 1)
			    : ""));
	struct child *server = START(.argv = ARGS("tinyproxy", "-d", "-c", config));

	cr_assert(await_port(proxy->port, START_SECONDS), "%s", child_report(child_wait(server)));
	return proxy;
}

size_t company_proxy_requests(const struct company_proxy *proxy, const char *part)
{
	char *rest = arena_printf(test_arena(), "%s", read_file(proxy->log));
	size_t count = 0;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *request = strstr(line, "Request (file descriptor");

		count += request && strstr(request, part);
	}
	return count;
}
