#include "proxy/proxy.h"

#include "base/log.h"
#include "kernel/network_setting.h"
#include "kernel/sandboxes.h"
#include "sandbox/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	NOBODY = 65534,
	GREETING_MS = 30000,
	QUESTIONS_A_POLL = 16,
};

/*
 * A socket belongs to the cgroup in which it was made. So to the kernel the relay is a server of the
 * sandbox's own: it needs no entry, outsiders cannot reach it, and `isolated` cuts it. Gives it, or a
 * negative errno.
 */
static int make_socket_in(const struct cgroup *cgroup)
{
	struct request unused = { 0 };
	int ends[2];
	int fd;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int own_end = ends[0];
	AUTO(close_fd) int other_end = ends[1];
	const pid_t pid = cgroup_fork(cgroup);

	if (pid < 0)
		return pid;
	if (pid == 0) {
		fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
		_exit(fd < 0 ? errno : -companion_send(other_end, &unused, fd));
	}

	int status = 0;

	close_fd(&other_end);
	companion_receive(own_end, &unused, &fd);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return fd >= 0 ? fd : -(WEXITSTATUS(status) ?: EPIPE);
}

int proxy_open(struct proxy *proxy, struct profile *profile, const struct cgroup *cgroup)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	if (!profile->network.proxy.is_used)
		return 0;

	AUTO(close_fd) int listener = make_socket_in(cgroup);

	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, SOMAXCONN) < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		return log_errno(listener < 0 ? listener : -errno,
				 "cannot listen on 127.0.0.1 for the proxy's relay");
	*proxy = (struct proxy){ .policy = &profile->network,
				 .cgroup = cgroup,
				 .user = &profile->privileges.user,
				 .listener = move_fd(&listener),
				 .link = -1,
				 .relay = -1,
				 .port = ntohs(address.sin_port) };
	profile_point_at_relay(profile, proxy->port);
	return 0;
}

/* The exec leaves behind picket's memory, in which the kernel's own tables are mapped. */
static _Noreturn void become_relay(const int given[static RELAY_FDS_END])
{
	int moved[RELAY_FDS_END];
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setsid();
	for (int fd = 0; fd < RELAY_FDS_END; fd++)
		moved[fd] = fcntl(given[fd], F_DUPFD, RELAY_FDS_END);
	for (int fd = 0; fd < RELAY_FDS_END; fd++)
		if (dup2(moved[fd], fd) < 0)
			_exit(EXIT_FAILURE);
	closefrom(RELAY_FDS_END);
	if (chdir("/") == 0)
		execve("/proc/self/exe", (char *[]){ RELAY_NAME, NULL }, (char *[]){ NULL });
	_exit(EXIT_FAILURE);
}

/* A member's relay stays under whatever holds for the member. Limits may have moved that one to the annex. */
static pid_t fork_beside_caller(struct proxy *proxy)
{
	AUTO(cgroup_close) struct cgroup annex = CGROUP_NONE;

	if (!proxy->members) {
		const pid_t pid = fork();

		return pid < 0 ? -errno : pid;
	}
	return cgroup_fork(cgroup_open(arena_printf(&proxy->arena, "%s/" CGROUP_ANNEX, proxy->members->path),
				       &annex) == 0
				   ? &annex
				   : proxy->members);
}

