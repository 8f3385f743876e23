/* What OCSF, ECS, CEF and OTLP have in common. */
#pragma once

#include "exporters/format.h"

#define PRODUCT "picket"

static inline int64_t milliseconds_of(int64_t nanoseconds)
{
	return nanoseconds / 1000000;
}

/* The one that acted, or NULL. */
const Feed__Process *record_process(const Feed__Record *record);
/* Whether it was denied or killed. */
bool record_is_refusal(const Feed__Record *record);
/* AF_INET or AF_INET6; AF_UNSPEC for NULL and any other text. */
int address_family_of(const char *address);
/* What follows the last slash. */
const char *file_name_of(const char *path);

/* A field that picket defines, and that therefore has one type. The templates in deploy/siem map each. */
struct own_field {
	const char *name; /* "backend" for picket.backend */
	Feed__Field__ValueCase type;
};

extern const struct own_field own_fields[];
extern const size_t own_field_count;

/* NULL unless it has the key and the type of one of those. */
const char *own_field_name(const Feed__Field *field);

/* What a tag says in MITRE ATT&CK's terms. What it does not say is empty or NULL. */
struct attack {
	struct str technique;	   /* T1059 */
	const char *sub_technique; /* T1059.004 */
	const char *tactic, *tactic_name;
};

/* Knows T1059, T1059.004, TA0002 and Falco's mitre_execution. */
bool attack_of_tag(const char *tag, struct attack *attack);

/* The rest write JSON. An array that would be empty is left out. */
void put_tags(struct buf *out, const char *key, const Feed__Record *record);
void put_ancestors(struct buf *out, const char *key, const Feed__Record *record);
/* Its value, with its type. */
void put_field(struct buf *out, const char *key, const Feed__Field *field);
/* `uid_key` names the uid, which both schemas want as text. Nothing for NULL. */
void put_user(struct buf *out, const char *key, const char *uid_key, const Feed__User *user);
/*
 * As texts "KEY=VALUE", in whose KEY each = and \ has a backslash before it. An index makes a field of each
 * JSON key and fixes its type, so no key may come from a rule or a label.
 */
void put_labels(struct buf *out, const char *key, const Feed__Sandbox *sandbox);
/* The members of the object `picket` in ECS and OCSF. The chain comes last. */
void put_own_members(struct buf *out, const Feed__Record *record, const struct framing *framing);
