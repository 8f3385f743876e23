/*
 * A terminal of the command's own, whose output picket can read. The caller's is made raw, and its keys and
 * size are passed on.
 */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

/* A zeroed struct is closed, and every call on it does nothing. */
struct terminal {
	bool is_open;
	int master, slave; /* while picket holds the slave, a command that closes it is not hung up */
	int outer;
	char path[32];
	struct termios modes; /* of the caller's, as they were */
	bool is_raw, input_ended;
	size_t sent, held;
	char keys[PIPE_BUF];
};

/* Opens none unless stdin and stdout are the terminal of a job in the foreground. 0 or a negative errno. */
int terminal_open(struct terminal *terminal);
/* Whether the descriptor leads to the caller's terminal. */
bool terminal_stands_for(const struct terminal *terminal, int fd);
/* Lets the command's user open it by name. */
void terminal_give_to(const struct terminal *terminal, uid_t user);
/* In the child, which becomes the leader of a session. 0 or a negative errno. */
int terminal_enter(const struct terminal *terminal);
/* Gives the caller's terminal the modes and the command's the size that they should have now. */
void terminal_tend(struct terminal *terminal);
/* terminal_pump() takes it after poll(). */
struct pollfd terminal_wait(const struct terminal *terminal);
void terminal_pump(struct terminal *terminal, const struct pollfd *wait);
/* Puts the caller's modes back, and reads no more keys. */
void terminal_restore(struct terminal *terminal);
void terminal_close(struct terminal *terminal);
