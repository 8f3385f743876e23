#include "exporters/http_client.h"

#include "exporters/library.h"

#define CURL_DISABLE_TYPECHECK
#define ZLIB_CONST
#include <curl/curl.h>
#include <errno.h>
#include <nettle/base64.h>
#include <poll.h>
#include <zlib.h>

/* clang-format off */
#define CURL_FUNCTIONS(each) \
	each(curl_global_init) each(curl_free) each(curl_easy_init) each(curl_easy_setopt) each(curl_easy_getinfo) \
	each(curl_easy_strerror) each(curl_easy_cleanup) each(curl_multi_init) each(curl_multi_add_handle) \
	each(curl_multi_perform) each(curl_multi_poll) each(curl_multi_info_read) each(curl_multi_remove_handle) \
	each(curl_multi_cleanup) each(curl_url) each(curl_url_set) each(curl_url_get) each(curl_url_strerror) \
	each(curl_url_cleanup)
/* clang-format on */

static struct {
	CURL_FUNCTIONS(LIBRARY_MEMBER)
} lib;

enum {
	GZIP_WINDOW = MAX_WBITS + 16,
	GZIP_MEMORY = 8,
};

struct http_client {
	const struct exporter_settings *settings;
	int stop;
	struct http_endpoint endpoint;
	const char *origin;
	bool url_has_user;
	struct credentials fixed; /* of the settings; its arena holds the client's other texts too */
	struct credentials sent;  /* those, and what the files held at the last request */
	CURL *easy;
	CURLM *multi;
	struct buf packed, reply;
	bool reply_is_cut;
	char error[CURL_ERROR_SIZE];
};

static void free_url(CURLU **url)
{
	lib.curl_url_cleanup(*url);
}

/* NULL if the URL has no such part. */
static char *url_part(struct arena *arena, CURLU *url, CURLUPart part, unsigned int flags)
{
	char *text = NULL;

	if (lib.curl_url_get(url, part, &text, flags) != CURLUE_OK)
		return NULL;

	char *copy = arena_printf(arena, "%s", text);

	lib.curl_free(text);
	return copy;
}

/* Notes the result. */
static const char *basic_login(struct credentials *credentials, const char *user, const char *password)
{
	const struct str pair = str_of(arena_printf(&credentials->arena, "%s:%s", user, password ?: ""));
	char *encoded = NEW_ARRAY(&credentials->arena, char, BASE64_ENCODE_RAW_LENGTH(pair.len) + 1);

	base64_encode_raw(encoded, pair.len, (const uint8_t *)pair.data);
	credentials_note(credentials, encoded);
	return encoded;
}

/* A webhook's secret is often its path. */
static void note_url(struct credentials *credentials, CURLU *url)
{
	static const unsigned int spellings[] = { 0, CURLU_URLDECODE };
	struct arena *arena = &credentials->arena;
	const char *user = NULL, *password = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const char *path = url_part(arena, url, CURLUPART_PATH, spellings[i]);
		char *query = url_part(arena, url, CURLUPART_QUERY, spellings[i]);

		user = url_part(arena, url, CURLUPART_USER, spellings[i]);
		password = url_part(arena, url, CURLUPART_PASSWORD, spellings[i]);
		credentials_note(credentials, user);
		credentials_note(credentials, password);
		credentials_note(credentials, path ? path + 1 : NULL);
		while (query) {
			const char *pair = strsep(&query, "&"), *equals = strchr(pair, '=');

			credentials_note(credentials, equals ? equals + 1 : pair);
		}
	}
	if (user)
		basic_login(credentials, user, password);
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcasecmp(word, *words) != 0)
		words++;
	return *words;
}

