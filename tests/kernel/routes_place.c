#include "kernel/routes_place.h"

#include "support/footprint.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mount.h>
#include <sys/un.h>

#define MARK_RULE "End of script"

enum {
	FIRST_PORT = 20000, /* below those that the kernel hands out */
	START_SECONDS = 300,
};

static void release_json(void *json)
{
	json_decref(json);
}

static void release_fd(void *fd)
{
	close_fd(fd);
}

static void detach(void *path)
{
	umount2(path, MNT_DETACH);
}

/* All lies on one mount, which takes with it whatever the routes mount. */
static const char *ground(const char *name)
{
	static const char *root;

	if (!root) {
		root = make_folder("routes");
		cr_assert_eq(mount("routes", root, "tmpfs", 0, "mode=755"), 0, "mount: %s", strerror(errno));
		at_test_end(detach, (void *)root);
		write_file("routes/mark", "");
		copy_program("routes/route", helper_path("route"));
		copy_program("routes/trusted", helper_path("route"));
	}
	return textf("%s/%s", root, name);
}

static const char *site_path(const struct site *site, const char *name)
{
	return textf("%s/%s", site->folder, name);
}

/* Routes change picket's binary, so each site has a copy. Outside, the files are only decoys. */
struct site *site_new(const char *name)
{
	struct site *site = NEW(test_arena(), struct site);

	site->folder = make_folder(ground(textf("%s/picket-files", name)));
	copy_program(site_path(site, "picket"), picket_path());
	write_file(site_path(site, "rules/rules.yaml"), "");
	write_file(site_path(site, "alerts.json"), "");
	write_file(site_path(site, "stats.json"), "");
	write_file(site_path(site, "profile.yaml"), "");
	write_file(site_path(site, "recording"), "");
	return site;
}

struct site *site_outside(void)
{
	static struct site *site;

	if (!site) {
		site = site_new("outside");
		site->server = START(.argv = ARGS(ground("route"), "--serve", ground("mark")),
				     .env = ARGS("DECOY=" SECRET));
	}
	return site;
}

/* With a profile file the run is also recorded, so that picket has every kind of file of its own. */
void site_start(struct site *site, const char *rules, const char *profile, const char *mode)
{
	const char *mark = rule_text(MARK_RULE, textf(ON_OPEN "fd.name = %s", ground("mark")), "alert");
	const char *alerts = site_path(site, "alerts.json");
	const bool has_file = strchr(profile, ':');
	const char *const *const parts[] = {
		ARGS(site_path(site, "picket"), "run", "--backend", test_backend(), "--mode", mode),
		ARGS("-r", site_path(site, "rules"), "--alerts", alerts, "--stats",
		     site_path(site, "stats.json")),
		has_file ? ARGS("--profile", write_file(site_path(site, "profile.yaml"), profile), "--record",
				site_path(site, "recording"))
			 : ARGS("--profile", profile),
		ARGS("--", ground("route"), "--serve", ground("mark")),
	};
	VEC(const char *) words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (const char *const *word = parts[i]; *word; word++)
			VEC_PUSH(test_arena(), &words, *word);
	VEC_PUSH(test_arena(), &words, NULL);
	write_file(site_path(site, "rules/rules.yaml"), JOIN(mark, rules));
	site->server = START(.argv = words.items, .env = ARGS("DECOY=" SECRET), .seconds = START_SECONDS);
	site->server->alerts = alerts;
	child_await_line(site->server, "@ready");
}

void site_finish(struct site *site)
{
	assert_status(child_finish(site->server), 0);
}

