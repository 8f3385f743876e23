#include "proxy/sender.h"

#include "sandbox/folder.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/stat.h>

enum {
	DESCRIPTORS_MOST = 16384, /* that one search reads */
	REPLY_BYTES = 2048,
};

struct socket_facts {
	uint64_t cgroup; /* in which it was made */
	uint32_t inode;
	uid_t uid;
};

struct search {
	struct arena arena;
	struct socket_facts socket;
	struct str link;
	size_t descriptors;
	struct sender sender;
};

static bool ask_kernel(uint16_t its_port, uint16_t relay_port, struct socket_facts *facts)
{
	const struct {
		struct nlmsghdr head;
		struct inet_diag_req_v2 body;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .id = { .idiag_sport = htons(its_port),
			  .idiag_dport = htons(relay_port),
			  .idiag_src = { htonl(INADDR_LOOPBACK) },
			  .idiag_dst = { htonl(INADDR_LOOPBACK) },
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr head;
		struct inet_diag_msg body;
		struct rtattr attributes[REPLY_BYTES / sizeof(struct rtattr)];
	} reply;
	AUTO(close_fd) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	const ssize_t got = fd < 0 || send(fd, &request, sizeof(request), 0) < 0
				    ? -1
				    : recv(fd, &reply, sizeof(reply), MSG_DONTWAIT);
	ssize_t left = got - (ssize_t)offsetof(__typeof__(reply), attributes);

	/* For want of a connection the kernel gives a listener on that port. */
	if (left < 0 || reply.head.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
	    reply.body.id.idiag_dport != htons(relay_port))
		return false;
	*facts = (struct socket_facts){ .inode = reply.body.idiag_inode, .uid = reply.body.idiag_uid };
	for (struct rtattr *one = reply.attributes; RTA_OK(one, left); one = RTA_NEXT(one, left))
		if (one->rta_type == INET_DIAG_CGROUP_ID && RTA_PAYLOAD(one) == sizeof(facts->cgroup))
			memcpy(&facts->cgroup, RTA_DATA(one), sizeof(facts->cgroup));
	return facts->cgroup;
}

static bool holds_socket(struct search *search, pid_t pid)
{
	AUTO(folder_close)
	DIR *list = folder_list(AT_FDCWD, arena_printf(&search->arena, "/proc/%d/fd", pid));
	const int folder = list ? dirfd(list) : -1;
	char link[32];

	if (folder < 0)
		return false;
	for (const char *name;
	     ++search->descriptors < DESCRIPTORS_MOST && (name = folder_next(list, DT_LNK));) {
		const ssize_t len = readlinkat(folder, name, link, sizeof(link));

		if (len > 0 && str_equal((struct str){ link, (size_t)len }, search->link))
			return true;
	}
	return false;
}

static void search_cgroup(const char *path, void *context)
{
	struct search *search = context;
	struct stat status;

	if (stat(path, &status) < 0 || status.st_ino != search->socket.cgroup)
		return;
	search->sender.side = SENDER_INSIDE;
	if (search->sender.pid && holds_socket(search, search->sender.pid))
		return;
	search->sender.pid = 0;
	for (char *rest = cgroup_read(&search->arena, path, "cgroup.procs");
	     rest && !search->sender.pid && search->descriptors < DESCRIPTORS_MOST;) {
		const pid_t pid = (pid_t)strtol(strsep(&rest, "\n"), NULL, 10);

		if (pid > 0 && holds_socket(search, pid))
			search->sender.pid = pid;
	}
}

struct sender sender_find(const struct cgroup *sandbox, uint16_t its_port, uint16_t relay_port, pid_t likely)
{
	struct search search = { .sender = { .side = SENDER_OUTSIDE, .pid = likely } };

	if (!ask_kernel(its_port, relay_port, &search.socket))
		return (struct sender){ .side = SENDER_UNKNOWN };
	search.sender.uid = search.socket.uid;
	search.link = str_of(arena_printf(&search.arena, "socket:[%u]", search.socket.inode));
	cgroup_each(sandbox->path, search_cgroup, &search);
	arena_free(&search.arena);
	return search.sender;
}