static int parse_url(struct http_client *client, CURLU *url, const char *key, const char *text,
		     const char *const *schemes, struct buf *why)
{
	const CURLUcode code = lib.curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
	const char *scheme = code ? NULL : url_part(&client->fixed.arena, url, CURLUPART_SCHEME, 0);

	if (scheme && is_among(scheme, schemes)) {
		note_url(&client->fixed, url);
		return 0;
	}
	if (code && code != CURLUE_BAD_SCHEME) {
		buf_printf(why, "%s is malformed: %s", key, lib.curl_url_strerror(code));
		return -EINVAL;
	}
	buf_printf(why, "%s must start with", key);
	for (size_t i = 0; schemes[i]; i++)
		buf_printf(why, "%s %s://", !i ? "" : schemes[i + 1] ? "," : " or", schemes[i]);
	return -EINVAL;
}

static void complete_path(struct arena *arena, CURLU *url, const struct http_endpoint *endpoint)
{
	struct str path = str_of(url_part(arena, url, CURLUPART_PATH, 0) ?: "");

	while (path.len && path.data[path.len - 1] == '/')
		path.len--;
	if (!endpoint->path || (path.len && !endpoint->extends_path))
		return;

	const struct str end = str_of(endpoint->path);

	if (path.len >= end.len && str_equal(str_slice(path, path.len - end.len, path.len), end))
		path.len -= end.len;
	lib.curl_url_set(url, CURLUPART_PATH,
			 arena_printf(arena, "%.*s%s", (int)path.len, path.data, end.data), 0);
}

static int set_url(struct http_client *client, struct buf *why)
{
	AUTO(free_url) CURLU *url = lib.curl_url();
	struct arena *arena = &client->fixed.arena;

	if (parse_url(client, url, "url", client->settings->url ?: "",
		      (const char *[]){ "http", "https", NULL }, why) < 0)
		return -EINVAL;
	complete_path(arena, url, &client->endpoint);
	client->url_has_user = url_part(arena, url, CURLUPART_USER, 0);
	client->origin = arena_printf(arena, "%s://%s:%s", url_part(arena, url, CURLUPART_SCHEME, 0),
				      url_part(arena, url, CURLUPART_HOST, 0),
				      url_part(arena, url, CURLUPART_PORT, CURLU_DEFAULT_PORT));
	lib.curl_easy_setopt(client->easy, CURLOPT_URL, url_part(arena, url, CURLUPART_URL, 0));
	return 0;
}

/* The empty texts keep libcurl from reading the environment's proxy variables. */
static int set_proxy(struct http_client *client, struct buf *why)
{
	static const char *const schemes[] = { "http", "https", "socks5", "socks5h", NULL };
	AUTO(free_url) CURLU *url = lib.curl_url();
	const char *proxy = client->settings->proxy;

	if (proxy && parse_url(client, url, "proxy", proxy, schemes, why) < 0)
		return -EINVAL;
	lib.curl_easy_setopt(client->easy, CURLOPT_PROXY, proxy ?: "");
	lib.curl_easy_setopt(client->easy, CURLOPT_NOPROXY, "");
	return 0;
}

static void set_tls(CURL *easy, const struct tls_settings *tls)
{
	/* Both are set, so that a private authority replaces the system's. */
	if (tls->ca_file || tls->ca_folder) {
		lib.curl_easy_setopt(easy, CURLOPT_CAINFO, tls->ca_file);
		lib.curl_easy_setopt(easy, CURLOPT_CAPATH, tls->ca_folder);
		lib.curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, tls->ca_file);
		lib.curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, tls->ca_folder);
	}
	lib.curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
	lib.curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	lib.curl_easy_setopt(easy, CURLOPT_SSLCERT, tls->cert_file);
	lib.curl_easy_setopt(easy, CURLOPT_SSLKEY, tls->key_file);
	/* Without one, OpenSSL asks the terminal for the password of an encrypted key. */
	lib.curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
	lib.curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls->is_insecure ? 0L : 1L);
	lib.curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls->is_insecure ? 0L : 2L);
}

