/* What containerd and CRI-O tell kubelet. Only lists are asked for: they do not wait for a container's start.
 */
#pragma once

#include "container/runtime_socket.h"
#include "event/container.h"

/* Gives 0 with KNOWS_ALL, -ESRCH if the runtime has no such container, or the socket's error. */
int cri_describe(struct runtime_socket *socket, struct container *container);
/* Appends "NAME VERSION". */
int cri_version(struct runtime_socket *socket, struct buf *version);

/* The replies of ListContainers and of ListPodSandbox. These give 0, -ESRCH or -EBADMSG. */
int cri_take_container(struct container *container, struct str reply);
int cri_take_pod(struct container *container, struct str reply);
