#include "record/header.h"

#include "event/names.h"
#include "event/vocabulary.h"

/* Flags are stored as they are. Linux fixes its own, and these fix picket's. */
_Static_assert(EXE_WRITABLE == 1 && EXE_UPPER_LAYER == 2 && EXE_FROM_MEMFD == 4 && EXE_LOWER_LAYER == 8,
	       "recordings hold these bits");
_Static_assert(OPEN_CREATED >> 32 == 1 && OPEN_UPPER_LAYER >> 32 == 2 && OPEN_LOWER_LAYER >> 32 == 4,
	       "recordings hold these bits");

static const char *const part_names[ACCOUNT_PARTS] = {
	[ACCOUNT_USER] = "user",
	[ACCOUNT_HOME] = "home",
	[ACCOUNT_SHELL] = "shell",
	[ACCOUNT_GROUP] = "group",
};

static const char *const call_words[] = {
	[CALL_OTHER] = "other",
	[CALL_OPEN] = "open",
	[CALL_OPENAT] = "openat",
	[CALL_OPENAT2] = "openat2",
	[CALL_OPEN_BY_HANDLE_AT] = "open_by_handle_at",
	[CALL_CREAT] = "creat",
	[CALL_CLONE] = "clone",
	[CALL_CLONE3] = "clone3",
	[CALL_FORK] = "fork",
	[CALL_VFORK] = "vfork",
};

_Static_assert(ARRAY_SIZE(call_words) == CALL_COUNT, "recordings need a word for each call");

/* For a fact that holds one of picket's enums. NULL past the last, and for other facts. */
static const char *fact_word(enum fact fact, size_t number)
{
	switch (fact) {
	case FACT_CALL:
		return number < ARRAY_SIZE(call_words) ? call_words[number] : NULL;
	case FACT_FD_TYPE:
		return number < fd_types.count ? fd_types.terms[number].text : NULL;
	case FACT_FAMILY:
		return number < families.count ? families.terms[number].text : NULL;
	case FACT_PROTOCOL:
		return number < protocols.count ? protocols.terms[number].text : NULL;
	default:
		return NULL;
	}
}

static Recording__Accounts *encode_accounts(const struct identity *identity, enum account_part part,
					    struct arena *arena)
{
	Recording__Accounts *message = NEW_MESSAGE(arena, Recording__Accounts, RECORDING__ACCOUNTS__INIT);

	message->part = (char *)part_names[part];
	message->ids = NEW_ARRAY(arena, uint32_t, identity->accounts[part].count);
	message->texts = NEW_ARRAY(arena, char *, identity->accounts[part].count);
	VEC_EACH(account, &identity->accounts[part]) {
		message->ids[message->n_ids++] = account->id;
		message->texts[message->n_texts++] = (char *)account->text;
	}
	return message;
}

static Recording__Sandbox *encode_sandbox(const struct identity *identity, struct arena *arena)
{
	Recording__Sandbox *message = NEW_MESSAGE(arena, Recording__Sandbox, RECORDING__SANDBOX__INIT);

	message->id = (char *)identity->id;
	message->name = (char *)identity->name;
	message->started = (uint64_t)identity->started;
	message->has_launcher = identity->has_launcher;
	message->launcher = identity->launcher;
	message->policy = (char *)identity->policy;
	message->labels = NEW_ARRAY(arena, Recording__Label *, identity->labels.count);
	VEC_EACH(label, &identity->labels) {
		Recording__Label *added = NEW_MESSAGE(arena, Recording__Label, RECORDING__LABEL__INIT);

		added->key = (char *)label->key;
		added->value = (char *)label->value;
		message->labels[message->n_labels++] = added;
	}
	message->accounts = NEW_ARRAY(arena, Recording__Accounts *, ACCOUNT_PARTS);
	for (enum account_part part = 0; part < ACCOUNT_PARTS; part++)
		message->accounts[message->n_accounts++] = encode_accounts(identity, part, arena);
	return message;
}

