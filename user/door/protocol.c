#include "door/protocol.h"

#include "control/server.h"
#include "why/protocol.h"

#include <errno.h>

union rights {
	struct cmsghdr head;
	char room[CMSG_SPACE(DOOR_FDS_MOST * sizeof(int))];
};

const char *door_path(struct arena *arena)
{
	return arena_printf(arena, "%s.door", desk_path(CONTROL_DAEMON, arena));
}

int door_send(int socket, struct str head, struct str rest, const int *fds, size_t count)
{
	struct iovec parts[] = { { (void *)head.data, head.len }, { (void *)rest.data, rest.len } };
	union rights rights = { .room = { 0 } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	if (count > DOOR_FDS_MOST)
		return -EINVAL;
	if (count) {
		rights.head = (struct cmsghdr){ .cmsg_len = CMSG_LEN(count * sizeof(int)),
						.cmsg_level = SOL_SOCKET,
						.cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(&rights.head), fds, count * sizeof(int));
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

ssize_t door_receive(int socket, void *packet, size_t room, int *fds, size_t count)
{
	union rights rights = { .room = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ packet, room },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen =
					  CMSG_LEN(MIN(count, (size_t)DOOR_FDS_MOST) * sizeof(int)) };
	const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_TRUNC | MSG_CMSG_CLOEXEC));

	for (size_t i = 0; i < count; i++)
		fds[i] = -1;
	if (size < 0)
		return -errno;
	if (CMSG_FIRSTHDR(&message) && rights.head.cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(&rights.head), rights.head.cmsg_len - CMSG_LEN(0));
	return size;
}

int door_answer(int socket, enum door_status status, const char *text, int fd)
{
	const struct door_answer answer = { .version = DOOR_VERSION, .status = (uint8_t)status };

	return door_send(socket, (struct str){ (const char *)&answer, sizeof(answer) },
			 (struct str){ text, strnlen(text, DOOR_TEXT_MOST) }, &fd, fd >= 0);
}
