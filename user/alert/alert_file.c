#include "alert/alert_file.h"

#include <errno.h>
#include <fcntl.h>

int alert_file_open(struct alert_file *file, const char *path)
{
	file->fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	return file->fd < 0 ? -errno : 0;
}

void alert_file_send(struct alert_file *file, const Feed__Record *record)
{
	AUTO(buf_free) struct buf line = { 0 };

	if (file->fd < 0)
		return;
	/* So that a replay gives the lines of its run. */
	if (!file->chain.stream)
		file->chain.stream = strtoull(record->sandbox->id, NULL, 16);
	if (file->is_json)
		chain_write(&file->chain, FORMAT_FALCO, (struct alert_style){ 0 }, record, &line);
	else
		format_text(record, &(struct framing){ 0 }, &line);
	buf_add_char(&line, '\n');

	const int err = write_all(file->fd, buf_str(&line));

	if (err < 0) {
		file->failures++;
		file->last_error = err;
	}
}