static size_t take_reply(const char *data, size_t size, size_t count, void *context)
{
	struct http_client *client = context;
	const size_t room = HTTP_REPLY_BYTES_MOST - client->reply.len, len = size * count;

	buf_add(&client->reply, data, MIN(len, room));
	client->reply_is_cut = len > room;
	return client->reply_is_cut ? 0 : len;
}

/* libcurl's own sockets would pass to each program that picket starts. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	(void)context;
	(void)purpose;
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static void set_transfer(struct http_client *client)
{
	CURL *easy = client->easy;

	lib.curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
	lib.curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	/* Giving up a request must not wait for the resolver's thread. */
	lib.curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
	lib.curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)client->settings->timeout_ms);
	lib.curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	lib.curl_easy_setopt(easy, CURLOPT_USERAGENT,
			     client->settings->user_agent ?: "picket/" PICKET_VERSION);
	lib.curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, client->error);
	lib.curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	lib.curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_reply);
	lib.curl_easy_setopt(easy, CURLOPT_WRITEDATA, client);
}

static bool has_header(const struct exporter_settings *settings, const char *name)
{
	VEC_EACH(header, &settings->headers) {
		if (strcasecmp(header->key, name) == 0)
			return true;
	}
	return false;
}

/* NULL if there is none. */
static const char *fault_of_header(const struct setting_pair *header)
{
	static const char name_bytes[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";
	static const char *const framing[] = { "Content-Length", "Content-Encoding", "Transfer-Encoding",
					       NULL };

	if (!*header->key || header->key[strspn(header->key, name_bytes)])
		return "a name in headers has a character that HTTP does not allow";
	if (is_among(header->key, framing))
		return "headers cannot set Content-Length, Content-Encoding or Transfer-Encoding";
	return has_control_character(str_of(header->value)) ? "a value in headers has a control character"
							    : NULL;
}

static const char *fault_of_settings(const struct http_client *client)
{
	const struct exporter_settings *settings = client->settings;

	VEC_EACH(header, &settings->headers) {
		if (fault_of_header(header))
			return fault_of_header(header);
	}
	if (has_control_character(str_of(settings->user_agent ?: "")))
		return "user_agent has a control character";
	if (!settings->username != !settings->password_file)
		return "username and password_file go together";
	if (settings->username && strchr(settings->username, ':'))
		return "username cannot hold a colon";
	if (!!settings->token_file + !!settings->username + client->url_has_user +
		    has_header(settings, "Authorization") >
	    1)
		return "give only one of token_file, username, a user in url, and an Authorization header";
	if (settings->tls.key_file && !settings->tls.cert_file)
		return "tls.key_file needs tls.cert_file";
	return NULL;
}

static int set_up(struct http_client *client, struct buf *why)
{
	if (lib.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
		client->easy = lib.curl_easy_init();
		client->multi = lib.curl_multi_init();
	}
	if (!client->easy || !client->multi) {
		buf_add_text(why, "libcurl cannot start");
		return -EIO;
	}
	if (set_url(client, why) < 0 || set_proxy(client, why) < 0)
		return -EINVAL;

	const char *fault = fault_of_settings(client);

	if (fault) {
		buf_add_text(why, fault);
		return -EINVAL;
	}
	VEC_EACH(header, &client->settings->headers)
		credentials_note(&client->fixed, header->value);
	set_tls(client->easy, &client->settings->tls);
	set_transfer(client);
	return 0;
}

struct http_client *http_client_open(const struct sink *sink, struct http_endpoint endpoint, struct buf *why)
{
	static const char *const names[] = { CURL_FUNCTIONS(LIBRARY_NAME) NULL };

	if (library_load("libcurl.so.4", "libcurl4", names, &lib, why) < 0)
		return NULL;

	struct http_client *client = must_realloc(NULL, 1, sizeof(*client));

	*client =
		(struct http_client){ .settings = sink->settings, .stop = sink->stop, .endpoint = endpoint };
	if (set_up(client, why) < 0)
		http_client_close(&client);
	return client;
}

static void add_header(struct arena *arena, struct curl_slist **list, const char *line)
{
	struct curl_slist *header = NEW(arena, struct curl_slist);

	*header = (struct curl_slist){ .data = (char *)line, .next = *list };
	*list = header;
}

static int add_login(struct http_client *client, struct curl_slist **list, struct buf *why)
{
	const struct exporter_settings *settings = client->settings;
	struct credentials *sent = &client->sent;

	if (!settings->token_file && !settings->username)
		return 0;

	const char *secret = settings->username
				     ? credentials_read(sent, "password_file", settings->password_file, why)
				     : credentials_read(sent, "token_file", settings->token_file, why);

	if (!secret)
		return -EACCES;
	add_header(&sent->arena, list,
		   arena_printf(&sent->arena, "Authorization: %s %s",
				settings->username ? "Basic" : client->endpoint.token_scheme,
				settings->username ? basic_login(sent, settings->username, secret) : secret));
	return 0;
}

static int set_headers(struct http_client *client, struct buf *why)
{
	const struct exporter_settings *settings = client->settings;
	struct arena *arena = &client->sent.arena;
	struct curl_slist *list = NULL;

	credentials_free(&client->sent);
	VEC_EACH(secret, &client->fixed.known)
		VEC_PUSH(arena, &client->sent.known, *secret);
	if (add_login(client, &list, why) < 0)
		return -EACCES;
	/* To libcurl, "Name:" leaves a header out, and "Name;" sends an empty one. */
	add_header(arena, &list, "Expect:");
	VEC_EACH(header, &settings->headers)
		add_header(arena, &list,
			   arena_printf(arena, "%s%s%s", header->key, *header->value ? ": " : ";",
					header->value));
	if (!has_header(settings, "Content-Type"))
		add_header(arena, &list,
			   arena_printf(arena, "Content-Type: %s", client->endpoint.content_type));
	if (settings->compresses)
		add_header(arena, &list, "Content-Encoding: gzip");
	lib.curl_easy_setopt(client->easy, CURLOPT_HTTPHEADER, list);
	return 0;
}

static struct str gzip(struct str plain, struct buf *packed)
{
	z_stream stream = { .next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.len };
	Bytef chunk[16384];
	int state =
		deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY, Z_DEFAULT_STRATEGY);

	buf_cut(packed, 0);
	while (state == Z_OK) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		state = deflate(&stream, Z_FINISH);
		buf_add(packed, chunk, sizeof(chunk) - stream.avail_out);
	}
	/* Only a lack of memory can fail it. */
	if (state != Z_STREAM_END)
		abort();
	deflateEnd(&stream);
	return buf_str(packed);
}

