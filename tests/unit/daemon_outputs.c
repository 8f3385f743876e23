#include "base/log.h"
#include "exporters/line_queue.h"
#include "unit/compile_support.h"
#include "unit/daemon_support.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

static void close_outputs(void *outputs)
{
	outputs_close(outputs);
}

static struct outputs **opened(struct output_settings settings)
{
	struct outputs **outputs = NEW(test_arena(), struct outputs *);

	catch_stderr();
	settings.logs_to_stderr = true;
	cr_assert_eq(outputs_open(outputs, &settings), 0, "%s", read_file("stderr"));
	at_test_end(close_outputs, (void *)outputs);
	return outputs;
}

static const Feed__Record *alert_on(const char *path)
{
	const struct compiled *compiled = compile_loaded(LOAD(
		"- {rule: R, desc: d, output: 'Read %fd.name', condition: evt.type = open, priority: error}"));
	struct alert *alert = NEW(test_arena(), struct alert);

	*alert = (struct alert){ .rule = first_rule(compiled->loaded),
				 .event = open_event(compiled, path),
				 .certain = true,
				 .id = "1" };
	return alert_record(alert, &(struct alert_origin){ 0 }, test_arena());
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}

static void drain(int fd, struct buf *into)
{
	char chunk[1 << 16];

	for (ssize_t got; is_readable(fd) && (got = read(fd, chunk, sizeof(chunk))) > 0;)
		buf_add(into, chunk, (size_t)got);
}

Test(outputs, the_style_reaches_all_but_the_file_of_alerts)
{
	struct output_settings settings = { .file = test_path("file"),
					    .alerts = test_path("alerts"),
					    .style.iso_time = true };
	struct outputs *outputs = *opened(settings);

	outputs_send(outputs, alert_on("/text"));
	assert_has(read_file("file"), "+0000: Error Read /text ");
	settings.json = true;
	settings.style = (struct alert_style){
		.omits_output = true, .omits_fields = true, .omits_tags = true, .adds_message = true
	};
	settings.file = test_path("second");
	cr_assert_eq(outputs_configure(outputs, &settings), 0);
	outputs_send(outputs, alert_on("/json"));
	assert_has(read_file("second"), "\"message\":\"Read /json ");
	assert_lacks(read_file("second"), "\"output");
	assert_lacks(read_file("second"), "\"tags");
	assert_lacks(read_file("file"), "/json");
	cr_assert_eq(count_in(read_file("alerts"), "\"output_fields\""), 2);
}

Test(outputs, a_failed_reload_leaves_the_old_files)
{
	struct outputs *outputs = *opened((struct output_settings){ .file = test_path("old") });

	cr_assert_lt(outputs_configure(outputs, &(struct output_settings){ .file = test_path("new"),
									   .alerts = test_path("no/such") }),
		     0);
	outputs_send(outputs, alert_on("/a"));
	assert_has(read_file("old"), "Read /a");
	assert_has(read_file("stderr"), "no/such for alerts: No such file");

	cr_assert_eq(mkfifo(test_path("pipe"), 0600), 0);
	cr_assert_lt(outputs_configure(outputs, &(struct output_settings){ .file = test_path("pipe") }), 0);
	assert_has(read_file("stderr"), "a pipe that nobody reads");
}

Test(outputs, a_rotated_file_is_followed_at_once_or_when_asked)
{
	struct outputs *outputs =
		*opened((struct output_settings){ .file = test_path("file"), .alerts = test_path("kept") });

	cr_assert_eq(rename(test_path("file"), test_path("file.1")), 0);
	cr_assert_eq(rename(test_path("kept"), test_path("kept.1")), 0);
	outputs_send(outputs, alert_on("/before"));
	assert_has(read_file("file"), "/before");
	assert_has(read_file("kept.1"), "/before");
	outputs_reopen(outputs);
	outputs_send(outputs, alert_on("/after"));
	assert_has(read_file("kept"), "/after");
	assert_lacks(read_file("kept.1"), "/after");
}

Test(outputs, a_planted_hard_link_is_not_written_through)
{
	struct outputs *outputs = *opened((struct output_settings){ .file = test_path("file") });

	cr_assert_eq(rename(test_path("file"), test_path("file.1")), 0);
	cr_assert_eq(link(write_file("decoy", ""), test_path("file")), 0);
	outputs_send(outputs, alert_on("/a"));
	outputs_send(outputs, alert_on("/b"));
	cr_assert_str_empty(read_file("decoy"));
	assert_has(read_file("file.1"), "Read /b");
	cr_assert_eq(count_in(read_file("stderr"), "several hard links"), 1);
}

