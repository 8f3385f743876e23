#include "event/calls.h"

#include "base/machine.h"
#include "base/memo.h"
#include "event/call_table.h"
#include "lang/event_type.h"

#include <seccomp.h>
#include <stdio.h>

_Static_assert(EVENT_KINDS == EVENT_CALL + EVENT_TYPES_MAX, "a kind for each name");

/* Where Falco's name for a call is not the kernel's. */
static const struct {
	const char *falco, *kernel;
} renamed[] = {
	{ "pread", "pread64" },	 { "pwrite", "pwrite64" },   { "prlimit", "prlimit64" },
	{ "llseek", "_llseek" }, { "select", "_newselect" }, { "sysctl", "_sysctl" },
};

/* A 32-bit table has second calls with wider ids and times, which count as the plain ones. */
static const char *const endings[] = { "32", "_time64" };

static const char *name_of(enum event_kind kind)
{
	const size_t type = (size_t)kind - EVENT_CALL;

	return kind >= EVENT_CALL && type < event_type_count() ? event_type_name(type) : "";
}

static int compare_name(const void *name, const void *info)
{
	return strcmp(name, ((const struct call_info *)info)->name);
}

const struct call_info *call_info_of(enum event_kind kind)
{
	static MEMO(const struct call_info *) infos[EVENT_KINDS];

	if (kind >= EVENT_KINDS)
		return NULL;
	return MEMO_GET(&infos[kind], bsearch(name_of(kind), call_table, call_table_count,
					      sizeof(*call_table), compare_name));
}

static enum event_kind own_kind(const char *name)
{
	size_t type = 0;

	event_type_find(str_of(name), &type);
	return (enum event_kind)(EVENT_CALL + type);
}

enum event_kind secret_event_kind(void)
{
	return own_kind(SECRET_EVENT);
}

enum event_kind anomaly_event_kind(void)
{
	return own_kind(ANOMALY_EVENT);
}

const char *own_event_name(enum event_kind kind)
{
	const char *name = name_of(kind);

	return strcmp(name, SECRET_EVENT) == 0 || strcmp(name, ANOMALY_EVENT) == 0 ? name : NULL;
}

const struct call_argument *arguments_of(enum event_kind kind)
{
	static const struct call_argument of_secret[] = {
		{ .name = "kind", .form = FORM_TYPED },
		{ .name = "stream", .form = FORM_SECOND_TYPED },
		{ 0 },
	};
	static const struct call_argument of_anomaly[] = {
		{ .name = "kind", .form = FORM_TYPED },
		{ .name = "signal", .form = FORM_SECOND_TYPED },
		{ .name = "name", .form = FORM_PATH },
		{ .name = "count", .form = FORM_LONG, .fact = FACT_ANOMALY_COUNT },
		{ .name = "usual", .form = FORM_LONG, .fact = FACT_ANOMALY_USUAL },
		{ .name = "seconds", .form = FORM_LONG, .fact = FACT_ANOMALY_SECONDS },
		{ .name = "summary", .form = FORM_SECOND_PATH },
		{ 0 },
	};
	const struct call_info *info = call_info_of(kind);

	if (kind < EVENT_CALL)
		return hook_arguments[kind];
	if (info)
		return info->arguments;
	if (strcmp(name_of(kind), ANOMALY_EVENT) == 0)
		return of_anomaly;
	return strcmp(name_of(kind), SECRET_EVENT) == 0 ? of_secret : NULL;
}

struct call_shape call_shape_of(enum event_kind kind)
{
	const struct call_info *info = call_info_of(kind);
	struct call_shape shape = info ? info->shape : (struct call_shape){ 0 };

	shape.kind = (uint16_t)kind;
	for (const struct call_argument *arg = arguments_of(kind); arg && arg->name; arg++) {
		if (arg->fact < FACT_ARG0 || arg->fact > FACT_ARG5)
			continue;

		const uint8_t bit = (uint8_t)(1U << (arg->fact - FACT_ARG0));

		if (arg->form == FORM_FD || arg->form == FORM_INT)
			shape.as_int |= bit;
		else if (arg->form != FORM_LONG && arg->form != FORM_HEX)
			shape.as_unsigned |= bit;
	}
	return shape;
}