static int spawn(struct proxy *proxy)
{
	AUTO(close_fd) int sandboxes = sandboxes_open_read_only(proxy->guard);
	AUTO(close_fd) int escorts = sandboxes_open_read_only(proxy->daemons ?: proxy->guard);
	AUTO(close_fd) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	int ends[2];

	if (sandboxes < 0 || escorts < 0)
		return MIN(sandboxes, escorts);
	if (nothing < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	proxy->link = ends[0];

	AUTO(close_fd) int other_end = ends[1];
	const pid_t pid = fork_beside_caller(proxy);

	if (pid < 0)
		return pid;
	if (pid == 0)
		become_relay(
			(const int[]){ nothing, nothing,
				       nothing, [RELAY_LINK] = other_end, [RELAY_LISTENER] = proxy->listener,
				       [RELAY_SANDBOXES] = sandboxes, [RELAY_ESCORTS] = escorts });
	proxy->relay = pidfd_open(pid, 0);
	if (proxy->relay < 0)
		return -errno;
	close_fd(&proxy->listener);
	return 0;
}

static const struct proxy_server *server_of(const struct proxy *proxy, enum relay_route route)
{
	return route == RELAY_TUNNELS ? &proxy->policy->proxy.for_tunnels : &proxy->policy->proxy.for_plain;
}

static int greet(const struct proxy *proxy, struct relay_setup *setup, struct relay_greeting *greeting)
{
	const struct run_user *user = proxy->user;

	setup->sandbox = proxy->cgroup->id;
	setup->has_escort = proxy_has_escort(proxy);
	setup->uid = user->uid ?: NOBODY;
	setup->gid = user->uid && user->gid ? user->gid : NOBODY;
	for (enum relay_route route = 0; route < RELAY_ROUTES; route++) {
		target_of_server(server_of(proxy, route), &setup->servers[route].target);
		(void)snprintf(setup->servers[route].credentials, PROXY_CREDENTIALS_ROOM, "%s",
			       server_of(proxy, route)->credentials ?: "");
	}
	if (send(proxy->link, setup, sizeof(*setup), MSG_NOSIGNAL) < 0)
		return -errno;
	if (TEMP_FAILURE_RETRY(
		    poll(&(struct pollfd){ .fd = proxy->link, .events = POLLIN }, 1, GREETING_MS)) <= 0)
		return -ETIMEDOUT;
	return recv(proxy->link, greeting, sizeof(*greeting), 0) == sizeof(*greeting) ? 0 : -EPIPE;
}

static void keep_addresses(struct proxy *proxy, const struct relay_setup *setup,
			   const struct relay_greeting *greeting)
{
	for (enum relay_route route = 0; route < RELAY_ROUTES; route++) {
		const struct relay_addresses *addresses = &greeting->servers[route];
		struct net_goal goal = target_goal(
			arena_copy(&proxy->arena, &setup->servers[route].target, sizeof(struct target)));

		proxy->is_local[route] = true;
		for (size_t i = 0; i < addresses->count && i < RELAY_ADDRESSES_MOST; i++) {
			goal.address = addresses->of[i];
			proxy->is_local[route] &= net_is_loopback(goal.address);
			VEC_PUSH(&proxy->arena, &proxy->servers, goal);
		}
	}
}

static void tell_of_bypass(struct proxy *proxy)
{
	VEC_EACH(goal, &proxy->servers) {
		if (proxy->has_told_of_bypass || !net_list_admits(&proxy->policy->allow, goal))
			continue;
		proxy->has_told_of_bypass = true;
		log_line(
			"names are not enforced: network.allow opens %s:%u, an address of the proxy, and so every "
			"host that it serves",
			net_address_text(goal->address, &proxy->arena), goal->port);
	}
}

int proxy_start(struct proxy *proxy)
{
	struct relay_setup setup = { 0 };
	struct relay_greeting greeting = { 0 };

	if (!proxy->policy)
		return 0;

	int err = proxy_check_rules(proxy);

	if (err < 0)
		return err;
	err = spawn(proxy);
	if (!err)
		err = greet(proxy, &setup, &greeting);
	if (err < 0)
		return log_errno(err, "cannot start the proxy's relay");
	if (*greeting.failure) {
		log_line("the proxy's relay %.*s", (int)sizeof(greeting.failure), greeting.failure);
		return -EIO;
	}
	if (proxy->policy->confines && !proxy->policy->proxy.is_bypassed)
		log_line(
			"proxy %s: picket checks each name, and leaves it to the proxy what address a name may have",
			server_of(proxy, RELAY_TUNNELS)->endpoint);
	keep_addresses(proxy, &setup, &greeting);
	/* The profile has warned of what it could tell without the addresses. */
	proxy->has_told_of_bypass = proxy->policy->proxy.is_bypassed;
	tell_of_bypass(proxy);
	return 0;
}

void proxy_set_policy(struct proxy *proxy, const struct network_policy *policy)
{
	if (!proxy->policy)
		return;
	proxy->policy = policy;
	tell_of_bypass(proxy);
}

static void end_relay(struct proxy *proxy)
{
	siginfo_t unused;

	if (proxy->relay >= 0 && pidfd_send_signal(proxy->relay, SIGKILL, NULL, 0) == 0)
		TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)proxy->relay, &unused, WEXITED));
	close_fd(&proxy->relay);
	close_fd(&proxy->link);
}

void proxy_poll(struct proxy *proxy)
{
	for (int turn = 0; proxy->policy && proxy->link >= 0 && turn < QUESTIONS_A_POLL; turn++) {
		struct relay_question question;
		const ssize_t got = recv(proxy->link, &question, sizeof(question), MSG_DONTWAIT);

		if (got < 0 && errno == EAGAIN)
			return;
		if (got == sizeof(question)) {
			const struct relay_answer answer = proxy_judge(proxy, &question);

			if (send(proxy->link, &answer, sizeof(answer), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
				continue;
		}
		log_line("the proxy's relay has ended, so nothing more gets through the proxy");
		end_relay(proxy);
	}
}

void proxy_close(struct proxy *proxy)
{
	if (!proxy->policy)
		return;
	end_relay(proxy);
	close_fd(&proxy->listener);
	arena_free(&proxy->arena);
	*proxy = (struct proxy){ 0 };
}
