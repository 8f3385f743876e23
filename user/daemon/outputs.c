#include "daemon/outputs.h"

#include "base/log.h"
#include "exporters/chain.h"
#include "exporters/line_queue.h"
#include "policy/held_output.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>

enum {
	FILE_MODE = 0600,	 /* alerts quote command lines */
	SYSLOG_BYTES = 64 << 10, /* a longer datagram may not fit the socket's buffer */
};

struct channel {
	struct line_queue queue;
	struct chain chain; /* of its JSON */
	bool is_polled;
	bool has_complained; /* of the losses that are going on */
	bool is_astray;	     /* its path could not be opened again */
};

struct outputs {
	struct arena arena; /* the texts of the settings */
	struct output_settings settings;
	struct channel channels[OUTPUT_KINDS];
	int epoll;
};

const char *output_name(enum output_kind kind)
{
	static const char *const names[OUTPUT_KINDS] = {
		[OUTPUT_STDOUT] = "stdout", [OUTPUT_FILE] = "file",  [OUTPUT_SYSLOG] = "syslog",
		[OUTPUT_ALERTS] = "alerts", [OUTPUT_LOG] = "stderr",
	};

	return names[kind];
}

/* A descriptor stays in the set only while lines wait, since a broken one is always ready. */
static void set_polled(struct outputs *outputs, struct channel *channel, bool wanted)
{
	if (channel->is_polled != wanted &&
	    epoll_ctl(outputs->epoll, wanted ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, channel->queue.fd,
		      &(struct epoll_event){ .events = EPOLLOUT }) == 0)
		channel->is_polled = wanted;
}

static void look_after(struct outputs *outputs, enum output_kind kind)
{
	struct channel *channel = &outputs->channels[kind];
	const int err = channel->queue.error;
	const bool is_news = err && !channel->has_complained;

	set_polled(outputs, channel, line_queue_waits(&channel->queue));
	channel->has_complained = err;
	if (is_news && kind != OUTPUT_LOG)
		log_line("the output '%s' is losing lines: %s", output_name(kind),
			 err == -ENOBUFS ? "its reader does not keep up" : strerror(-err));
}

static void add_line(struct outputs *outputs, enum output_kind kind, struct str line)
{
	line_queue_add(&outputs->channels[kind].queue, line);
	look_after(outputs, kind);
}

/* As syslog(3) would, which waits for a slow listener. */
static void add_to_syslog(struct outputs *outputs, int level, struct str message)
{
	AUTO(buf_free) struct buf line = { 0 };
	const time_t now = time(NULL);
	struct tm local = { 0 };
	char stamp[32] = "";

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%b %e %T", &local);
	buf_printf(&line, "<%d>%s picket[%d]: ", LOG_USER | level, stamp, getpid());
	buf_add_str(&line, str_slice(message, 0, MIN(message.len, (size_t)SYSLOG_BYTES)));
	buf_add_char(&line, '\n');
	add_line(outputs, OUTPUT_SYSLOG, buf_str(&line));
}

static void take_log(struct str message, void *context)
{
	struct outputs *outputs = context;
	AUTO(buf_free) struct buf line = { 0 };

	buf_printf(&line, LOG_PREFIX "%.*s\n", (int)message.len, message.data);
	add_line(outputs, OUTPUT_LOG, buf_str(&line));
	if (outputs->settings.logs_to_syslog)
		add_to_syslog(outputs, LOG_INFO, message);
}

static int open_file(const char *path, bool complains, int *fd)
{
	AUTO(output_release) struct held_output held = { .fd = -1 };
	const int err = output_hold_nonblocking(&held, path, FILE_MODE);

	if (!err)
		*fd = move_fd(&held.fd);
	else if (complains && err == -ENXIO)
		log_line("cannot open %s for alerts: it is a socket, or a pipe that nobody reads", path);
	else if (complains)
		output_complain(&held, err, path, "alerts");
	return err;
}

