/* What Docker's socket says. Only its list is asked for: `inspect` waits until the container has started. */
#pragma once

#include "container/runtime_socket.h"
#include "event/container.h"

/* Gives 0 with KNOWS_ALL, -ESRCH if Docker has no such container, or the socket's error. */
int docker_describe(struct runtime_socket *socket, struct container *container);
/* Appends "docker VERSION". */
int docker_version(struct runtime_socket *socket, struct buf *version);

/* The lists that hold the container and its pod's pause. These give 0, -ESRCH or -EBADMSG. */
int docker_take_container(struct container *container, struct str reply);
int docker_take_pod(struct container *container, struct str reply);