static Recording__Fact *encode_fact(enum fact fact, struct arena *arena)
{
	Recording__Fact *message = NEW_MESSAGE(arena, Recording__Fact, RECORDING__FACT__INIT);
	VEC(char *) words = { 0 };

	while (fact_word(fact, words.count))
		VEC_PUSH(arena, &words, (char *)fact_word(fact, words.count));
	message->name = (char *)fact_name(fact);
	message->words = words.items;
	message->n_words = words.count;
	return message;
}

static Recording__Rule *encode_rule(const struct live_rule *rule, const uint32_t *kind_places,
				    struct arena *arena)
{
	Recording__Rule *message = NEW_MESSAGE(arena, Recording__Rule, RECORDING__RULE__INIT);
	VEC(uint32_t) kinds = { 0 };

	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (rule->kinds[kind] && kind_places[kind] != UNNAMED)
			VEC_PUSH(arena, &kinds, kind_places[kind]);
	message->name = (char *)rule->name;
	message->digest = rule->digest;
	message->kinds = kinds.items;
	message->n_kinds = kinds.count;
	return message;
}

Recording__Header *header_encode(const struct recording_header *header,
				 uint32_t kind_places[static EVENT_KINDS], struct arena *arena)
{
	Recording__Header *message = NEW_MESSAGE(arena, Recording__Header, RECORDING__HEADER__INIT);

	message->sandbox = encode_sandbox(header->identity, arena);
	message->hostname = (char *)header->hostname;
	message->backend = (char *)header->backend;
	message->writer = (char *)PICKET_VERSION;
	message->environments = header->environments;
	message->has_alerts = message->alerts = header->alerts;
	message->kinds = NEW_ARRAY(arena, char *, EVENT_KINDS + 1);
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		kind_places[kind] = UNNAMED;
		if (!header->kinds[kind])
			continue;
		kind_places[kind] = (uint32_t)message->n_kinds;
		message->kinds[message->n_kinds++] = (char *)event_kind_name(kind, arena);
	}
	message->kinds[message->n_kinds++] = (char *)BASELINE_KIND;
	message->facts = NEW_ARRAY(arena, Recording__Fact *, FACT_COUNT);
	for (enum fact fact = 0; fact < FACT_COUNT; fact++)
		message->facts[message->n_facts++] = encode_fact(fact, arena);
	message->texts = NEW_ARRAY(arena, char *, TEXT_COUNT);
	for (enum text_source source = 0; source < TEXT_COUNT; source++)
		message->texts[message->n_texts++] = (char *)text_name(source);
	message->rules = NEW_ARRAY(arena, Recording__Rule *, header->rules.count);
	VEC_EACH(rule, &header->rules)
		message->rules[message->n_rules++] = encode_rule(rule, kind_places, arena);
	return message;
}

bool header_within_limits(const Recording__Header *message)
{
	for (size_t i = 0; i < message->n_facts; i++)
		if (message->facts[i]->n_words > NAMES_MOST)
			return false;
	return message->n_kinds <= NAMES_MOST && message->n_facts <= NAMES_MOST &&
	       message->n_texts <= NAMES_MOST && message->n_rules <= LIVE_RULES_MOST &&
	       message->sandbox->n_labels <= NAMES_MOST;
}

static const char *kept(struct arena *arena, const char *text)
{
	return arena_str(arena, str_of(text)).data;
}

static bool decode_accounts(const Recording__Accounts *message, struct identity *identity)
{
	for (enum account_part part = 0; part < ACCOUNT_PARTS; part++) {
		if (strcmp(message->part, part_names[part]) != 0)
			continue;
		if (identity->accounts[part].count || message->n_ids != message->n_texts)
			return false;
		for (size_t i = 0; i < message->n_ids; i++) {
			if (i && message->ids[i] <= message->ids[i - 1])
				return false;
			identity_add_account(identity, part, message->ids[i], message->texts[i]);
		}
	}
	return true;
}

