#include "sandbox/seccomp_json.h"

#include "base/buf.h"
#include "base/machine.h"
#include "base/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/seccomp.h>

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	ERRNO_MOST = 4095,
	SAFE_DIGITS = 18, /* a number of this length fits jansson's signed integers */
};

struct word {
	const char *name;
	uint32_t value;
};

/* clang-format off */
#define WORD(name) { #name, name }
#define OTHER_ARCH(name) { "SCMP_ARCH_" #name, 0 }

static const struct word actions[] = {
	WORD(SCMP_ACT_ALLOW), WORD(SCMP_ACT_LOG), WORD(SCMP_ACT_TRAP), WORD(SCMP_ACT_NOTIFY),
	WORD(SCMP_ACT_KILL), WORD(SCMP_ACT_KILL_THREAD), WORD(SCMP_ACT_KILL_PROCESS),
	{ "SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0) }, { "SCMP_ACT_TRACE", SCMP_ACT_TRACE(0) }, { 0 },
};

static const struct word comparisons[] = {
	WORD(SCMP_CMP_NE), WORD(SCMP_CMP_LT), WORD(SCMP_CMP_LE), WORD(SCMP_CMP_EQ), WORD(SCMP_CMP_GE),
	WORD(SCMP_CMP_GT), WORD(SCMP_CMP_MASKED_EQ), { 0 },
};

static const struct word architectures[] = {
	WORD(SCMP_ARCH_X86_64), WORD(SCMP_ARCH_X86), WORD(SCMP_ARCH_X32), WORD(SCMP_ARCH_AARCH64), WORD(SCMP_ARCH_ARM),
	OTHER_ARCH(LOONGARCH64), OTHER_ARCH(M68K), OTHER_ARCH(MIPS),
	OTHER_ARCH(MIPS64), OTHER_ARCH(MIPS64N32), OTHER_ARCH(MIPSEL), OTHER_ARCH(MIPSEL64),
	OTHER_ARCH(MIPSEL64N32), OTHER_ARCH(PARISC), OTHER_ARCH(PARISC64), OTHER_ARCH(PPC), OTHER_ARCH(PPC64),
	OTHER_ARCH(PPC64LE), OTHER_ARCH(RISCV64), OTHER_ARCH(S390), OTHER_ARCH(S390X), OTHER_ARCH(SH),
	OTHER_ARCH(SHEB), { 0 },
};

/* The last two concern other threads and listeners, and there are none. */
static const struct word flags[] = {
	WORD(SECCOMP_FILTER_FLAG_LOG), WORD(SECCOMP_FILTER_FLAG_SPEC_ALLOW),
	{ "SECCOMP_FILTER_FLAG_TSYNC", 0 }, { "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV", 0 }, { 0 },
};

static const struct word capabilities[] = {
	WORD(CAP_CHOWN), WORD(CAP_DAC_OVERRIDE), WORD(CAP_DAC_READ_SEARCH), WORD(CAP_FOWNER),
	WORD(CAP_FSETID), WORD(CAP_KILL), WORD(CAP_SETGID), WORD(CAP_SETUID), WORD(CAP_SETPCAP),
	WORD(CAP_LINUX_IMMUTABLE), WORD(CAP_NET_BIND_SERVICE), WORD(CAP_NET_BROADCAST), WORD(CAP_NET_ADMIN),
	WORD(CAP_NET_RAW), WORD(CAP_IPC_LOCK), WORD(CAP_IPC_OWNER), WORD(CAP_SYS_MODULE), WORD(CAP_SYS_RAWIO),
	WORD(CAP_SYS_CHROOT), WORD(CAP_SYS_PTRACE), WORD(CAP_SYS_PACCT), WORD(CAP_SYS_ADMIN),
	WORD(CAP_SYS_BOOT), WORD(CAP_SYS_NICE), WORD(CAP_SYS_RESOURCE), WORD(CAP_SYS_TIME),
	WORD(CAP_SYS_TTY_CONFIG), WORD(CAP_MKNOD), WORD(CAP_LEASE), WORD(CAP_AUDIT_WRITE),
	WORD(CAP_AUDIT_CONTROL), WORD(CAP_SETFCAP), WORD(CAP_MAC_OVERRIDE), WORD(CAP_MAC_ADMIN),
	WORD(CAP_SYSLOG), WORD(CAP_WAKE_ALARM), WORD(CAP_BLOCK_SUSPEND), WORD(CAP_AUDIT_READ),
	WORD(CAP_PERFMON), WORD(CAP_BPF), WORD(CAP_CHECKPOINT_RESTORE), { 0 },
};
/* clang-format on */

/* After its first error it goes on with harmless values, and reports no more. */
struct reader {
	struct seccomp_policy *policy;
	struct arena *arena;
	const char *path;
	const struct seccomp_host *host;
	struct diagnostics *diagnostics;
	bool failed;
};

/* jansson keeps no lines, so a value is named by the way to it, as in `syscalls[3].action`. */
struct node {
	json_t *json; /* NULL if it is absent or null */
	const char *way;
};

static PRINTF(3, 4) void fail(struct reader *reader, struct node node, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!reader->failed)
		diagnose(reader->diagnostics, CODE_ERR_VALIDATE, &(struct location){ .file = reader->path },
			 "%s%s%s", node.way, *node.way ? ": " : "",
			 arena_vprintf(reader->arena, format, args));
	va_end(args);
	reader->failed = true;
}

