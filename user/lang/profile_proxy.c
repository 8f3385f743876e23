/* network.proxy, and the variables and files that go with it. */
#include "lang/ascii.h"
#include "lang/profile_reading.h"
#include "proxy/target.h"

#include <sys/stat.h>

#define FROM_ENVIRONMENT "environment"
#define NO_PROXY "none"
#define OWN_SERVERS "localhost,127.0.0.1,::1,0.0.0.0"

enum {
	BUNDLE_BYTES_MOST = 4 << 20,
};

/* In pairs, of which the first wins, as it does for curl. */
enum proxy_variable {
	OF_TUNNELS = 0,
	OF_PLAIN = 2,
	OF_ALL = 4,
};

static const char *const proxy_variables[] = { "https_proxy", "HTTPS_PROXY", "http_proxy",
					       "HTTP_PROXY",  "all_proxy",   "ALL_PROXY" };

static const char *const bundle_variables[] = {
	"SSL_CERT_FILE",
	"NODE_EXTRA_CA_CERTS",
	"REQUESTS_CA_BUNDLE",
	"CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO",
	"PIP_CERT",
	"NPM_CONFIG_CAFILE",
	"npm_config_cafile",
	"AWS_CA_BUNDLE",
	"CARGO_HTTP_CAINFO",
	"DENO_CERT",
	"CODEX_CA_CERTIFICATE",
	"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};

/* These open no file. */
static const char *const trust_variables[] = { "SSL_CERT_DIR", "GIT_SSL_CAPATH", "NODE_USE_SYSTEM_CA",
					       "NODE_USE_ENV_PROXY", "UV_NATIVE_TLS" };

/* Without the line of the file, which may hold a password. */
static void tell(struct reading *reading, enum code code, const struct entry_origin *origin, const char *text)
{
	reading->reporter.errors += code_severity(code) == SEVERITY_ERROR;
	diagnose(reading->reporter.out, code, &origin->where, "%s", text);
}

void read_proxy(struct reading *reading, const struct item *item, int which)
{
	struct proxy_setting *proxy = &reading->profile->network.proxy;
	const struct str text = str_trim(str_of(item->text));

	(void)which;
	*proxy = (struct proxy_setting){ 0 };
	if (str_is_folded(text, NO_PROXY))
		return;
	proxy->origin = origin_of_item(reading, item);
	if (str_is_folded(text, FROM_ENVIRONMENT))
		return;

	const char *fault = proxy_url_parse(item->text, &proxy->for_tunnels, &reading->profile->arena);

	if (fault)
		tell(reading, CODE_ERR_VALIDATE, &proxy->origin,
		     arena_printf(&reading->arena, "the proxy %s%s", fault,
				  str_has(text, ':') ? ""
						     : ", nor the word " FROM_ENVIRONMENT " or " NO_PROXY));
	else if (proxy->for_tunnels.credentials)
		tell(reading, CODE_ERR_VALIDATE, &proxy->origin,
		     "the proxy has a password, which the sandbox could read here; put the URL in HTTPS_PROXY, "
		     "write '" FROM_ENVIRONMENT "', and use 'sudo --preserve-env=HTTPS_PROXY'");
	proxy->for_plain = proxy->for_tunnels;
}

/* NULL if it is unset or empty. */
static const char *callers_value(const struct reading *reading, const char *name)
{
	const size_t len = strlen(name);

	for (char *const *at = reading->context->environment; at && *at; at++)
		if (strncmp(*at, name, len) == 0 && (*at)[len] == '=')
			return (*at)[len + 1] ? *at + len + 1 : NULL;
	return NULL;
}

static const char *value_or_callers(const struct reading *reading, const char *name)
{
	const struct named_entry *set = find_named(&reading->profile->privileges.set, name);

	return set ? set->value : callers_value(reading, name);
}

static void take_server(struct reading *reading, enum proxy_variable pair, struct proxy_server *server)
{
	const char *name = proxy_variables[pair + !callers_value(reading, proxy_variables[pair])];
	const char *url = callers_value(reading, name);
	const char *fault = url ? proxy_url_parse(url, server, &reading->profile->arena) : NULL;

	if (fault)
		tell(reading, CODE_ERR_VALIDATE, &reading->profile->network.proxy.origin,
		     arena_printf(&reading->arena, "the variable %s %s", name, fault));
}

static void take_servers(struct reading *reading, struct proxy_setting *proxy)
{
	take_server(reading, OF_TUNNELS, &proxy->for_tunnels);
	take_server(reading, OF_PLAIN, &proxy->for_plain);
	if (!proxy->for_tunnels.endpoint && !proxy->for_plain.endpoint)
		take_server(reading, OF_ALL, &proxy->for_tunnels);
	if (!proxy->for_tunnels.endpoint)
		proxy->for_tunnels = proxy->for_plain;
	if (!proxy->for_plain.endpoint)
		proxy->for_plain = proxy->for_tunnels;
	if (!proxy->for_tunnels.endpoint && !reading->reporter.errors)
		tell(reading, CODE_WEAK_RULE, &proxy->origin,
		     "no proxy is used, since neither HTTPS_PROXY nor HTTP_PROXY is set. sudo drops them: give "
		     "--proxy URL, or use 'sudo --preserve-env=HTTPS_PROXY'");
}

/* NULL if it holds public certificates, and the command's user may read it. */
static const char *fault_of_bundle(const struct reading *reading, const char *path)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct stat status;

	if (*path != '/' || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    (!(status.st_mode & S_IROTH) && status.st_uid != reading->profile->privileges.user.uid) ||
	    buf_add_file(&text, path, BUNDLE_BYTES_MOST) < 0)
		return "is not the absolute path of a file that the command's user may read";
	if (memmem(buf_str(&text).data, text.len, "PRIVATE KEY", strlen("PRIVATE KEY")))
		return "holds a private key";
	return memmem(buf_str(&text).data, text.len, "CERTIFICATE-----", strlen("CERTIFICATE-----"))
		       ? NULL
		       : "holds no certificate";
}

