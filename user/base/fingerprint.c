#include "base/fingerprint.h"

#include <nettle/sha2.h>

static const char hex[16] = {
	'0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'
};

void fingerprint_add(struct fingerprint *print, struct str text)
{
	struct sha256_ctx context;

	sha256_init(&context);
	sha256_update(&context, sizeof(print->bytes), print->bytes);
	if (text.len)
		sha256_update(&context, text.len, (const uint8_t *)text.data);
	sha256_digest(&context, sizeof(print->bytes), print->bytes);
}

void fingerprint_add_text(struct fingerprint *print, const char *text)
{
	fingerprint_add(print, str_of(text ?: ""));
}

struct fingerprint_text fingerprint_text(struct fingerprint print)
{
	struct fingerprint_text text = { 0 };

	for (size_t i = 0; i < FINGERPRINT_DIGITS; i++)
		text.digits[i] = hex[print.bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	return text;
}

bool fingerprint_parse(struct str text, struct fingerprint *print)
{
	*print = (struct fingerprint){ 0 };
	for (size_t i = 0; i < FINGERPRINT_DIGITS; i++) {
		const char *digit = i < text.len ? memchr(hex, text.data[i], sizeof(hex)) : NULL;

		if (!digit)
			return false;
		print->bytes[i / 2] = (uint8_t)(print->bytes[i / 2] << 4 | (digit - hex));
	}
	return true;
}

bool fingerprint_equal(struct fingerprint a, struct fingerprint b)
{
	return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}