static bool decode_sandbox(const Recording__Sandbox *message, struct identity *identity)
{
	if (strlen(message->id) != SANDBOX_ID_DIGITS || message->started > INT64_MAX)
		return false;
	memcpy(identity->id, message->id, sizeof(identity->id));
	identity->name = kept(&identity->arena, message->name);
	identity->started = (int64_t)message->started;
	identity->has_launcher = message->has_launcher;
	identity->launcher = message->launcher;
	identity->policy = message->policy ? kept(&identity->arena, message->policy) : NULL;
	for (size_t i = 0; i < message->n_labels; i++)
		identity_add_label(identity, str_of(message->labels[i]->key),
				   str_of(message->labels[i]->value));
	for (size_t i = 0; i < message->n_accounts; i++)
		if (!decode_accounts(message->accounts[i], identity))
			return false;
	return true;
}

static struct places new_places(size_t count, struct arena *arena)
{
	const struct places places = { NEW_ARRAY(arena, uint32_t, count), count };

	for (size_t i = 0; i < count; i++)
		places.numbers[i] = UNNAMED;
	return places;
}

static struct places decode_words(const Recording__Fact *message, enum fact fact, struct arena *arena)
{
	const struct places words = new_places(message->n_words, arena);

	for (size_t i = 0; i < words.count; i++)
		for (uint32_t number = 0; fact_word(fact, number); number++)
			if (strcmp(message->words[i], fact_word(fact, number)) == 0)
				words.numbers[i] = number;
	return words;
}

static void decode_legend(const Recording__Header *message, struct legend *legend, struct arena *arena)
{
	*legend = (struct legend){
		.kinds = new_places(message->n_kinds, arena),
		.facts = new_places(message->n_facts, arena),
		.texts = new_places(message->n_texts, arena),
		.words = NEW_ARRAY(arena, struct places, message->n_facts),
	};
	for (size_t i = 0; i < message->n_kinds; i++) {
		enum event_kind kind;

		if (event_kind_find(str_of(message->kinds[i]), &kind))
			legend->kinds.numbers[i] = kind;
	}
	for (size_t i = 0; i < message->n_facts; i++) {
		for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
			if (strcmp(message->facts[i]->name, fact_name(fact)) != 0)
				continue;
			legend->facts.numbers[i] = fact;
			legend->words[i] = decode_words(message->facts[i], fact, arena);
		}
	}
	for (size_t i = 0; i < message->n_texts; i++)
		for (enum text_source source = 0; source < TEXT_COUNT; source++)
			if (strcmp(message->texts[i], text_name(source)) == 0)
				legend->texts.numbers[i] = source;
}

static bool decode_rule(const Recording__Rule *message, const struct places *kinds, struct live_rule *rule,
			struct arena *arena)
{
	rule->name = kept(arena, message->name);
	rule->digest = message->digest;
	for (size_t i = 0; i < message->n_kinds; i++) {
		if (message->kinds[i] >= kinds->count)
			return false;
		if (kinds->numbers[message->kinds[i]] != UNNAMED)
			rule->kinds[kinds->numbers[message->kinds[i]]] = true;
	}
	return true;
}

bool header_decode(const Recording__Header *message, struct recording_header *header, struct legend *legend,
		   struct identity *identity)
{
	struct arena *arena = &identity->arena;

	if (!header_within_limits(message) || !decode_sandbox(message->sandbox, identity))
		return false;
	decode_legend(message, legend, arena);
	*header = (struct recording_header){
		.identity = identity,
		.hostname = kept(arena, message->hostname),
		.backend = kept(arena, message->backend),
		.environments = message->environments,
		.alerts = message->alerts,
		.setting = message->setting ? setting_decode(message->setting, arena) : NULL,
		.rules = { NEW_ARRAY(arena, struct live_rule, message->n_rules), message->n_rules,
			   message->n_rules },
	};
	for (size_t i = 0; i < message->n_kinds; i++)
		if (legend->kinds.numbers[i] != UNNAMED)
			header->kinds[legend->kinds.numbers[i]] = true;
	for (size_t i = 0; i < message->n_rules; i++)
		if (!decode_rule(message->rules[i], &legend->kinds, &header->rules.items[i], arena))
			return false;
	return true;
}