static struct node member(struct reader *reader, struct node object, const char *key)
{
	json_t *json = json_object_get(object.json, key);

	return (struct node){ json_is_null(json) ? NULL : json,
			      arena_printf(reader->arena, "%s%s%s", object.way, *object.way ? "." : "",
					   key) };
}

static size_t length_of(struct reader *reader, struct node list)
{
	if (list.json && !json_is_array(list.json))
		fail(reader, list, "expected a list");
	return reader->failed ? 0 : json_array_size(list.json);
}

static struct node element(struct reader *reader, struct node list, size_t index)
{
	return (struct node){ json_array_get(list.json, index),
			      arena_printf(reader->arena, "%s[%zu]", list.way, index) };
}

/* Docker ignores a key that it does not know, and so a misspelt condition. */
static void check_keys(struct reader *reader, struct node object, const char *const *known)
{
	if (!json_is_object(object.json))
		fail(reader, object, "expected an object");
	for (void *at = json_object_iter(object.json); at; at = json_object_iter_next(object.json, at)) {
		const char *key = json_object_iter_key(at);
		struct suggestion near = { .word = str_of(key) };
		const char *const *name = known;

		for (; *name && strcmp(*name, key) != 0; name++)
			suggest_offer(&near, *name);
		if (!*name && strcmp(key, "comment") != 0)
			fail(reader, object, "unknown key '%s'%s", key, suggest_phrase(reader->arena, &near));
	}
}

static const char *text_of(struct reader *reader, struct node node)
{
	if (json_is_string(node.json))
		return json_string_value(node.json);
	fail(reader, node, "%s", node.json ? "expected a string" : "it is missing");
	return "";
}

static uint32_t word_of(struct reader *reader, struct node node, const struct word *words)
{
	struct suggestion near = { .word = str_of(text_of(reader, node)) };

	for (; words->name; words++) {
		if (str_is(near.word, words->name))
			return words->value;
		suggest_offer(&near, words->name);
	}
	fail(reader, node, "unknown value '%s'%s", near.word.data, suggest_phrase(reader->arena, &near));
	return 0;
}

/* An absent one is 0, as in Docker. */
static uint64_t number_of(struct reader *reader, struct node node, uint64_t most)
{
	const char *digits = json_string_value(node.json);
	bool valid = !node.json || (json_is_integer(node.json) && json_integer_value(node.json) >= 0);
	uint64_t number = (uint64_t)json_integer_value(node.json);

	if (digits && isdigit((unsigned char)*digits)) {
		char *end;

		errno = 0;
		number = strtoull(digits, &end, 10);
		valid = !errno && !*end;
	}
	if (valid && number <= most)
		return number;
	fail(reader, node, "expected a whole number from 0 to %llu", (unsigned long long)most);
	return 0;
}

static uint32_t errno_named(struct reader *reader, struct node node)
{
	const char *name = text_of(reader, node);

	for (int number = 1; number <= ERRNO_MOST; number++) {
		if (strerrorname_np(number) && strcmp(strerrorname_np(number), name) == 0)
			return (uint32_t)number;
	}
	fail(reader, node, "unknown error '%s'", name);
	return 0;
}

