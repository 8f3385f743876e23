/* TLS through OpenSSL, from bytes to bytes. The caller moves them over the network. */
#pragma once

#include "exporters/endpoint.h"

struct tls_client;

/* Loads the library, and tries the files. Call it before any thread uses the rest. */
int tls_prepare(const struct tls_settings *settings, struct buf *why);
/* Reads the files anew. NULL after appending the cause. */
struct tls_client *tls_start(const struct tls_settings *settings, const struct endpoint *server,
			     struct buf *why);
/*
 * Takes what has come from the server, if anything, and appends what has to go there. The server's own data
 * is dropped. Gives -ESHUTDOWN once the server has closed the session, and -EPROTO after appending the cause.
 */
int tls_advance(struct tls_client *tls, struct str incoming, struct buf *outgoing, struct buf *why);
bool tls_is_ready(const struct tls_client *tls);
/* Gives -EPROTO after appending the cause. */
int tls_encrypt(struct tls_client *tls, struct str text, struct buf *outgoing, struct buf *why);
void tls_say_goodbye(struct tls_client *tls, struct buf *outgoing);
/* Accepts a pointer to NULL. */
void tls_free(struct tls_client **tls);