/* -1 closes it. */
static void set_file(struct outputs *outputs, enum output_kind kind, int fd)
{
	struct channel *channel = &outputs->channels[kind];

	set_polled(outputs, channel, false);
	channel->is_astray = false;
	if (fd < 0)
		line_queue_close(&channel->queue);
	else
		line_queue_take_file(&channel->queue, fd);
	look_after(outputs, kind);
}

static void reopen(struct outputs *outputs, enum output_kind kind, const char *path)
{
	struct channel *channel = &outputs->channels[kind];
	int fd = -1;

	if (!path)
		return;
	if (open_file(path, !channel->is_astray, &fd) < 0)
		channel->is_astray = true;
	else
		set_file(outputs, kind, fd);
}

void outputs_reopen(struct outputs *outputs)
{
	reopen(outputs, OUTPUT_FILE, outputs->settings.file);
	reopen(outputs, OUTPUT_ALERTS, outputs->settings.alerts);
}

static bool leads_to(const char *path, int fd)
{
	struct stat named;
	struct stat held;

	return stat(path, &named) == 0 && fstat(fd, &held) == 0 && named.st_dev == held.st_dev &&
	       named.st_ino == held.st_ino;
}

/* The channels that no path of the user's names. Once open they stay so, and the settings say who writes. */
static int open_standard(struct outputs *outputs, const struct output_settings *settings)
{
	struct line_queue *out = &outputs->channels[OUTPUT_STDOUT].queue;
	struct line_queue *system = &outputs->channels[OUTPUT_SYSLOG].queue;
	int err = 0;

	if (settings->to_stdout && out->fd < 0)
		err = line_queue_open_stream(out, STDOUT_FILENO);
	if (err < 0)
		return log_errno(err, "cannot write alerts to stdout");
	if ((settings->to_syslog || settings->logs_to_syslog) && system->fd < 0)
		err = line_queue_open_datagrams(system, settings->syslog_socket);
	return err < 0 ? log_errno(err, "cannot open a socket for syslog") : 0;
}

static void set_stderr(struct outputs *outputs, bool wanted)
{
	struct channel *channel = &outputs->channels[OUTPUT_LOG];

	/* If stderr is closed, there is nowhere to say so. */
	if (wanted && channel->queue.fd < 0)
		line_queue_open_stream(&channel->queue, STDERR_FILENO);
	if (!wanted) {
		set_polled(outputs, channel, false);
		line_queue_close(&channel->queue);
	}
}

static const char *copy_of(struct arena *arena, const char *text)
{
	return text ? arena_str(arena, str_of(text)).data : NULL;
}

int outputs_configure(struct outputs *outputs, const struct output_settings *settings)
{
	AUTO(close_fd) int file = -1;
	AUTO(close_fd) int alerts = -1;
	int err = open_standard(outputs, settings);

	if (!err && settings->file)
		err = open_file(settings->file, true, &file);
	if (!err && settings->alerts)
		err = open_file(settings->alerts, true, &alerts);
	if (err < 0)
		return err;

	AUTO(arena_free) struct arena old = outputs->arena;

	outputs->arena = (struct arena){ 0 };
	outputs->settings = *settings;
	outputs->settings.file = copy_of(&outputs->arena, settings->file);
	outputs->settings.alerts = copy_of(&outputs->arena, settings->alerts);
	outputs->settings.syslog_socket = copy_of(&outputs->arena, settings->syslog_socket);
	set_stderr(outputs, settings->logs_to_stderr);
	set_file(outputs, OUTPUT_FILE, move_fd(&file));
	set_file(outputs, OUTPUT_ALERTS, move_fd(&alerts));
	return 0;
}

