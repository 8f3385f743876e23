/* Tells systemd how the daemon is, by the protocol of sd_notify(3). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
	NOTIFY_STATUS_ROOM = 256,
	NOTIFY_RELOAD_SECONDS = 600, /* the watchdog's patience during a reload */
};

/* A zeroed struct tells nobody. */
struct notifier {
	struct sockaddr_un address;
	socklen_t address_size; /* 0 without a service manager */
	int fd;
	uint64_t watchdog_us;		 /* or 0 */
	char status[NOTIFY_STATUS_ROOM]; /* as last told */
};

/*
 * Takes the manager's variables out of the environment, so that no child speaks for the daemon. The caller
 * must have one thread. Logs a failure.
 */
int notify_open(struct notifier *notifier);
void notify_close(struct notifier *notifier);

/* After the start, and after each reload, failed or not. */
void notify_ready(struct notifier *notifier, const char *status);
/* The loop stands still until notify_ready(). */
void notify_reloading(struct notifier *notifier);
/* For once a second, from the loop, so that one that hangs is restarted. */
void notify_alive(struct notifier *notifier, const char *status);
void notify_stopping(struct notifier *notifier);
