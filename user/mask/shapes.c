#include "mask/shapes.h"

#include "mask/look.h"

#include <pthread.h>

enum {
	KEY_LINE_LEAST = 20,
	USER_TOKEN_LEAST = 20,
	USERINFO_AHEAD_MOST = 256,
	MIXED_WITHIN = 48,
};

/* The prefix is no secret and stays, so that a reader knows what to revoke. */
static const struct token_shape {
	const char *prefix, *kind;
	const char *others; /* its bytes, besides letters and digits */
	uint8_t least;
	bool is_vague; /* it must start a word, and have a capital or a digit */
} shapes[] = {
	{ "AKIA", "aws_key", "", 16, true },
	{ "ASIA", "aws_key", "", 16, true },
	{ "ghp_", "github_token", "", 20, false },
	{ "gho_", "github_token", "", 20, false },
	{ "ghu_", "github_token", "", 20, false },
	{ "ghs_", "github_token", "", 20, false },
	{ "ghr_", "github_token", "", 20, false },
	{ "github_pat_", "github_token", "_", 20, false },
	{ "glpat-", "gitlab_token", "_-.", 16, false },
	{ "glptt-", "gitlab_token", "_-.", 16, false },
	{ "gldt-", "gitlab_token", "_-.", 16, false },
	{ "glrt-", "gitlab_token", "_-.", 16, false },
	{ "glcbt-", "gitlab_token", "_-.", 16, false },
	{ "xoxa-", "slack_token", "-", 10, false },
	{ "xoxb-", "slack_token", "-", 10, false },
	{ "xoxe-", "slack_token", "-", 10, false },
	{ "xoxp-", "slack_token", "-", 10, false },
	{ "xoxr-", "slack_token", "-", 10, false },
	{ "xoxs-", "slack_token", "-", 10, false },
	{ "xapp-1-", "slack_token", "-", 20, false },
	{ "hooks.slack.com/services/", "slack_token", "/", 20, false },
	{ "discord.com/api/webhooks/", "discord_token", "/_-", 20, false },
	{ "sk-ant-", "anthropic_key", "_-", 16, false },
	{ "sk-proj-", "openai_key", "_-", 20, true },
	{ "sk-svcacct-", "openai_key", "_-", 20, false },
	{ "sk-admin-", "openai_key", "_-", 20, true },
	{ "sk-or-v1-", "openrouter_key", "", 20, false },
	{ "sk-", "openai_key", "", 20, true },
	{ "AIza", "google_key", "_-", 30, true },
	{ "ya29.", "google_token", "_-.", 20, false },
	{ "GOCSPX-", "google_key", "_-", 20, false },
	{ "sk_live_", "stripe_key", "", 16, false },
	{ "sk_test_", "stripe_key", "", 16, true },
	{ "rk_live_", "stripe_key", "", 16, false },
	{ "rk_test_", "stripe_key", "", 16, true },
	{ "whsec_", "stripe_key", "+/=", 20, false },
	{ "npm_", "npm_token", "", 30, true },
	{ "pypi-AgE", "pypi_token", "_-", 30, false },
	{ "hf_", "huggingface_token", "", 30, true },
	{ "dckr_pat_", "docker_token", "_-", 20, false },
	{ "dop_v1_", "digitalocean_token", "", 30, false },
	{ "hvs.", "vault_token", "_-", 20, true },
	{ "AGE-SECRET-KEY-", "private_key", "", 30, false },
	{ "eyJ", "jwt", "_-.=", 30, true },
	{ "Bearer ", "authorization", "_-.~+/=", 16, true },
};

_Static_assert(ARRAY_SIZE(shapes) <= 64, "a set of shapes is one word");

/* The shapes whose prefix has this byte last, and last but one. */
static uint64_t by_last[256], by_second[256];

static void index_shapes(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		const char *end = strchr(shapes[i].prefix, 0);

		by_last[(uint8_t)end[-1]] |= UINT64_C(1) << i;
		by_second[(uint8_t)end[-2]] |= UINT64_C(1) << i;
	}
}

void shapes_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, index_shapes);
}

const char *shape_kind_at(struct scan *scan, size_t at)
{
	for (const struct token_shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++)
		if (comes(scan, at, shape->prefix))
			return shape->kind;
	return NULL;
}

/* Counts no further than `most`. */
static size_t run_length(struct scan *scan, const char *others, size_t most)
{
	size_t len = 0;

	while (len < most &&
	       (is_alnum(ahead(scan, scan->at + len)) || is_one_of(ahead(scan, scan->at + len), others)))
		len++;
	return len;
}

/* The letter of \n and the digits of %3D belong to no word. */
static bool starts_word(const struct scan *scan, size_t at)
{
	return !is_alnum(behind(scan, at)) || behind(scan, at - 1) == '\\' ||
	       (is_alnum(behind(scan, at - 1)) && behind(scan, at - 2) == '%');
}

