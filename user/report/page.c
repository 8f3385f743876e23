#include "report/forms.h"

#include <nettle/base64.h>
#include <nettle/sha2.h>

#pragma clang diagnostic ignored "-Wc23-extensions"

static const char style[] = {
#embed "page.css" suffix(, 0)
};

static const char body[] = {
#embed "page.html" suffix(, 0)
};

static const char script[] = {
#embed "page.js" suffix(, 0)
};

static void add_hash(struct buf *out, const char *text)
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	char letters[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE)];
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, strlen(text), (const uint8_t *)text);
	sha256_digest(&hash, sizeof(digest), digest);
	base64_encode_raw(letters, sizeof(digest), digest);
	buf_printf(out, "'sha256-%.*s'", (int)sizeof(letters), letters);
}

/* With no bracket and no ampersand, nothing in it can end the element, or read as markup to any tool. */
static void add_data(struct buf *out, const struct summary *summary, size_t bytes)
{
	AUTO(buf_free) struct buf json = { 0 };

	report_json(summary, bytes, &json);
	for (const char *rest = buf_str(&json).data; *rest;) {
		const size_t plain = strcspn(rest, "<>&");

		buf_add(out, rest, plain);
		rest += plain;
		if (*rest)
			buf_printf(out, "\\u%04x", *rest++);
	}
}

/* The workload's text is only ever data, which the page's one script puts into text nodes. */
void report_page(const struct summary *summary, struct buf *out)
{
	buf_add_text(out,
		     "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src ");
	add_hash(out, style);
	buf_add_text(out, "; script-src ");
	add_hash(out, script);
	buf_printf(
		out,
		"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>picket report</title>\n<style>%s</style>\n</head>\n<body>\n%s"
		"<script type=\"application/json\" id=\"data\">",
		style, body);

	const size_t start = out->len;
	size_t bytes = PAGE_BYTES_MOST;

	/* An escape takes up to six bytes for one. */
	do {
		buf_cut(out, start);
		add_data(out, summary, bytes);
		buf_printf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
		bytes /= 2;
	} while (out->len > PAGE_BYTES_MOST && bytes);
}