/* Podman's files give the error by name too. */
static uint32_t action_of(struct reader *reader, struct node object, const char *key, const char *errno_key)
{
	const struct node named = member(reader, object, errno_key);
	const struct node number = member(reader, object, arena_printf(reader->arena, "%sRet", errno_key));
	const uint32_t action = word_of(reader, member(reader, object, key), actions);

	if (action == SCMP_ACT_NOTIFY)
		fail(reader, member(reader, object, key),
		     "SCMP_ACT_NOTIFY needs a listener, and picket has none");
	if (action != SCMP_ACT_ERRNO(0) && action != SCMP_ACT_TRACE(0)) {
		if (number.json || named.json)
			fail(reader, number.json ? number : named,
			     "only SCMP_ACT_ERRNO and SCMP_ACT_TRACE return an error");
		return action;
	}
	if (number.json)
		return action | (uint32_t)number_of(reader, number, ERRNO_MOST - 1);
	return action | (named.json ? errno_named(reader, named) : EPERM);
}

static void read_architecture_list(struct reader *reader, struct node list, bool applies)
{
	for (size_t i = 0; i < length_of(reader, list); i++) {
		const uint32_t arch = word_of(reader, element(reader, list, i), architectures);

		reader->policy->has_32_bit |= applies && arch == ARCH_32;
		reader->policy->has_x32 |= applies && ARCH_HAS_X32 && arch == SCMP_ARCH_X32;
	}
}

static void read_architectures(struct reader *reader, struct node top)
{
	const struct node list = member(reader, top, "architectures");
	const struct node map = member(reader, top, "archMap");

	if (length_of(reader, list) && length_of(reader, map))
		fail(reader, top, "give 'architectures' or 'archMap', not both");
	read_architecture_list(reader, list, true);
	for (size_t i = 0; i < length_of(reader, map); i++) {
		const struct node entry = element(reader, map, i);

		check_keys(reader, entry, KEYS("architecture", "subArchitectures"));
		read_architecture_list(
			reader, member(reader, entry, "subArchitectures"),
			word_of(reader, member(reader, entry, "architecture"), architectures) == ARCH_64);
	}
}

static bool kernel_reaches(struct reader *reader, struct node version)
{
	const char *text = text_of(reader, version);
	char *dot;
	char *end = NULL;
	const unsigned long major = strtoul(text, &dot, 10);
	const unsigned long minor =
		*dot == '.' && isdigit((unsigned char)dot[1]) ? strtoul(dot + 1, &end, 10) : 0;

	if (!isdigit((unsigned char)*text) || !end || *end)
		fail(reader, version, "expected a version such as \"5.8\"");
	return reader->host->kernel_major != major ? reader->host->kernel_major > major
						   : reader->host->kernel_minor >= minor;
}

/* `includes` wants all of its conditions met, and `excludes` none. */
struct tally {
	size_t met, unmet;
};

static void count(struct tally *tally, bool is_met)
{
	tally->met += is_met;
	tally->unmet += !is_met;
}

static struct tally conditions_of(struct reader *reader, struct node object)
{
	const struct node caps = member(reader, object, "caps");
	const struct node arches = member(reader, object, "arches");
	const struct node kernel = member(reader, object, "minKernel");
	struct tally tally = { 0 };
	bool is_native = false;

	if (object.json)
		check_keys(reader, object, KEYS("caps", "arches", "minKernel"));
	for (size_t i = 0; i < length_of(reader, caps); i++)
		count(&tally,
		      reader->host->capabilities >> word_of(reader, element(reader, caps, i), capabilities) &
			      1);
	/* These are Go's names, and mean the host, whichever table a call comes through. */
	for (size_t i = 0; i < length_of(reader, arches); i++)
		is_native |= strcmp(text_of(reader, element(reader, arches, i)), ARCH_GO_NAME) == 0;
	if (length_of(reader, arches))
		count(&tally, is_native);
	if (kernel.json)
		count(&tally, kernel_reaches(reader, kernel));
	return tally;
}

static struct scmp_arg_cmp test_of(struct reader *reader, struct node object)
{
	struct scmp_arg_cmp test;

	check_keys(reader, object, KEYS("index", "value", "valueTwo", "op"));
	test.arg = (unsigned int)number_of(reader, member(reader, object, "index"), SECCOMP_ARGUMENTS - 1);
	test.op = (enum scmp_compare)word_of(reader, member(reader, object, "op"), comparisons);
	test.datum_a = number_of(reader, member(reader, object, "value"), UINT64_MAX);
	test.datum_b = number_of(reader, member(reader, object, "valueTwo"), UINT64_MAX);
	return test;
}

typedef VEC(struct scmp_arg_cmp) test_list;

