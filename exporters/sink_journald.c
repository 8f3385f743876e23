/* The journal's native protocol: a datagram of fields for each record. */
#include "exporters/sink_wait.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#define JOURNAL_SOCKET "/run/systemd/journal/socket"

enum {
	NAME_BYTES = 64,
	/* Of tags, of labels and of fields. journald drops an entry that has more than 1,024 in all. */
	MOST_OF_A_KIND = 300,
};

struct journald_state {
	struct sink sink;
	struct sockaddr_un address;
};

/* Leaves out a NULL. */
static void add_text(struct buf *entry, const char *name, const char *value)
{
	if (!value)
		return;
	buf_add_text(entry, name);
	if (strchr(value, '\n')) {
		const uint64_t size = htole64(strlen(value));

		buf_add_char(entry, '\n');
		buf_add(entry, &size, sizeof(size));
	} else {
		buf_add_char(entry, '=');
	}
	buf_add_text(entry, value);
	buf_add_char(entry, '\n');
}

static void add_number(struct buf *entry, const char *name, int64_t value)
{
	buf_printf(entry, "%s=%" PRId64 "\n", name, value);
}

/* A name has only capitals, digits and underscores. */
static const char *name_for(struct arena *arena, const char *prefix, const char *key)
{
	char *name = arena_printf(arena, "%s%.*s", prefix, NAME_BYTES - (int)strlen(prefix), key);

	for (char *at = name; *at; at++)
		*at = isascii(*at) && isalnum(*at) ? (char)toupper(*at) : '_';
	return name;
}

static void add_field(struct buf *entry, const char *name, const Feed__Field *field)
{
	if (field->value_case == FEED__FIELD__VALUE_TEXT)
		add_text(entry, name, field->text);
	else if (field->value_case == FEED__FIELD__VALUE_NUMBER)
		add_number(entry, name, field->number);
	else if (field->value_case == FEED__FIELD__VALUE_FLAG)
		add_text(entry, name, field->flag ? "true" : "false");
}

/* How many of a list are sent. */
static size_t allow(size_t count, size_t *left_out)
{
	const size_t allowed = MIN(count, (size_t)MOST_OF_A_KIND);

	*left_out += count - allowed;
	return allowed;
}

static void add_lists(struct buf *entry, const Feed__Record *record, struct arena *arena)
{
	Feed__Label *const *labels = record->sandbox->labels;
	size_t left_out = 0;

	for (size_t i = 0, count = allow(record->n_tags, &left_out); i < count; i++)
		add_text(entry, "PICKET_TAG", record->tags[i]);
	for (size_t i = 0, count = allow(record->sandbox->n_labels, &left_out); i < count; i++)
		add_text(entry, name_for(arena, "PICKET_LABEL_", labels[i]->key), labels[i]->value);
	for (size_t i = 0, count = allow(record->n_fields, &left_out); i < count; i++)
		add_field(entry, name_for(arena, "PICKET_FIELD_", record->fields[i]->key), record->fields[i]);
	if (left_out)
		add_number(entry, "PICKET_LEFT_OUT", (int64_t)left_out);
}

static void add_sandbox(struct buf *entry, const Feed__Sandbox *sandbox)
{
	add_text(entry, "PICKET_SANDBOX", sandbox->name);
	add_text(entry, "PICKET_SANDBOX_ID", sandbox->id);
	add_text(entry, "PICKET_LEVEL", sandbox->level);
	add_text(entry, "PICKET_IMAGE", sandbox->image);
	add_text(entry, "PICKET_POD", sandbox->pod);
	add_text(entry, "PICKET_POD_NAMESPACE", sandbox->pod_namespace);
	if (sandbox->launcher) {
		add_number(entry, "PICKET_LAUNCHER_UID", sandbox->launcher->uid);
		add_text(entry, "PICKET_LAUNCHER", sandbox->launcher->name);
	}
}

static void add_process(struct buf *entry, const Feed__Process *process)
{
	add_number(entry, "PICKET_PID", process->pid);
	add_text(entry, "PICKET_PROCESS_ID", process->id);
	add_text(entry, "PICKET_PROCESS", process->name);
	add_text(entry, "PICKET_EXECUTABLE", process->executable);
	add_text(entry, "PICKET_COMMAND_LINE", process->command_line);
	add_text(entry, "PICKET_FOLDER", process->folder);
	if (process->has_started)
		add_number(entry, "PICKET_STARTED", process->started);
	if (process->user) {
		add_number(entry, "PICKET_UID", process->user->uid);
		add_text(entry, "PICKET_USER", process->user->name);
	}
}

static void add_destination(struct buf *entry, const Feed__Destination *destination)
{
	add_text(entry, "PICKET_DESTINATION_ADDRESS", destination->address);
	add_text(entry, "PICKET_DESTINATION_NAME", destination->name);
	add_text(entry, "PICKET_DESTINATION_PROTOCOL", destination->protocol);
	if (destination->has_port)
		add_number(entry, "PICKET_DESTINATION_PORT", destination->port);
}

