#include "support/certificates.h"

#include "support/child.h"
#include "support/scratch.h"

#define NEW_CERTIFICATE(made, name)                                                                        \
	"openssl", "req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt",                    \
		"ec_paramgen_curve:P-256", "-noenc", "-days", "2", "-subj", textf("/CN=%s", name), "-out", \
		(made).cert, "-keyout", (made).key

static struct certificate files_of(const char *name)
{
	return (struct certificate){ test_path(textf("%s.crt", name)), test_path(textf("%s.key", name)) };
}

struct certificate make_authority(const char *name)
{
	const struct certificate made = files_of(name);

	assert_status(
		RUN(.argv = ARGS(NEW_CERTIFICATE(made, name), "-addext", "basicConstraints=critical,CA:TRUE",
				 "-addext", "keyUsage=keyCertSign")),
		0);
	return made;
}

struct certificate make_certificate(struct certificate authority, const char *name, const char *alt_names)
{
	const struct certificate made = files_of(name);

	assert_status(RUN(.argv = ARGS(NEW_CERTIFICATE(made, name), "-CA", authority.cert, "-CAkey",
				       authority.key, "-addext", textf("subjectAltName=%s", alt_names))),
		      0);
	return made;
}