static bool fits(struct scan *scan, const struct token_shape *shape)
{
	if (!came(scan, scan->at, shape->prefix) || ahead(scan, scan->at) == '=' ||
	    (shape->is_vague && !starts_word(scan, scan->at - strlen(shape->prefix))))
		return false;

	const size_t len = run_length(scan, shape->others, MIXED_WITHIN);
	bool is_mixed = !shape->is_vague || len >= 32;

	for (size_t at = scan->at; at < scan->at + len; at++)
		is_mixed |= is_digit(ahead(scan, at)) || to_lower(ahead(scan, at)) != ahead(scan, at);
	return len && ((len >= shape->least && is_mixed) || ran_into_cut(scan));
}

static bool start_token(struct scan *scan, const char *kind, const char *others)
{
	scan->secret =
		(struct secret){ .reach = REACH_TOKEN, .kind = kind, .from = scan->at, .others = others };
	return true;
}

static uint64_t candidates(const struct scan *scan)
{
	const uint64_t set = by_last[(uint8_t)behind(scan, scan->at)];

	return set ? set & by_second[(uint8_t)behind(scan, scan->at - 1)] : 0;
}

bool shape_may_start(const struct scan *scan)
{
	return scan->at < scan->key_until || scan->authority_at || candidates(scan);
}

static bool token_starts(struct scan *scan)
{
	for (uint64_t set = candidates(scan); set; set &= set - 1) {
		const struct token_shape *shape = &shapes[__builtin_ctzll(set)];

		if (fits(scan, shape))
			return start_token(scan, shape_kind_at(scan, scan->at) ?: shape->kind, shape->others);
	}
	return false;
}

/* Line by line, because quotes, numbers or a diff's signs may lie between, and the end may never come. */
static bool key_line_starts(struct scan *scan)
{
	static const char base64[] = "+/=";
	const char before = behind(scan, scan->at);
	const bool follows_escape = is_letter(before) && behind(scan, scan->at - 1) == '\\';

	if (before == '\\' ? ahead(scan, scan->at) != '/' : is_alnum(before) && !follows_escape)
		return false;

	const size_t len = run_length(scan, base64, KEY_LINE_LEAST);

	if (!len || (len < KEY_LINE_LEAST && before == '-' && comes(scan, scan->at, "END")))
		return false;
	if (len < KEY_LINE_LEAST && !ran_into_cut(scan)) {
		const char after = ahead(scan, scan->at + len);

		if (!scan->has_key_line ||
		    !(is_line_end(after) || is_one_of(after, "\\\"'") || comes(scan, scan->at + len, " --")))
			return false;
		if (!comes(scan, scan->at + len, "\\/"))
			scan->key_until = 0;
	}
	start_token(scan, scan->has_key_line ? "" : "private_key", base64);
	scan->has_key_line = true;
	return true;
}

static bool ends_url(char byte)
{
	return is_gap(byte) || is_one_of(byte, "\"<>");
}

static bool is_port(struct scan *scan)
{
	size_t at = scan->at;

	while (at < scan->at + 5 && is_digit(ahead(scan, at)))
		at++;
	return at > scan->at && !ran_into_cut(scan) &&
	       (ends_url(ahead(scan, at)) || is_one_of(ahead(scan, at), "/?,;')\\"));
}

/* People leave / and @ in a password unescaped, so it runs to the last @ before the path. */
static bool url_password_starts(struct scan *scan)
{
	size_t at = scan->at, last = 0;

	if (is_port(scan) || ahead(scan, at) == '[')
		return false;
	for (; at < scan->at + USERINFO_AHEAD_MOST; at++) {
		const char byte = ahead(scan, at);

		if (ends_url(byte) || (last && is_one_of(byte, "/?,'")))
			break;
		if (byte == '@')
			last = at;
	}
	if (last ? last == scan->at : at < scan->at + USERINFO_AHEAD_MOST && !ran_into_cut(scan))
		return false;
	scan->secret = (struct secret){
		.reach = REACH_USERINFO, .kind = "url_password", .from = scan->at, .to = last
	};
	return true;
}

/* https://TOKEN@host. A host's first label is seldom this long. */
static bool url_token_starts(struct scan *scan)
{
	const size_t len = run_length(scan, "_", USERINFO_AHEAD_MOST);

	if (len < USER_TOKEN_LEAST)
		return false;
	if (len < USERINFO_AHEAD_MOST && ahead(scan, scan->at + len) != '@' &&
	    !comes(scan, scan->at + len, ":@") && !comes(scan, scan->at + len, ":x-oauth") &&
	    !ran_into_cut(scan))
		return false;
	return start_token(scan, shape_kind_at(scan, scan->at) ?: "url_password", "_");
}

bool shape_starts(struct scan *scan)
{
	if (scan->at < scan->key_until && key_line_starts(scan))
		return true;
	if (scan->authority_at && scan->at == scan->authority_at && url_token_starts(scan))
		return true;
	if (scan->authority_at && behind(scan, scan->at) == ':' && url_password_starts(scan))
		return true;
	return token_starts(scan);
}
