/* Private authorities and their certificates, made with openssl in the test's folder. */
#pragma once

/* Paths of PEM files. */
struct certificate {
	const char *cert, *key;
};

/* `name` names the files too, so it differs for each certificate of a test. */
struct certificate make_authority(const char *name);
/* For a server or a client. `alt_names` is as "IP:127.0.0.1,DNS:localhost". */
struct certificate make_certificate(struct certificate authority, const char *name, const char *alt_names);