int outputs_open(struct outputs **outputs, const struct output_settings *settings)
{
	AUTO(outputs_close) struct outputs *made = must_realloc(NULL, 1, sizeof(*made));

	*made = (struct outputs){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
		made->channels[kind].queue.fd = -1;

	const int err = made->epoll < 0 ? log_errno(-errno, "cannot wait for outputs")
					: outputs_configure(made, settings);

	if (err < 0)
		return err;
	log_divert(take_log, made);
	*outputs = made;
	made = NULL;
	return 0;
}

static void add_record(struct outputs *outputs, enum output_kind kind, const Feed__Record *record)
{
	const struct output_settings *settings = &outputs->settings;
	const struct alert_style style = kind == OUTPUT_ALERTS ? (struct alert_style){ 0 } : settings->style;
	AUTO(buf_free) struct buf line = { 0 };

	if (settings->json || kind == OUTPUT_ALERTS)
		chain_write(&outputs->channels[kind].chain, FORMAT_FALCO, style, record, &line);
	else
		format_text(record, &(struct framing){ .style = style }, &line);
	if (kind == OUTPUT_SYSLOG) {
		add_to_syslog(outputs, (int)record->priority, buf_str(&line));
		return;
	}
	buf_add_char(&line, '\n');
	add_line(outputs, kind, buf_str(&line));
}

void outputs_send(struct outputs *outputs, const Feed__Record *record)
{
	const struct output_settings *settings = &outputs->settings;

	if (settings->alerts)
		add_record(outputs, OUTPUT_ALERTS, record);
	if (settings->file && !settings->keeps_file_open &&
	    !leads_to(settings->file, outputs->channels[OUTPUT_FILE].queue.fd))
		reopen(outputs, OUTPUT_FILE, settings->file);
	if (settings->file)
		add_record(outputs, OUTPUT_FILE, record);
	if (settings->to_stdout)
		add_record(outputs, OUTPUT_STDOUT, record);
	if (settings->to_syslog)
		add_record(outputs, OUTPUT_SYSLOG, record);
}

int outputs_fd(const struct outputs *outputs)
{
	return outputs->epoll;
}

void outputs_poll(struct outputs *outputs)
{
	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++) {
		line_queue_pump(&outputs->channels[kind].queue);
		look_after(outputs, kind);
	}
}

uint64_t outputs_lost(const struct outputs *outputs, enum output_kind kind)
{
	return outputs->channels[kind].queue.lost;
}

bool outputs_are_behind(const struct outputs *outputs)
{
	for (enum output_kind kind = 0; kind < OUTPUT_LOG; kind++) {
		const struct line_queue *queue = &outputs->channels[kind].queue;

		if (queue->lines.len - queue->head > LINE_QUEUE_BYTES / 2)
			return true;
	}
	return false;
}

static bool has_lines(const struct outputs *outputs)
{
	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
		if (line_queue_waits(&outputs->channels[kind].queue))
			return true;
	return false;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000) + (now.tv_nsec / 1000000);
}

void outputs_flush(struct outputs *outputs, int timeout_ms)
{
	const int64_t deadline = now_ms() + timeout_ms;

	outputs_poll(outputs);
	for (int64_t left; has_lines(outputs) && (left = deadline - now_ms()) > 0;) {
		poll(&(struct pollfd){ .fd = outputs->epoll, .events = POLLIN }, 1, (int)left);
		outputs_poll(outputs);
	}
}

void outputs_close(struct outputs **outputs)
{
	struct outputs *gone = *outputs;

	if (!gone)
		return;
	_Static_assert(OUTPUT_LOG == OUTPUT_KINDS - 1, "stderr has to close last");
	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++) {
		set_polled(gone, &gone->channels[kind], false);
		line_queue_close(&gone->channels[kind].queue);
		if (outputs_lost(gone, kind))
			log_line("the output '%s' lost %" PRIu64 " line%s", output_name(kind),
				 outputs_lost(gone, kind), outputs_lost(gone, kind) == 1 ? "" : "s");
	}
	log_divert(NULL, NULL);
	close_fd(&gone->epoll);
	arena_free(&gone->arena);
	free(gone);
	*outputs = NULL;
}