static CURLcode await_transfer(struct http_client *client)
{
	struct curl_waitfd stop = { .fd = client->stop, .events = CURL_WAIT_POLLIN };
	int count;

	/* libcurl does not report a hang-up of the descriptor, so that is asked separately. */
	while (poll(&(struct pollfd){ .fd = client->stop, .events = POLLIN }, 1, 0) <= 0) {
		if (lib.curl_multi_perform(client->multi, &count) != CURLM_OK)
			return CURLE_FAILED_INIT;

		const CURLMsg *done = lib.curl_multi_info_read(client->multi, &count);

		if (done)
			return done->data.result;
		if (lib.curl_multi_poll(client->multi, &stop, client->stop >= 0, INT_MAX, NULL) != CURLM_OK)
			return CURLE_FAILED_INIT;
	}
	return CURLE_ABORTED_BY_CALLBACK;
}

static const char *advice_for(const struct http_client *client, CURLcode code)
{
	long tunnel_status = 0;

	lib.curl_easy_getinfo(client->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
	if (tunnel_status >= 300)
		return "check the user and password in proxy, and that the proxy allows this receiver";
	if (strstr(client->error, "alert") &&
	    (strstr(client->error, "certificate") || strstr(client->error, "unknown ca")))
		return "the receiver wants a client certificate that it trusts: check tls.cert_file and tls.key_file";
	switch (code) {
	case CURLE_COULDNT_RESOLVE_HOST:
		return "check the host in url";
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_PROXY:
		return "check proxy";
	case CURLE_COULDNT_CONNECT:
		return client->settings->proxy ? "check proxy, and that the proxy runs"
					       : "check url, and that the receiver runs";
	case CURLE_OPERATION_TIMEDOUT:
		return "check the network and the receiver's load, or raise timeout";
	case CURLE_PEER_FAILED_VERIFICATION:
		return "check that tls.ca_file holds the receiver's authority, and that its certificate names the host in url";
	case CURLE_SSL_CACERT_BADFILE:
		return "check tls.ca_file and tls.ca_folder";
	case CURLE_SSL_CERTPROBLEM:
		return "check tls.cert_file and tls.key_file, which must be PEM without a password";
	default:
		return "check the scheme and the port in url, and the receiver's log";
	}
}

static int explain(const struct http_client *client, CURLcode code, struct buf *why)
{
	if (code == CURLE_ABORTED_BY_CALLBACK) {
		buf_printf(why, "stopped before %s answered", client->origin);
		return -ECANCELED;
	}
	buf_printf(why, "cannot send to %s: ", client->origin);
	credentials_quote(&client->sent,
			  str_of(*client->error ? client->error : lib.curl_easy_strerror(code)), why);
	buf_printf(why, "; %s", advice_for(client, code));
	return -EIO;
}

static int exchange(struct http_client *client, struct http_reply *reply, struct buf *why)
{
	CURLcode code = CURLE_FAILED_INIT;
	curl_off_t pause = 0;
	long status = 0;

	if (set_headers(client, why) < 0)
		return -EACCES;
	buf_cut(&client->reply, 0);
	client->reply_is_cut = false;
	client->error[0] = '\0';
	if (lib.curl_multi_add_handle(client->multi, client->easy) == CURLM_OK)
		code = await_transfer(client);
	lib.curl_multi_remove_handle(client->multi, client->easy);
	lib.curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
	lib.curl_easy_getinfo(client->easy, CURLINFO_RETRY_AFTER, &pause);

	/* A receiver may refuse a request and hang up before it has read all of it. */
	const bool refused_early = status >= 400 && (code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR);

	if (code != CURLE_OK && !client->reply_is_cut && !refused_early)
		return explain(client, code, why);
	*reply = (struct http_reply){
		.status = (int)status,
		.body = buf_str(&client->reply),
		.is_cut = client->reply_is_cut,
		.retry_after_ms = (uint32_t)MIN(MAX(pause, 0), HTTP_PAUSE_SECONDS_MOST) * 1000,
	};
	return 0;
}

int http_client_post(struct http_client *client, struct str body, struct http_reply *reply, struct buf *why)
{
	if (client->settings->compresses)
		body = gzip(body, &client->packed);
	lib.curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len);
	lib.curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, body.data);
	return exchange(client, reply, why);
}

int http_client_get(struct http_client *client, struct http_reply *reply, struct buf *why)
{
	lib.curl_easy_setopt(client->easy, CURLOPT_HTTPGET, 1L);
	return exchange(client, reply, why);
}

const char *http_client_origin(const struct http_client *client)
{
	return client->origin;
}

const struct credentials *http_client_credentials(const struct http_client *client)
{
	return &client->sent;
}

void http_client_close(struct http_client **client)
{
	if (*client) {
		lib.curl_easy_cleanup((*client)->easy);
		lib.curl_multi_cleanup((*client)->multi);
		credentials_free(&(*client)->sent);
		credentials_free(&(*client)->fixed);
		buf_free(&(*client)->packed);
		buf_free(&(*client)->reply);
	}
	free(*client);
	*client = NULL;
}