static bool is_native_call(const char *name)
{
	/* libseccomp gives a negative number to a call that 32-bit x86 reaches through another. */
	return seccomp_syscall_resolve_name_arch(ARCH_64, name) >= 0 ||
	       seccomp_syscall_resolve_name_arch(ARCH_32, name) >= 0;
}

static bool find_call_kind(const char *name, enum event_kind *kind)
{
	struct str plain = str_of(name);
	bool exists = is_native_call(name);
	size_t type;

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		if (strcmp(name, renamed[i].falco) == 0 || strcmp(name, renamed[i].kernel) == 0) {
			plain = str_of(renamed[i].falco);
			exists = true;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		const size_t len = plain.len - MIN(plain.len, strlen(endings[i]));

		if (str_is(str_slice(plain, len, plain.len), endings[i]) &&
		    event_type_find(str_slice(plain, 0, len), &type))
			plain.len = len;
	}
	/* These never return, and socketcall is seen as the call that it stands for. */
	if (str_is(plain, "exit") || str_is(plain, "exit_group") || str_is(plain, "rt_sigreturn") ||
	    str_is(plain, "sigreturn") || str_is(plain, "socketcall"))
		return false;
	if (!exists || !event_type_find(plain, &type))
		return false;
	*kind = (enum event_kind)(EVENT_CALL + type);
	return true;
}

/* EVENT_OPEN, which is no call's, for none. */
static enum event_kind kind_of_type(size_t type)
{
	enum event_kind kind;

	return find_call_kind(event_type_name(type), &kind) ? kind : EVENT_OPEN;
}

bool call_kind(const char *name, enum event_kind *kind)
{
	static MEMO(enum event_kind) kinds[EVENT_TYPES_MAX];
	size_t type;

	if (!event_type_find(str_of(name), &type))
		return find_call_kind(name, kind);

	const enum event_kind found = MEMO_GET(&kinds[type], kind_of_type(type));

	if (found != EVENT_OPEN)
		*kind = found;
	return found != EVENT_OPEN;
}

bool is_usual_kind(enum event_kind kind)
{
	const struct call_info *info = call_info_of(kind);

	return kind < EVENT_CALL || (info && !info->bulk);
}

bool is_failure_kind(enum event_kind kind)
{
	const struct call_info *info = call_info_of(kind);

	return info && info->shape.flags & CALL_FAILURES;
}

static void add_name(struct event_names *names, size_t *count, const char *name, const char *ending)
{
	char whole[64];
	size_t type;

	(void)snprintf(whole, sizeof(whole), "%s%s", name, ending);
	if (event_type_find(str_of(whole), &type))
		names->of[(*count)++] = event_type_name(type);
}

static struct event_names find_names(enum event_kind kind)
{
	static const struct event_names hooks[EVENT_CALL] = {
		[EVENT_OPEN] = { { "openat", "open", "openat2", "open_by_handle_at" } },
		[EVENT_CREATE] = { { "openat", "open", "openat2", "open_by_handle_at", "creat" } },
		[EVENT_EXEC] = { { "execve", "execveat" } },
		[EVENT_CONNECT] = { { "connect" } },
		[EVENT_FORK] = { { "clone", "clone3", "fork", "vfork" } },
		[EVENT_EXIT] = { { "procexit" } },
	};
	const char *name = name_of(kind);
	struct event_names names = { { name } };
	size_t count = 1;
	enum event_kind named;

	if (kind < EVENT_CALL)
		return hooks[kind];
	if (!call_kind(name, &named) || named != kind)
		return (struct event_names){ 0 };
	/* A failure goes by the same names as a success. */
	for (size_t hook = 0; is_failure_kind(kind) && hook < EVENT_CALL; hook++) {
		const struct event_names *family = &hooks[hook];
		bool belongs = false;

		for (count = 1; family->of[count - 1]; count++) {
			belongs |= strcmp(family->of[count - 1], name) == 0;
			names.of[count] = family->of[count - 1];
		}
		names.of[count] = NULL;
		if (belongs)
			return names;
	}
	count = 1;
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (strcmp(name, renamed[i].falco) == 0)
			add_name(&names, &count, renamed[i].kernel, "");
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		add_name(&names, &count, name, endings[i]);
	return names;
}

struct event_names event_names(enum event_kind kind)
{
	static MEMO(struct event_names) names[EVENT_KINDS];

	return kind < EVENT_KINDS ? MEMO_GET(&names[kind], find_names(kind)) : (struct event_names){ 0 };
}