static void write_entry(struct buf *entry, const struct parcel *parcel, uint8_t facility)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const Feed__Record *record = parcel->record;

	add_text(entry, "MESSAGE", arena_str(&arena, parcel->text).data);
	add_number(entry, "PRIORITY", record->priority);
	add_number(entry, "SYSLOG_FACILITY", facility);
	add_text(entry, "SYSLOG_IDENTIFIER", "picket");
	add_text(entry, "PICKET_ID", record->id);
	add_text(entry, "PICKET_KIND", record_kind_name(record->kind));
	add_number(entry, "PICKET_TIME", record->time);
	add_text(entry, "PICKET_RULE", record->rule);
	add_text(entry, "PICKET_OUTCOME", record->outcome);
	add_text(entry, "PICKET_NODE", record->node);
	add_text(entry, "PICKET_CLUSTER", record->cluster);
	add_text(entry, "PICKET_POLICY", record->policy);
	add_text(entry, "PICKET_ACTION", record->action);
	add_text(entry, "PICKET_PATH", record->path);
	add_text(entry, "PICKET_CAUSE", record->cause);
	add_text(entry, "PICKET_ANCESTRY", record_ancestry(record, &arena));
	add_number(entry, "PICKET_COUNT", (int64_t)record->count);
	if (record->has_first_time)
		add_number(entry, "PICKET_FIRST_TIME", record->first_time);
	add_sandbox(entry, record->sandbox);
	if (record->n_lineage)
		add_process(entry, record->lineage[0]);
	if (record->destination)
		add_destination(entry, record->destination);
	add_lists(entry, record, &arena);
}

static int send_message(int journal, const struct msghdr *message, struct patience patience)
{
	for (;;) {
		const int got = patience_wait(patience, journal, POLLOUT);

		if (got < 0)
			return got;
		if (sendmsg(journal, message, MSG_NOSIGNAL) >= 0)
			return 0;
		if (errno != EAGAIN)
			return -errno;
	}
}

static int send_as_file(int journal, struct str entry, struct patience patience)
{
	AUTO(close_fd) int file = memfd_create("picket-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(file))] = { 0 };
	const struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	const struct cmsghdr head = { CMSG_LEN(sizeof(file)), SOL_SOCKET, SCM_RIGHTS };

	if (file < 0)
		return -errno;

	const int err = write_all(file, entry);

	if (err < 0)
		return err;
	if (fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) < 0)
		return -errno;
	memcpy(control, &head, sizeof(head));
	memcpy(control + CMSG_LEN(0), &file, sizeof(file));
	return send_message(journal, &message, patience);
}

static int send_parcel(int journal, const struct parcel *parcel, const struct sink *sink)
{
	AUTO(buf_free) struct buf entry = { 0 };
	const struct patience patience = patience_of(sink);

	write_entry(&entry, parcel, sink->settings->facility);

	struct iovec bytes = { entry.data, entry.len };
	const int err =
		send_message(journal, &(struct msghdr){ .msg_iov = &bytes, .msg_iovlen = 1 }, patience);

	return err == -EMSGSIZE || err == -ENOBUFS ? send_as_file(journal, buf_str(&entry), patience) : err;
}

/* Each batch connects anew, and so finds a journal that has started again. */
static void send_to_journald(struct sink *sink, struct delivery *delivery)
{
	const struct sockaddr_un *address = &((struct journald_state *)sink)->address;
	AUTO(close_fd) int journal = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int err = 0;

	if (journal < 0 || connect(journal, (const struct sockaddr *)address, sizeof(*address)) < 0)
		err = -errno;
	for (size_t i = 0; journal >= 0 && !err && i < delivery->count; i++) {
		err = send_parcel(journal, &delivery->parcels[i], sink);
		if (!err)
			delivery->parcels[i].fate = PARCEL_DELIVERED;
	}
	if (err < 0)
		buf_printf(&delivery->why,
			   "cannot send to %s: %s; check that journald runs, and that picket sees its socket",
			   address->sun_path, strerror(-err));
}

static int open_journald(struct sink *sink, struct buf *why)
{
	struct sockaddr_un *address = &((struct journald_state *)sink)->address;
	const char *path = sink->settings->path ?: JOURNAL_SOCKET;

	if (!*path || strlen(path) >= sizeof(address->sun_path)) {
		buf_printf(why, "the path of a socket has 1 to %zu bytes", sizeof(address->sun_path) - 1);
		return -EINVAL;
	}
	address->sun_family = AF_UNIX;
	memcpy(address->sun_path, path, strlen(path) + 1);
	return 0;
}

static void close_journald(struct sink *sink)
{
	(void)sink;
}

const struct sink_type journald_sink = {
	.size = sizeof(struct journald_state),
	.formats = FORMATS_LINES,
	.format = FORMAT_TEXT,
	.batch = 256,
	.open = open_journald,
	.send = send_to_journald,
	.close = close_journald,
};
