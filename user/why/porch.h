/* A socket in DESK_FOLDER, which anyone can reach and flood. Its callers get only a share of the loop's time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is closed. */
struct porch {
	char *path;
	int listener, epoll, timer;
	int64_t rested_at; /* when it has made up for the time that it took, in microseconds */
};

/* These two return 0 or a negative errno. */
int porch_open(struct porch *porch, const char *path);
/* As epoll_ctl(). The events of `epoll` have the descriptor as their data. */
int porch_await(const struct porch *porch, int operation, int fd, uint32_t events);
/* Readable when there is something to poll for. -1 while it is closed. */
int porch_fd(const struct porch *porch);
/* For the descriptor of each event: whether it says that someone waits to be accepted. */
bool porch_has_callers(const struct porch *porch, int fd);
/* A connection that does not block, or -1. */
int porch_accept(const struct porch *porch);
/* Closes a connection, whatever the caller has queued on it. */
void porch_hang_up(int *fd);
/* Admits nobody until the time since `start`, in microseconds, is made up for. */
void porch_rest(struct porch *porch, int64_t start);
void porch_close(struct porch *porch);