/* As in runc: if two tests are on one argument, any test is enough. */
static void add_rules(struct reader *reader, struct seccomp_rule rule, const test_list *tests)
{
	unsigned int tested = 0;

	VEC_EACH(test, tests)
		tested |= 1U << test->arg;

	const bool any = (size_t)__builtin_popcount(tested) < tests->count;

	VEC_EACH(test, tests) {
		rule.test_count = any ? 0 : rule.test_count;
		rule.tests[rule.test_count++] = *test;
		if (any)
			VEC_PUSH(reader->arena, &reader->policy->rules, rule);
	}
	if (!any)
		VEC_PUSH(reader->arena, &reader->policy->rules, rule);
}

static void read_entry(struct reader *reader, struct node entry, size_t index)
{
	const struct node name = member(reader, entry, "name");
	const struct node names = member(reader, entry, "names");
	const struct node args = member(reader, entry, "args");
	struct seccomp_rule rule = { .entry = index };
	test_list tests = { 0 };

	check_keys(reader, entry,
		   KEYS("names", "name", "action", "errnoRet", "errno", "args", "includes", "excludes"));
	if (!name.json == !length_of(reader, names))
		fail(reader, entry, "%s",
		     name.json ? "give 'name' or 'names', not both" : "it names no call");
	rule.action = action_of(reader, entry, "action", "errno");
	for (size_t i = 0; i < length_of(reader, args); i++)
		VEC_PUSH(reader->arena, &tests, test_of(reader, element(reader, args, i)));

	const struct tally included = conditions_of(reader, member(reader, entry, "includes"));
	const struct tally excluded = conditions_of(reader, member(reader, entry, "excludes"));

	for (size_t i = 0; i < (name.json ? 1 : length_of(reader, names)); i++) {
		const char *call = text_of(reader, name.json ? name : element(reader, names, i));

		rule.name = arena_str(reader->arena, str_of(call)).data;
		if (reader->policy->rules.count + tests.count >= SECCOMP_RULES_MOST)
			fail(reader, entry, "a filter holds at most %d rules", SECCOMP_RULES_MOST);
		else if (!included.unmet && !excluded.met)
			add_rules(reader, rule, &tests);
	}
}

static void read_top(struct reader *reader, struct node top)
{
	const struct node flag_list = member(reader, top, "flags");
	const struct node entries = member(reader, top, "syscalls");

	/* A listener only matters to SCMP_ACT_NOTIFY. */
	check_keys(reader, top,
		   KEYS("defaultAction", "defaultErrnoRet", "defaultErrno", "architectures", "archMap",
			"flags", "syscalls", "listenerPath", "listenerMetadata"));
	reader->policy->default_action = action_of(reader, top, "defaultAction", "defaultErrno");
	read_architectures(reader, top);
	for (size_t i = 0; i < length_of(reader, flag_list); i++)
		reader->policy->flags |= word_of(reader, element(reader, flag_list, i), flags);
	for (size_t i = 0; i < length_of(reader, entries); i++)
		read_entry(reader, element(reader, entries, i), i);
}

/* An argument has 64 bits without a sign, which jansson can only read as a string. */
static void quote_long_numbers(struct str text, struct buf *out)
{
	bool in_string = false;

	for (size_t at = 0, end; at < text.len; at = end) {
		for (end = at; !in_string && end < text.len && isdigit((unsigned char)text.data[end]);)
			end++;

		const char *quote = end - at > SAFE_DIGITS ? "\"" : "";

		if (end == at)
			end = MIN(at + 1 + (text.data[at] == '\\'), text.len);
		in_string ^= text.data[at] == '"';
		buf_add_text(out, quote);
		buf_add_str(out, str_slice(text, at, end));
		buf_add_text(out, quote);
	}
}

int seccomp_json_read(struct seccomp_policy *policy, struct arena *arena, const char *path, struct str text,
		      const struct seccomp_host *host, struct diagnostics *diagnostics)
{
	struct reader reader = { policy, arena, path, host, diagnostics, false };
	const size_t start = str_starts(text, str_of(BYTE_ORDER_MARK)) ? strlen(BYTE_ORDER_MARK) : 0;
	AUTO(buf_free) struct buf quoted = { 0 };
	json_error_t error;

	quote_long_numbers(str_slice(text, start, text.len), &quoted);

	json_t *top = json_loadb(buf_str(&quoted).data, quoted.len, JSON_REJECT_DUPLICATES, &error);

	if (!top) {
		diagnose(diagnostics, CODE_ERR_VALIDATE,
			 &(struct location){ path, (uint32_t)MAX(error.line, 1),
					     (uint32_t)MAX(error.column, 1), str_of(""), 0 },
			 "not JSON: %s", error.text);
		return -EINVAL;
	}
	read_top(&reader, (struct node){ top, "" });
	json_decref(top);
	return reader.failed ? -EINVAL : 0;
}