static void open_bundle(struct reading *reading, const char *name, const char *path)
{
	AUTO(buf_free) struct buf quoted = { 0 };
	const char *fault = fault_of_bundle(reading, path);

	if (fault) {
		tell(reading, CODE_WEAK_RULE, &reading->profile->network.proxy.origin,
		     arena_printf(&reading->arena, "%s is not added to files.read: it %s", name, fault));
		return;
	}
	for (; *path; path++)
		buf_printf(&quoted, "%s%c", is_one_of(*path, "*?[]\\$") ? "\\" : "", *path);
	read_path(reading, &(struct item){ .text = buf_str(&quoted).data, .flag = name }, PATHS_READ);
}

static void set_variables(struct reading *reading)
{
	const char *direct = value_or_callers(reading, "no_proxy") ?: value_or_callers(reading, "NO_PROXY");

	/* A lone * is special, and is no longer that in a list. */
	if (!direct || strcmp(direct, "*") != 0)
		direct = arena_printf(&reading->arena, "%s%s" OWN_SERVERS, direct ?: "",
				      direct && *direct ? "," : "");
	set_own_variable(reading, "no_proxy", direct);
	set_own_variable(reading, "NO_PROXY", direct);
	for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++)
		set_own_variable(reading, proxy_variables[i], "");
	for (size_t i = 0; i < ARRAY_SIZE(trust_variables); i++)
		set_unless_set(reading, trust_variables[i], callers_value(reading, trust_variables[i]));
	for (size_t i = 0; i < ARRAY_SIZE(bundle_variables); i++) {
		const char *path = value_or_callers(reading, bundle_variables[i]);

		set_unless_set(reading, bundle_variables[i], path);
		if (path && *path && reading->profile->paths[PATHS_READ].confines)
			open_bundle(reading, bundle_variables[i], path);
	}
}

