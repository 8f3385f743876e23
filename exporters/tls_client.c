#include "exporters/tls_client.h"

#include "exporters/library.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

/* clang-format off */
#define OPENSSL_FUNCTIONS(F) \
	F(BIO_new) F(BIO_read) F(BIO_s_mem) F(BIO_write) \
	F(ERR_clear_error) F(ERR_peek_error) F(ERR_reason_error_string) \
	F(SSL_CTX_check_private_key) F(SSL_CTX_ctrl) F(SSL_CTX_free) F(SSL_CTX_get0_param) \
	F(SSL_CTX_load_verify_dir) F(SSL_CTX_load_verify_file) F(SSL_CTX_new) \
	F(SSL_CTX_set_default_passwd_cb_userdata) F(SSL_CTX_set_default_verify_paths) F(SSL_CTX_set_verify) \
	F(SSL_CTX_use_PrivateKey_file) F(SSL_CTX_use_certificate_chain_file) \
	F(SSL_ctrl) F(SSL_free) F(SSL_get0_param) F(SSL_get_error) F(SSL_get_verify_result) F(SSL_is_init_finished) \
	F(SSL_new) F(SSL_read) F(SSL_set_bio) F(SSL_set_connect_state) F(SSL_shutdown) F(SSL_write_ex) \
	F(TLS_client_method) F(X509_VERIFY_PARAM_set1_host) F(X509_VERIFY_PARAM_set1_ip_asc) \
	F(X509_VERIFY_PARAM_set_flags) F(X509_verify_cert_error_string)
/* clang-format on */

static struct {
	OPENSSL_FUNCTIONS(LIBRARY_MEMBER)
} openssl;

struct tls_client {
	SSL_CTX *context;
	SSL *session;
	BIO *from_server, *to_server; /* the session owns them */
};

static const char *last_reason(void)
{
	const unsigned long error = openssl.ERR_peek_error();

	if (ERR_SYSTEM_ERROR(error))
		return strerror(ERR_GET_REASON(error));
	return openssl.ERR_reason_error_string(error) ?: "no reason given";
}

static bool refuse_file(const char *key, const char *path, struct buf *why)
{
	buf_printf(why, "cannot use tls.%s %s: %s", key, path, last_reason());
	return false;
}

static bool load_authorities(SSL_CTX *context, const struct tls_settings *settings, struct buf *why)
{
	if (settings->is_insecure)
		return true;
	openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	/* An authority that was named counts even if it is no root. */
	openssl.X509_VERIFY_PARAM_set_flags(openssl.SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
	if (settings->ca_file && !openssl.SSL_CTX_load_verify_file(context, settings->ca_file))
		return refuse_file("ca_file", settings->ca_file, why);
	if (settings->ca_folder && !openssl.SSL_CTX_load_verify_dir(context, settings->ca_folder))
		return refuse_file("ca_folder", settings->ca_folder, why);
	if (!settings->ca_file && !settings->ca_folder)
		openssl.SSL_CTX_set_default_verify_paths(context);
	return true;
}

static bool load_identity(SSL_CTX *context, const struct tls_settings *settings, struct buf *why)
{
	const char *key_file = settings->key_file ?: settings->cert_file;

	if (!key_file)
		return true;
	if (!settings->cert_file) {
		buf_add_text(why, "tls.key_file needs tls.cert_file");
		return false;
	}
	/* With no passphrase at all, OpenSSL would ask for one on the terminal. */
	openssl.SSL_CTX_set_default_passwd_cb_userdata(context, "");
	if (!openssl.SSL_CTX_use_certificate_chain_file(context, settings->cert_file))
		return refuse_file("cert_file", settings->cert_file, why);
	if (openssl.SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) &&
	    openssl.SSL_CTX_check_private_key(context))
		return true;
	refuse_file("key_file", key_file, why);
	buf_add_text(why, "; it has to be the certificate's key, in PEM and without a passphrase");
	return false;
}

static SSL_CTX *make_context(const struct tls_settings *settings, struct buf *why)
{
	openssl.ERR_clear_error();

	SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_client_method());

	if (!context) {
		buf_printf(why, "cannot set up TLS: %s", last_reason());
		return NULL;
	}
	/* The system's own settings may ask for more. */
	if (openssl.SSL_CTX_ctrl(context, SSL_CTRL_GET_MIN_PROTO_VERSION, 0, NULL) < TLS1_2_VERSION)
		openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
	if (load_authorities(context, settings, why) && load_identity(context, settings, why))
		return context;
	openssl.SSL_CTX_free(context);
	return NULL;
}

