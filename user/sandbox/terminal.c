#include "sandbox/terminal.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static bool is_in_foreground(int fd)
{
	return tcgetpgrp(fd) == getpgrp();
}

static void copy_size(const struct terminal *terminal)
{
	struct winsize size;

	/* The kernel signals only a change. */
	if (ioctl(terminal->outer, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

static int open_ends(struct terminal *terminal)
{
	terminal->outer = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (terminal->outer < 0)
		return -errno;
	terminal->master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (terminal->master < 0 || unlockpt(terminal->master) < 0 ||
	    ptsname_r(terminal->master, terminal->path, sizeof(terminal->path)) != 0)
		return -errno;
	terminal->slave = open(terminal->path, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (terminal->slave < 0 || tcgetattr(terminal->outer, &terminal->modes) < 0 ||
	    tcsetattr(terminal->slave, TCSANOW, &terminal->modes) < 0)
		return -errno;
	copy_size(terminal);
	return 0;
}

int terminal_open(struct terminal *terminal)
{
	if (!is_in_foreground(STDIN_FILENO) || !is_in_foreground(STDOUT_FILENO))
		return 0;
	*terminal = (struct terminal){ .is_open = true, .master = -1, .slave = -1, .outer = -1 };

	const int err = open_ends(terminal);

	if (err < 0)
		terminal_close(terminal);
	return err;
}

/* Only the controlling terminal tells its session. */
bool terminal_stands_for(const struct terminal *terminal, int fd)
{
	return terminal->is_open && tcgetsid(fd) >= 0 && tcgetsid(fd) == tcgetsid(terminal->outer);
}

void terminal_give_to(const struct terminal *terminal, uid_t user)
{
	if (terminal->is_open)
		(void)!fchown(terminal->slave, user, (gid_t)-1);
}

int terminal_enter(const struct terminal *terminal)
{
	if (terminal->is_open && (setsid() < 0 || ioctl(terminal->slave, TIOCSCTTY, 0) < 0 ||
				  dup2(terminal->slave, STDIN_FILENO) < 0))
		return -errno;
	return 0;
}

/* A shell resets the modes of a job that stops, so they are compared each time. */
void terminal_tend(struct terminal *terminal)
{
	struct termios wanted = terminal->modes;
	struct termios inner;
	struct termios outer;

	if (!terminal->is_open || terminal->input_ended)
		return;
	copy_size(terminal);
	terminal->is_raw = is_in_foreground(terminal->outer);
	if (!terminal->is_raw || tcgetattr(terminal->slave, &inner) < 0 ||
	    tcgetattr(terminal->outer, &outer) < 0)
		return;
	cfmakeraw(&wanted);
	/* picket's own lines need their carriage returns, unless the command draws on the whole screen. */
	if (inner.c_oflag & OPOST && inner.c_oflag & ONLCR)
		wanted.c_oflag = terminal->modes.c_oflag;
	if (outer.c_iflag != wanted.c_iflag || outer.c_oflag != wanted.c_oflag ||
	    outer.c_lflag != wanted.c_lflag)
		tcsetattr(terminal->outer, TCSANOW, &wanted);
}

struct pollfd terminal_wait(const struct terminal *terminal)
{
	if (!terminal->is_open || terminal->input_ended)
		return (struct pollfd){ .fd = -1 };
	if (terminal->held)
		return (struct pollfd){ .fd = terminal->master, .events = POLLOUT };
	return (struct pollfd){ .fd = terminal->is_raw ? terminal->outer : -1, .events = POLLIN };
}

static void take_keys(struct terminal *terminal)
{
	int waiting = 0;

	/* The descriptor blocks, and a shell may have taken the keys while picket was stopped. */
	if (ioctl(terminal->outer, FIONREAD, &waiting) < 0) {
		terminal->input_ended = true;
	} else if (waiting) {
		const ssize_t got = read(terminal->outer, terminal->keys, sizeof(terminal->keys));

		terminal->held = got > 0 ? (size_t)got : 0;
	}
}

void terminal_pump(struct terminal *terminal, const struct pollfd *wait)
{
	terminal_tend(terminal);
	if (!wait->revents)
		return;
	if (!terminal->held) {
		take_keys(terminal);
		return;
	}

	const ssize_t put =
		write(terminal->master, terminal->keys + terminal->sent, terminal->held - terminal->sent);

	terminal->sent += put > 0 ? (size_t)put : 0;
	if (terminal->sent == terminal->held || (put < 0 && errno != EAGAIN))
		terminal->sent = terminal->held = 0;
}

void terminal_restore(struct terminal *terminal)
{
	if (terminal->is_raw && is_in_foreground(terminal->outer))
		tcsetattr(terminal->outer, TCSANOW, &terminal->modes);
	terminal->is_raw = false;
	terminal->input_ended = true;
}

void terminal_close(struct terminal *terminal)
{
	if (!terminal->is_open)
		return;
	terminal_restore(terminal);
	close_fd(&terminal->master);
	close_fd(&terminal->slave);
	close_fd(&terminal->outer);
	terminal->is_open = false;
}