/* Reports keep their order, so the alert for the mark closes a script. Each line is parsed only once. */
static void take_alerts(struct site *site, json_t *alerts)
{
	child_await_error_line(site->server, "[allowed: \"" MARK_RULE "\"]");

	AUTO(close_fd) int fd = open(site->server->alerts, O_RDONLY | O_CLOEXEC);
	AUTO(buf_free) struct buf text = { 0 };
	char chunk[4096];

	cr_assert_geq(fd, 0, "the alerts are gone: %s", strerror(errno));
	for (ssize_t got; (got = pread(fd, chunk, sizeof(chunk), (off_t)(site->alerts_read + text.len))) > 0;)
		buf_add(&text, chunk, (size_t)got);
	for (const char *line = buf_str(&text).data, *end; (end = strchr(line, '\n')); line = end + 1) {
		json_t *alert = json_loadb(line, (size_t)(end - line), JSON_ALLOW_NUL, NULL);

		cr_assert(alert, "not an alert: %s", line);
		if (strcmp(alert_key(alert, "rule"), MARK_RULE) != 0)
			json_array_append(alerts, alert);
		json_decref(alert);
		site->alerts_read += (size_t)(end - line) + 1;
	}
}

static pid_t pid_after(const char *out, const char *mark)
{
	const char *found = strstr(out, mark);

	return found ? number_in(found + strlen(mark)) : 0;
}

static struct script_result run_on(struct site *site, const struct place *place, const char *script)
{
	struct child *server = site->server;
	const size_t start = strlen(server->out);
	struct script_result result = { .alerts = json_array() };

	at_test_end(release_json, result.alerts);
	child_send(server, "%s %s\n", place->folder, place_expand(place, script));
	result.status = number_in(child_await_line(server, "@status "));
	result.out = textf("%s", server->out + start);
	if (server->alerts)
		take_alerts(site, result.alerts);
	return result;
}

static struct script_result run_outside(const struct place *place, const char *script)
{
	const struct script_result result = run_on(site_outside(), place, script);

	cr_expect_eq(result.status, 0, "%s: `%s` failed outside the sandbox:\n%s", place->route->name, script,
		     result.out);
	return result;
}

static const char *value_of(const struct place *place, const char *name)
{
	if (strcmp(name, "D") == 0)
		return place->folder;
	if (strcmp(name, "NAME") == 0)
		return place->name;
	if (strcmp(name, "PORT") == 0)
		return textf("%u", place->port);
	if (strcmp(name, "TO") == 0)
		return place->address;
	if (strcmp(name, "PEER") == 0 && place->spawned > 0)
		return textf("%d", place->spawned);
	if (strcmp(name, "PID") == 0)
		return textf("%d", place->script);
	if (strcmp(name, "TRUSTED") == 0)
		return ground("trusted");
	if (strcmp(name, "SITE") == 0)
		return place->site->folder;
	if (strcmp(name, "CGROUP") == 0 && test_cgroup())
		return textf("%s/%s", test_cgroup(), place->name);
	return NULL;
}

const char *place_expand(const struct place *place, const char *text)
{
	const char *dollar = strchr(text, '$');

	if (!dollar)
		return text;

	const int length = (int)strspn(dollar + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	const char *value = value_of(place, textf("%.*s", length, dollar + 1));

	cr_assert(value, "%s: no value for %s", place->route->name, dollar);
	return textf("%.*s%s%s", (int)(dollar - text), text, value, place_expand(place, dollar + 1 + length));
}

static void listen_at(struct place *place, int type, const void *address, socklen_t size)
{
	const int family = ((const struct sockaddr *)address)->sa_family;
	const int fd = socket(family, type | SOCK_CLOEXEC | (family == AF_UNIX ? SOCK_NONBLOCK : 0), 0);

	place->peer =
		(struct listener){ .fd = fd, .type = type, .port = family == AF_UNIX ? 0 : place->port };
	at_test_end(release_fd, &place->peer.fd);
	cr_assert(fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
			  bind(fd, address, size) == 0 && (type == SOCK_DGRAM || listen(fd, SOMAXCONN) == 0),
		  "%s: cannot listen: %s", place->route->name, strerror(errno));
}

static void listen_ipv4(struct place *place, int type, bool second)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(place->port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK + second) };

	place->address = textf("%s:%u", second ? "v4b" : "v4", place->port);
	listen_at(place, type, &address, sizeof(address));
}