static void stall_and_resume(int reader, int writer)
{
	AUTO(buf_free) struct buf text = { 0 };
	const Feed__Record *alert = alert_on(repeated("/long", 2000));
	size_t sent = 0;

	cr_assert_eq(dup2(writer, STDOUT_FILENO), STDOUT_FILENO);

	struct outputs *outputs = *opened((struct output_settings){ .to_stdout = true });

	for (; outputs_lost(outputs, OUTPUT_STDOUT) < 3; sent++) {
		cr_assert_lt(sent, 1000);
		outputs_send(outputs, alert);
	}
	cr_assert_not(fcntl(STDOUT_FILENO, F_GETFL) & O_NONBLOCK);
	cr_assert_not(is_readable(outputs_fd(outputs)));
	outputs_flush(outputs, 10);
	for (drain(reader, &text); is_readable(outputs_fd(outputs)); drain(reader, &text))
		outputs_poll(outputs);

	const size_t line = strcspn(buf_str(&text).data, "\n") + 1;

	cr_assert_eq(text.len, (sent - 3) * line);
	cr_assert_gt(text.len, LINE_QUEUE_BYTES - line);
	cr_assert_eq(memcmp(text.data, text.data + line, text.len - line), 0);
	cr_assert_eq(count_in(read_file("stderr"), "'stdout' is losing lines: its reader does not keep up"),
		     1);
}

Test(outputs, a_stalled_pipe_loses_whole_lines_and_counts_them)
{
	int ends[2];

	cr_assert_eq(pipe(ends), 0);
	stall_and_resume(ends[0], ends[1]);
}

Test(outputs, a_stalled_socket_loses_whole_lines_and_counts_them)
{
	int ends[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	stall_and_resume(ends[0], ends[1]);
}

Test(outputs, a_closed_reader_is_counted_and_told_at_the_end)
{
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	cr_assert_eq(pipe(ends), 0);
	cr_assert_eq(dup2(ends[1], STDOUT_FILENO), STDOUT_FILENO);

	struct outputs **outputs =
		opened((struct output_settings){ .to_stdout = true, .file = test_path("file") });

	close(ends[0]);
	outputs_send(*outputs, alert_on("/a"));
	outputs_send(*outputs, alert_on("/b"));
	cr_assert_not(is_readable(outputs_fd(*outputs)));
	outputs_close(outputs);
	assert_has(read_file("file"), "/b");
	cr_assert_str_eq(read_file("stderr"), "picket: the output 'stdout' is losing lines: Broken pipe\n"
					      "picket: the output 'stdout' lost 2 lines\n");
}

static int listen_for_syslog(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path("log"));
	unlink(address.sun_path);
	cr_assert_geq(fd, 0);
	cr_assert_eq(bind(fd, (const struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

Test(outputs, syslog_gets_the_priority_and_may_come_and_go)
{
	struct outputs *outputs = *opened((struct output_settings){
		.to_syslog = true, .logs_to_syslog = true, .syslog_socket = test_path("log") });
	const Feed__Record *alert = alert_on("/a");

	outputs_send(outputs, alert);
	cr_assert_eq(count_in(read_file("stderr"), "'syslog' is losing lines: No such file"), 1);

	const uint64_t lost = outputs_lost(outputs, OUTPUT_SYSLOG);

	for (int life = 0; life < 2; life++) {
		AUTO(close_fd) int listener = listen_for_syslog();
		AUTO(buf_free) struct buf text = { 0 };

		for (int i = 0; i < 1000; i++)
			outputs_send(outputs, alert);
		log_line("a message");
		for (drain(listener, &text); is_readable(outputs_fd(outputs)); drain(listener, &text))
			outputs_poll(outputs);
		cr_assert_eq(count_in(text.data, "<11>"), 1000);
		cr_assert_eq(count_in(text.data, "<14>"), 1);
		assert_has(text.data, textf(" picket[%d]: a message", getpid()));
		assert_lacks(text.data, "\n");
	}
	cr_assert_eq(outputs_lost(outputs, OUTPUT_SYSLOG), lost);
}