int tls_prepare(const struct tls_settings *settings, struct buf *why)
{
	static const char *const names[] = { OPENSSL_FUNCTIONS(LIBRARY_NAME) NULL };
	const int err = library_load("libssl.so.3", "libssl3", names, &openssl, why);

	if (err < 0)
		return err;

	SSL_CTX *context = make_context(settings, why);

	openssl.SSL_CTX_free(context);
	return context ? 0 : -EINVAL;
}

static bool expect_server(SSL *session, const struct endpoint *server)
{
	X509_VERIFY_PARAM *checks = openssl.SSL_get0_param(session);

	if (endpoint_is_address(server))
		return openssl.X509_VERIFY_PARAM_set1_ip_asc(checks, server->host);

	/* A certificate has the name without the dot of the root. */
	AUTO(arena_free) struct arena arena = { 0 };
	const size_t len = strlen(server->host);
	char *name = arena_copy(&arena, server->host, len - (len > 1 && server->host[len - 1] == '.'));

	return openssl.X509_VERIFY_PARAM_set1_host(checks, name, 0) &&
	       openssl.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name);
}

struct tls_client *tls_start(const struct tls_settings *settings, const struct endpoint *server,
			     struct buf *why)
{
	SSL_CTX *context = make_context(settings, why);

	if (!context)
		return NULL;

	struct tls_client *tls = must_realloc(NULL, 1, sizeof(*tls));

	*tls = (struct tls_client){ .context = context, .session = openssl.SSL_new(context) };
	if (tls->session) {
		tls->from_server = openssl.BIO_new(openssl.BIO_s_mem());
		tls->to_server = openssl.BIO_new(openssl.BIO_s_mem());
		openssl.SSL_set_bio(tls->session, tls->from_server, tls->to_server);
		openssl.SSL_set_connect_state(tls->session);
	}
	if (!tls->from_server || !tls->to_server || !expect_server(tls->session, server)) {
		buf_printf(why, "cannot set up TLS: %s", last_reason());
		tls_free(&tls);
	}
	return tls;
}

static void collect(struct tls_client *tls, struct buf *outgoing)
{
	char chunk[16384];

	for (int got; (got = openssl.BIO_read(tls->to_server, chunk, sizeof(chunk))) > 0;)
		buf_add(outgoing, chunk, (size_t)got);
}

static int explain(const struct tls_client *tls, struct buf *why)
{
	const long verdict = openssl.SSL_get_verify_result(tls->session);
	const int reason = ERR_GET_REASON(openssl.ERR_peek_error());

	if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
		const bool is_name =
			verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;

		buf_printf(why, "its certificate is refused: %s; check %s",
			   openssl.X509_verify_cert_error_string(verdict),
			   is_name ? "that url names the host as the certificate does"
				   : "its dates, and that tls.ca_file has its authority");
	} else if (reason >= SSL_AD_REASON_OFFSET) {
		buf_printf(why,
			   "it refuses the session: %s; check tls.cert_file and tls.key_file, and its log",
			   last_reason());
	} else {
		buf_printf(why, "TLS fails: %s; check that it speaks TLS 1.2 or later on that port",
			   last_reason());
	}
	return -EPROTO;
}

int tls_advance(struct tls_client *tls, struct str incoming, struct buf *outgoing, struct buf *why)
{
	char dropped[4096];
	int got = 1;

	openssl.ERR_clear_error();
	if (incoming.len && openssl.BIO_write(tls->from_server, incoming.data, (int)incoming.len) <= 0)
		return explain(tls, why);
	while (got > 0)
		got = openssl.SSL_read(tls->session, dropped, sizeof(dropped));

	const int error = openssl.SSL_get_error(tls->session, got);
	int err = 0;

	if (error != SSL_ERROR_WANT_READ)
		err = error == SSL_ERROR_ZERO_RETURN ? -ESHUTDOWN : explain(tls, why);
	collect(tls, outgoing);
	return err;
}

bool tls_is_ready(const struct tls_client *tls)
{
	return openssl.SSL_is_init_finished(tls->session);
}

int tls_encrypt(struct tls_client *tls, struct str text, struct buf *outgoing, struct buf *why)
{
	size_t written = 0;

	openssl.ERR_clear_error();
	if (text.len && !openssl.SSL_write_ex(tls->session, text.data, text.len, &written))
		return explain(tls, why);
	collect(tls, outgoing);
	return 0;
}

void tls_say_goodbye(struct tls_client *tls, struct buf *outgoing)
{
	openssl.SSL_shutdown(tls->session);
	collect(tls, outgoing);
}

void tls_free(struct tls_client **tls)
{
	if (*tls) {
		openssl.SSL_free((*tls)->session);
		openssl.SSL_CTX_free((*tls)->context);
		openssl.ERR_clear_error();
	}
	free(*tls);
	*tls = NULL;
}