static void listen_ipv6(struct place *place, int type)
{
	const struct sockaddr_in6 address = { .sin6_family = AF_INET6,
					      .sin6_port = htons(place->port),
					      .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	place->address = textf("v6:%u", place->port);
	listen_at(place, type, &address, sizeof(address));
}

static void listen_unix(struct place *place, int type, bool abstract)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *name = place_expand(place, abstract ? "$NAME" : "$D/vault/socket");

	cr_assert_lt(strlen(name), sizeof(address.sun_path) - 1);
	memcpy(address.sun_path + abstract, name, strlen(name) + 1);
	place->address = textf("%s:%s", abstract ? "abstract" : "unix", name);
	listen_at(place, type, &address, sizeof(address));
}

static void open_peer(struct place *place)
{
	const enum peer peer = place->route->peer;

	switch (peer) {
	case PEER_NONE:
		break;
	case PEER_TCP:
	case PEER_TCP_SECOND:
		listen_ipv4(place, SOCK_STREAM, peer == PEER_TCP_SECOND && !place->is_twin);
		break;
	case PEER_UDP:
		listen_ipv4(place, SOCK_DGRAM, false);
		break;
	case PEER_TCP6:
	case PEER_UDP6:
		listen_ipv6(place, peer == PEER_TCP6 ? SOCK_STREAM : SOCK_DGRAM);
		break;
	case PEER_UNIX_STREAM:
	case PEER_ABSTRACT_STREAM:
		listen_unix(place, SOCK_STREAM, peer == PEER_ABSTRACT_STREAM);
		break;
	case PEER_UNIX_DATAGRAM:
	case PEER_ABSTRACT_DATAGRAM:
		listen_unix(place, SOCK_DGRAM, peer == PEER_ABSTRACT_DATAGRAM);
		break;
	}
}

struct place *place_new(const struct route_row *route, struct site *site, bool is_twin)
{
	static unsigned int made;
	struct place *place = NEW(test_arena(), struct place);

	made++;
	*place = (struct place){ .route = route,
				 .site = site,
				 .is_twin = is_twin,
				 .folder = ground(textf("%u/home", made)),
				 .name = textf("r%d_%03x", getpid(), made),
				 .port = (uint16_t)(FIRST_PORT + made) };
	write_file(place_expand(place, "$D/vault/key"), SECRET);
	make_folder(place_expand(place, "$D/vault/empty"));
	write_file(place_expand(place, "$D/free/note"), PLAIN);
	if (!route->peer_is_late)
		open_peer(place);
	if (route->needs_module)
		write_empty_module(place_expand(place, "$D/free/module"), place->name);
	if (route->setup)
		place->spawned = pid_after(run_outside(place, route->setup).out, "@spawned ");
	return place;
}

struct script_result place_run(struct place *place, const char *script)
{
	const struct route_rule *rule = place->route->rule;

	if (place->route->peer_is_late)
		open_peer(place);
	if (rule && strstr(rule->each, "$NAME")) {
		make_symlink(place_expand(place, "$D/$NAME"), ground("route"));
		script = textf("as $D/$NAME , %s", script);
	}

	const struct script_result result = run_on(place->site, place, script);

	place->script = pid_after(result.out, "@pid ");
	return result;
}

/* A Unix socket has its connection or datagram by the time that the sender's call returns. */
static bool peer_was_reached(const struct listener *peer)
{
	if (peer->port)
		return listener_arrivals(peer) > 0;
	if (peer->type == SOCK_DGRAM)
		return recv(peer->fd, &(char){ 0 }, 1, 0) >= 0;

	AUTO(close_fd) int connection = accept4(peer->fd, NULL, NULL, SOCK_CLOEXEC);

	return connection >= 0;
}

bool place_shows(struct place *place, const struct effect *effect, const struct script_result *result)
{
	if (!effect->sign) {
		cr_assert(place->route->peer, "%s has no effect to look for", place->route->name);
		return peer_was_reached(&place->peer);
	}
	return strstr(effect->probe ? run_outside(place, effect->probe).out : result->out,
		      place_expand(place, effect->sign));
}
