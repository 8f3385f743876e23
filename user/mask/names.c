#include "mask/names.h"

#include "lang/ascii.h"

/* These count at the end of any word: PGPASSWORD, authtoken. */
static const struct secret_name endings[] = {
	{ "password", "password", 0 },
	{ "passphrase", "password", 0 },
	{ "passwd", "password", NAME_IS_VAGUE | NAME_MAY_BE_PATH },
	{ "storepass", "password", 0 },
	{ "keypass", "password", 0 },
	{ "sshpass", "password", NAME_IS_VAGUE },
	{ "secret", "secret", 0 },
	{ "token", "token", 0 },
	{ "apikey", "key", 0 },
	{ "accesskey", "key", 0 },
	{ "secretkey", "key", 0 },
	{ "privatekey", "key", NAME_MAY_BE_PATH },
};

static const struct secret_name words[] = {
	{ "pass", "password", NAME_IS_VAGUE },
	{ "pwd", "password", NAME_IS_VAGUE | NAME_MAY_BE_PATH },
	{ "pw", "password", NAME_IN_QUERY },
	{ "credential", "secret", NAME_IS_VAGUE | NAME_MAY_BE_PATH },
	{ "credentials", "secret", NAME_IS_VAGUE | NAME_MAY_BE_PATH },
	{ "creds", "secret", NAME_IS_VAGUE | NAME_MAY_BE_PATH },
	{ "auth", "secret", NAME_IS_VAGUE | NAME_MAY_BE_PATH },
	{ "bearer", "token", NAME_IS_VAGUE },
	{ "jwt", "token", NAME_IS_VAGUE },
	{ "authorization", "authorization", NAME_IS_HEADER },
	{ "cookie", "cookie", NAME_IS_HEADER },
};

static const struct secret_name lone_words[] = {
	{ "key", "key", NAME_IN_QUERY },
	{ "sig", "token", NAME_IN_QUERY },
	{ "signature", "token", NAME_IN_QUERY },
	{ "code", "token", NAME_IN_QUERY },
	{ "x-amz-signature", "token", NAME_IN_QUERY },
	{ "x-goog-signature", "token", NAME_IN_QUERY },
	{ "secret_key_base", "key", 0 },
	{ "client-key-data", "private_key", 0 },
};

static const struct secret_name sure_key = { "key", "key", 0 };
static const struct secret_name likely_key = { "key", "key", NAME_MAY_BE_PATH };

static bool is_among(struct str word, const char *const *list)
{
	while (*list && !str_is_folded(word, *list))
		list++;
	return *list;
}

static bool is_capital(char byte)
{
	return byte >= 'A' && byte <= 'Z';
}

/* Takes the last word off a name. Digits count as separators. */
static struct str take_word(struct str *name)
{
	while (name->len && !is_letter(name->data[name->len - 1]))
		name->len--;

	const size_t end = name->len;

	while (name->len && is_letter(name->data[name->len - 1])) {
		name->len--;
		if (name->len && is_capital(name->data[name->len]) && !is_capital(name->data[name->len - 1]))
			break;
	}
	return (struct str){ name->data + name->len, end - name->len };
}

bool name_is_compound(struct str name)
{
	const bool is_hidden = name.len && name.data[0] == '_';

	take_word(&name);
	return is_hidden || take_word(&name).len;
}

bool name_is_capitals(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!is_capital(name.data[i]) && !is_digit(name.data[i]) && name.data[i] != '_')
			return false;
	return true;
}

bool name_is_switch(struct str name)
{
	static const char *const verbs[] = { "no",   "ask",    "with",	 "without", "use",   "show",
					     "skip", "prompt", "enable", "disable", "reset", NULL };
	struct str first = str_of("");

	for (struct str word; (word = take_word(&name)).len;)
		first = word;
	return is_among(first, verbs);
}

static const struct secret_name *of_word(struct str word)
{
	for (const struct secret_name *known = endings; known < endings + ARRAY_SIZE(endings); known++) {
		const size_t len = strlen(known->word);

		if (word.len >= len && str_is_folded(str_slice(word, word.len - len, word.len), known->word))
			return known;
	}
	for (const struct secret_name *known = words; known < words + ARRAY_SIZE(words); known++)
		if (str_is_folded(word, known->word))
			return known;
	return NULL;
}

/* Most keys are those of a table, so the word before decides. */
static const struct secret_name *of_key(struct str before, bool is_variable)
{
	static const char *const sure[] = { "api", "access", "secret", "account", "subscription", NULL };
	static const char *const likely[] = { "private", "auth",    "signing", "encryption",
					      "master",	 "license", "client",  "shared",
					      "app",	 "admin",   NULL };
	static const char *const open[] = { "public",  "pub",	    "sort", "cache",
					    "primary", "partition", "gpg",  NULL };

	if (is_among(before, sure))
		return &sure_key;
	return is_among(before, likely) || (is_variable && !is_among(before, open)) ? &likely_key : NULL;
}

/* TOKEN_PROD holds a token, and TOKEN_FILE only tells of one. */
static const struct secret_name *of_variable(struct str rest, struct str last)
{
	static const char *const about[] = { "file",	"path",	  "dir",      "url", "uri",	"name",
					     "id",	"type",	  "length",   "len", "size",	"count",
					     "limit",	"max",	  "min",      "ttl", "expiry",	"timeout",
					     "arn",	"header", "endpoint", "cmd", "command", "fd",
					     "enabled", NULL };

	if (is_among(last, about))
		return NULL;
	for (struct str word; (word = take_word(&rest)).len;) {
		const struct secret_name *known = of_word(word);
		struct str before = rest;

		if (str_is(word, "KEY"))
			known = of_key(take_word(&before), false);
		if (known && !known->traits)
			return known;
	}
	return NULL;
}

const struct secret_name *secret_name_of(struct str name)
{
	struct str rest = name;
	const struct str last = take_word(&rest);
	const struct secret_name *known = of_word(last);

	for (size_t i = 0; !known && i < ARRAY_SIZE(lone_words); i++)
		if (str_is_folded(name, lone_words[i].word))
			known = &lone_words[i];
	if (known)
		return known;
	if (str_is_folded(last, "key")) {
		const struct str before = take_word(&rest);

		return before.len ? of_key(before, name_is_capitals(name)) : NULL;
	}
	return name_is_capitals(name) ? of_variable(rest, last) : NULL;
}
