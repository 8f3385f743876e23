#include "alert/alert_file.h"

#include <errno.h>
#include <fcntl.h>

int alert_file_open(struct alert_file *sink, const char *path)
{
	sink->fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	return sink->fd < 0 ? -errno : 0;
}

void alert_file_send(struct alert_file *sink, const struct alert *alert)
{
	AUTO(buf_free) struct buf line = { 0 };

	if (sink->fd < 0)
		return;
	sink->format(alert, &line);

	const int err = write_all(sink->fd, buf_str(&line));

	if (err < 0) {
		sink->failures++;
		sink->last_error = err;
	}
}
