/* The two kinds of waiting that uninstalling from a cluster takes. The image has no shell and no kubectl. */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "exporters/http_client.h"

#include <jansson.h>
#include <poll.h>
#include <signal.h>

#define ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-."

static const char usage[] =
	"Usage: picket await [NAMESPACE/DAEMONSET]\n"
	"In a pod, wait until that DaemonSet is ready on all its nodes. Without one, wait for SIGTERM.\n"
	"The Helm chart uses both to disarm every node.\n";

enum {
	ASK_AGAIN_MS = 2000,
	ASK_TIMEOUT_MS = 30000,
	HTTP_OK = 200,
};

static int await_signal(void)
{
	sigset_t taken;
	int number;

	sigemptyset(&taken);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	return sigwait(&taken, &number) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Appends how far it is, or why that is not known. */
static bool is_ready(struct http_client *client, struct buf *news)
{
	struct http_reply reply;
	json_int_t generation = 0;
	json_int_t observed = 0;
	json_int_t wanted = 0;
	json_int_t ready = 0;

	if (http_client_get(client, &reply, news) < 0)
		return false;
	if (reply.status != HTTP_OK) {
		buf_printf(news, "%s answered %d", http_client_origin(client), reply.status);
		return false;
	}

	json_t *set = json_loadb(reply.body.data, reply.body.len, 0, NULL);
	/* Until the controller has seen it, all its counts are zero. */
	const bool is_counted = json_unpack(set, "{s{sI} s{sI sI sI}}", "metadata", "generation", &generation,
					    "status", "observedGeneration", &observed,
					    "desiredNumberScheduled", &wanted, "numberReady", &ready) == 0 &&
				observed >= generation;

	json_decref(set);
	if (is_counted)
		buf_printf(news, "ready on %lld of %lld nodes", ready, wanted);
	else
		buf_add_text(news, "its nodes are not counted yet");
	return is_counted && ready >= wanted;
}

static int await_daemon_set(const char *url)
{
	const struct exporter_settings settings = { .url = url,
						    .timeout_ms = ASK_TIMEOUT_MS,
						    .token_file = ACCOUNT "/token",
						    .tls.ca_file = ACCOUNT "/ca.crt" };
	const struct sink owner = { .settings = &settings, .stop = -1 };
	const struct http_endpoint endpoint = { .content_type = "application/json",
						.token_scheme = "Bearer" };
	AUTO(buf_free) struct buf told = { 0 };
	AUTO(http_client_close) struct http_client *client = http_client_open(&owner, endpoint, &told);

	if (!client) {
		log_line("%s", told.data);
		return EXIT_FAILURE;
	}
	for (;; poll(NULL, 0, ASK_AGAIN_MS)) {
		AUTO(buf_free) struct buf news = { 0 };
		const bool is_done = is_ready(client, &news);

		if (!str_is(buf_str(&told), news.data))
			log_line("%s", news.data);
		if (is_done)
			return EXIT_SUCCESS;
		buf_cut(&told, 0);
		buf_add_text(&told, news.data);
	}
}

static bool is_name(const char *text)
{
	return text && *text && *text != '.' && !text[strspn(text, NAME_BYTES)];
}

int command_await(int argc, char **argv)
{
	static const struct option known[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	AUTO(arena_free) struct arena arena = { 0 };
	const int id = getopt_long(argc, argv, ":h", known, NULL);

	if (id == 'h')
		return finish_with(str_of(usage), EXIT_SUCCESS);
	if (id != -1) {
		complain_of_option(argv[0], id, argv, known);
		return EXIT_USAGE;
	}
	if (optind == argc)
		return await_signal();

	char *name = arena_printf(&arena, "%s", argv[optind]);
	const char *space = strsep(&name, "/");
	const char *host = getenv("KUBERNETES_SERVICE_HOST");
	const char *port = getenv("KUBERNETES_SERVICE_PORT");

	if (argc - optind > 1 || !is_name(space) || !is_name(name)) {
		log_line("await takes one NAMESPACE/DAEMONSET; see 'picket await --help'");
		return EXIT_USAGE;
	}
	if (!host || !port) {
		log_line("this is no pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set");
		return EXIT_FAILURE;
	}
	if (strchr(host, ':'))
		host = arena_printf(&arena, "[%s]", host);
	return await_daemon_set(arena_printf(&arena, "https://%s:%s/apis/apps/v1/namespaces/%s/daemonsets/%s",
					     host, port, space, name));
}
