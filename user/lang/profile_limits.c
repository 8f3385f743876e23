/* Sizes, durations and counts, as people type them. */
#include "lang/ascii.h"
#include "lang/profile_reading.h"

#include <inttypes.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)
#define SECOND UINT64_C(1000)
#define DAY (SECOND * 86400)

/* Tables of these start with the largest, and end with a zeroed one. */
struct unit {
	uint64_t amount;
	const char *names[6]; /* in any case; the first is printed */
};

static const struct unit sizes[] = {
	{ TIB, { "T", "TB", "Ti", "TiB" } }, { GIB, { "G", "GB", "Gi", "GiB" } },
	{ MIB, { "M", "MB", "Mi", "MiB" } }, { KIB, { "K", "KB", "Ki", "KiB" } },
	{ 1, { "", "B", "byte", "bytes" } }, { 0 },
};
static const struct unit durations[] = {
	{ DAY, { "d", "day", "days" } },
	{ SECOND * 3600, { "h", "hr", "hrs", "hour", "hours" } },
	{ SECOND * 60, { "m", "min", "mins", "minute", "minutes" } },
	{ SECOND, { "s", "", "sec", "secs", "second", "seconds" } },
	{ 1, { "ms", "msec" } },
	{ 0 },
};
static const struct unit cpus[] = { { 1000, { "", "cpu", "cpus", "core", "cores" } }, { 1, { "m" } }, { 0 } };
static const struct unit counts[] = { { 1, { "" } }, { 0 } };

static const struct measure {
	const struct unit *units;
	uint64_t least, most;
	const char *wanted;
} measures[LIMIT_KINDS] = {
	[LIMIT_MEMORY] = { sizes, MIB, TIB << 10, "a size such as 512M or 2G" },
	[LIMIT_CPUS] = { cpus, 10, 8192000, "a number of CPUs such as 2 or 0.5" },
	[LIMIT_PIDS] = { counts, 1, 4194304, "a whole number such as 512" },
	[LIMIT_DISK_READ] = { sizes, KIB, TIB, "a size for each second, such as 100M" },
	[LIMIT_DISK_WRITE] = { sizes, KIB, TIB, "a size for each second, such as 100M" },
	[LIMIT_FILE_SIZE] = { sizes, 1, TIB << 10, "a size such as 512M or 2G" },
	[LIMIT_OUTPUT] = { sizes, 1, TIB << 10, "a size such as 64K or 10M" },
	[LIMIT_TIME] = { durations, 1, DAY * 3650, "a duration such as 90s, 30m or 1h30m" },
	[LIMIT_TMP] = { sizes, KIB * 4, TIB << 10, "a size such as 512M or 2G" },
};

static const char *duration_text(uint64_t amount, struct arena *arena)
{
	const char *text = "";

	for (const struct unit *unit = durations; unit->amount; amount %= unit++->amount)
		if (amount >= unit->amount)
			text = arena_printf(arena, "%s%" PRIu64 "%s", text, amount / unit->amount,
					    unit->names[0]);
	return text;
}

const char *limit_text(enum limit_kind kind, uint64_t amount, struct arena *arena)
{
	const struct unit *unit = measures[kind].units;

	if (!amount)
		return "none";
	if (unit == durations)
		return duration_text(amount, arena);
	if (unit == cpus)
		return arena_printf(arena, "%.7g", (double)amount / (double)unit->amount);
	while (amount % unit->amount)
		unit++;
	return arena_printf(arena, "%" PRIu64 "%s", amount / unit->amount, unit->names[0]);
}

static const struct unit *find_unit(const struct unit *unit, struct str name)
{
	for (; unit->amount; unit++)
		for (size_t i = 0; i < ARRAY_SIZE(unit->names) && unit->names[i]; i++)
			if (str_is_folded(name, unit->names[i]))
				return unit;
	return NULL;
}

static void skip_spaces(const char **at)
{
	while (**at == ' ' || str_starts(str_of(*at), str_of("\u00a0")))
		*at += **at == ' ' ? 1 : 2;
}

/* A number and its unit. What is too large comes out as more than any limit. */
static const struct unit *take_term(const char **at, const struct unit *units, uint64_t *amount)
{
	const uint64_t huge = UINT64_C(1) << 56;
	uint64_t whole = 0;
	uint64_t fraction = 0;
	uint64_t scale = 1;

	if (!is_digit((*at)[**at == '.']))
		return NULL;
	for (; is_digit(**at); ++*at)
		whole = MIN((whole * 10) + (uint64_t)(**at - '0'), huge);
	if (**at == '.' && units != counts)
		for (++*at; is_digit(**at) && scale < 1000000; ++*at, scale *= 10)
			fraction = fraction * 10 + (uint64_t)(**at - '0');
	skip_spaces(at);

	struct str name = { *at, 0 };

	for (; is_letter(**at); ++*at)
		name.len++;
	skip_spaces(at);

	const struct unit *unit = find_unit(units, name);

	/* In 1h30, the 30 may be minutes or seconds. */
	if (!unit || (!name.len && *amount) || (!name.len && is_digit(**at)))
		return NULL;
	*amount += whole > huge / unit->amount ? huge
					       : (whole * unit->amount) + (fraction * unit->amount / scale);
	return unit;
}

static bool limit_parse(const char *text, enum limit_kind kind, uint64_t *amount)
{
	const struct unit *units = measures[kind].units;
	const struct unit *unit;

	skip_spaces(&text);
	unit = take_term(&text, units, amount);
	while (unit && *text && units == durations)
		unit = take_term(&text, unit + 1, amount);
	if ((kind == LIMIT_DISK_READ || kind == LIMIT_DISK_WRITE) && strcmp(text, "/s") == 0)
		return unit;
	return unit && !*text;
}

static bool parse_within(const char *text, enum limit_kind kind, uint64_t *amount)
{
	*amount = 0;
	return limit_parse(text, kind, amount) && *amount >= measures[kind].least &&
	       *amount <= measures[kind].most;
}

bool duration_parse(const char *text, uint64_t *milliseconds)
{
	return parse_within(text, LIMIT_TIME, milliseconds);
}

bool size_parse(const char *text, uint64_t *bytes)
{
	return parse_within(text, LIMIT_FILE_SIZE, bytes);
}

void read_limit(struct reading *reading, const struct item *item, int which)
{
	const enum limit_kind kind = (enum limit_kind)which;
	const struct measure *measure = &measures[kind];
	const struct str text = str_of(item->text);
	const bool is_off =
		str_is_folded(text, "none") || str_is_folded(text, "off") || str_is_folded(text, "unlimited");
	uint64_t amount = 0;

	if (!is_off && !limit_parse(item->text, kind, &amount)) {
		complain(reading, item, CODE_ERR_VALIDATE, "is no value for limits.%s; write %s, or none%s",
			 limit_key(kind), measure->wanted, str_has(text, ',') ? ", and no comma" : "");
		return;
	}
	if (!is_off && (amount < measure->least || amount > measure->most)) {
		complain(reading, item, CODE_ERR_VALIDATE,
			 "is out of range: limits.%s goes from %s to %s; write %s, or none", limit_key(kind),
			 limit_text(kind, measure->least, &reading->arena),
			 limit_text(kind, measure->most, &reading->arena), measure->wanted);
		return;
	}
	reading->profile->limits[kind] = (struct profile_limit){ origin_of_item(reading, item), amount };
	reading->profile->has_private_tmp |= kind == LIMIT_TMP;
}