static bool is_listed(const struct network_policy *network, const struct proxy_server *server)
{
	struct target target;

	if (!target_of_server(server, &target))
		return false;

	const struct net_goal goal = target_goal(&target);

	return net_list_admits(&network->allow, &goal);
}

static void warn_of_listed(struct reading *reading, const struct entry_origin *origin,
			   const struct proxy_server *server)
{
	reading->profile->network.proxy.is_bypassed = true;
	tell(reading, CODE_WEAK_RULE, origin,
	     arena_printf(
		     &reading->arena,
		     "names are not enforced: network.allow opens the proxy %s, and so every host that it "
		     "serves; %s",
		     server->endpoint,
		     reading->context->environment ? "name it only under network.proxy, or with --proxy"
						   : "only 'picket run' can check them"));
}

/* For a proxy that is only named by variables which the command gets. */
static void check_kept_variables(struct reading *reading)
{
	const struct privileges *privileges = &reading->profile->privileges;
	const struct entry_origin unnamed = own_origin("env");

	for (size_t i = 0; i < ARRAY_SIZE(proxy_variables); i++) {
		const char *name = proxy_variables[i];
		const struct named_entry *entry =
			find_named(&privileges->set, name) ?: find_named(&privileges->kept, name);
		const char *url =
			entry || is_passed_on(privileges, name) ? value_or_callers(reading, name) : NULL;
		struct proxy_server server = { 0 };

		/* Whatever its scheme, a proxy's host and port are read alike. */
		if (url && strstr(url, "://"))
			url = arena_printf(&reading->arena, "http%s", strstr(url, "://"));
		if (url && !proxy_url_parse(url, &server, &reading->arena) &&
		    is_listed(&reading->profile->network, &server)) {
			warn_of_listed(reading, entry ? &entry->origin : &unnamed, &server);
			return;
		}
		if (entry && (!url || *url)) {
			tell(reading, CODE_WEAK_RULE, &entry->origin,
			     arena_printf(&reading->arena,
					  "names are not enforced if network.allow opens the proxy in %s; "
					  "network.proxy has 'picket run' check them",
					  name));
			return;
		}
	}
}

void finish_proxy(struct reading *reading)
{
	struct network_policy *network = &reading->profile->network;
	struct proxy_setting *proxy = &network->proxy;

	if (proxy->origin.text && !reading->context->environment) {
		tell(reading, CODE_WEAK_RULE, &proxy->origin,
		     "network.proxy has no effect under a selector or in a container. The proxy stays refused "
		     "unless network.allow opens it, and then names are not enforced");
		return;
	}
	if (proxy->origin.text && !proxy->for_tunnels.endpoint && !reading->reporter.errors)
		take_servers(reading, proxy);
	proxy->is_used = proxy->for_tunnels.endpoint;
	if (!proxy->is_used) {
		if (network->confines && network->allow.count)
			check_kept_variables(reading);
		return;
	}
	set_variables(reading);
	if (!network->confines)
		tell(reading, CODE_WEAK_RULE, &proxy->origin,
		     "names are not enforced: this profile has no network.allow, and so allows all");
	else if (is_listed(network, &proxy->for_tunnels))
		warn_of_listed(reading, &proxy->origin, &proxy->for_tunnels);
	else if (is_listed(network, &proxy->for_plain))
		warn_of_listed(reading, &proxy->origin, &proxy->for_plain);
}

void profile_point_at_relay(struct profile *profile, uint16_t port)
{
	const char *url = arena_printf(&profile->arena, "http://127.0.0.1:%u", port);

	profile->network.proxy.relay_port = port;
	VEC_EACH(entry, &profile->privileges.set)
		if (index_of(str_of(entry->name), proxy_variables, ARRAY_SIZE(proxy_variables)) <
		    ARRAY_SIZE(proxy_variables))
			entry->value = url;
}
