#include "proxy/relay.h"

#include "kernel/network_setting.h"
#include "proxy/http.h"
#include "sandbox/privileges.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <netdb.h>
#include <nettle/base64.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
	CONNECTIONS_MOST = 256,
	STACK_BYTES = 256 << 10,
	OUT_OF_ROOM_MS = 50,
};

struct visit {
	const struct relay_view *view;
	int client;
	uint16_t port;
};

/* These belong to the process. */
static pthread_mutex_t link_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int connections;

static enum level level_in(int table, uint64_t sandbox)
{
	struct sandbox box;

	return bpf_map_lookup_elem(table, &sandbox, &box) < 0 ? LEVEL_KILLED : (enum level)box.level;
}

enum level relay_level(const struct relay_view *view)
{
	return relay_level_with(level_in(RELAY_SANDBOXES, view->sandbox),
				view->has_escort ? level_in(RELAY_ESCORTS, view->sandbox) : LEVEL_NORMAL);
}

struct relay_answer relay_ask(const struct relay_question *question)
{
	struct relay_answer answer;

	pthread_mutex_lock(&link_lock);
	if (send(RELAY_LINK, question, sizeof(*question), MSG_NOSIGNAL) < 0 ||
	    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): one question at a time */
	    TEMP_FAILURE_RETRY(recv(RELAY_LINK, &answer, sizeof(answer), 0)) != sizeof(answer))
		_exit(EXIT_FAILURE);
	pthread_mutex_unlock(&link_lock);
	return answer;
}

static void add_address(struct relay_addresses *addresses, const struct addrinfo *found)
{
	char text[NI_MAXHOST];

	if (getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof(text), NULL, 0, NI_NUMERICHOST) ==
		    0 &&
	    net_address_parse(text, &addresses->of[addresses->count]))
		addresses->count++;
}

/* NULL, or what failed. */
static const char *resolve(const struct target *target, struct relay_addresses *addresses,
			   struct arena *arena)
{
	struct addrinfo *found;

	if (!*target->name) {
		addresses->of[addresses->count++] = target->address;
		return NULL;
	}

	const int err =
		getaddrinfo(target->name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

	if (err)
		return arena_printf(arena, "cannot look up %s: %s", target->name, gai_strerror(err));
	for (const struct addrinfo *one = found; one && addresses->count < RELAY_ADDRESSES_MOST;
	     one = one->ai_next)
		add_address(addresses, one);
	freeaddrinfo(found);
	return NULL;
}

static const char *authorization_of(const char *credentials, struct arena *arena)
{
	const size_t len = strlen(credentials);
	char *coded = NEW_ARRAY(arena, char, BASE64_ENCODE_RAW_LENGTH(len) + 1);

	base64_encode_raw(coded, len, (const uint8_t *)credentials);
	return len ? arena_printf(arena, "Proxy-Authorization: Basic %s\r\n", coded) : "";
}

/* It opens no file, starts no program, and sends no signal. */
static int confine(void)
{
	static const int plain[] = {
		SCMP_SYS(accept4),
		SCMP_SYS(connect),
		SCMP_SYS(shutdown),
		SCMP_SYS(sendto),
		SCMP_SYS(recvfrom),
		SCMP_SYS(getsockopt),
		SCMP_SYS(setsockopt),
		SCMP_SYS(poll),
		SCMP_SYS(ppoll),
		SCMP_SYS(close),
		SCMP_SYS(brk),
		SCMP_SYS(munmap),
		SCMP_SYS(mremap),
		SCMP_SYS(madvise),
		SCMP_SYS(futex),
		SCMP_SYS(rseq),
		SCMP_SYS(set_robust_list),
		SCMP_SYS(rt_sigaction),
		SCMP_SYS(rt_sigprocmask),
		SCMP_SYS(rt_sigreturn),
		SCMP_SYS(restart_syscall),
		SCMP_SYS(clock_gettime),
		SCMP_SYS(exit),
		SCMP_SYS(exit_group),
	};
	const struct {
		int call;
		struct scmp_arg_cmp test;
	} tested[] = {
		{ SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_INET, 0) },
		{ SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_INET6, 0) },
		{ SCMP_SYS(bpf), SCMP_A0(SCMP_CMP_EQ, BPF_MAP_LOOKUP_ELEM, 0) },
		{ SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD) },
		{ SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0) },
		{ SCMP_SYS(mprotect), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0) },
	};
	/* On this errno the C library does without clone3. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int err = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < ARRAY_SIZE(plain); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain[i], 0);
	for (size_t i = 0; !err && i < ARRAY_SIZE(tested); i++)
		err = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, tested[i].call, 1, &tested[i].test);
	if (!err)
		err = seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

/* NULL, or what failed. */
static const char *prepare(const struct relay_setup *setup, struct relay_view *view, struct arena *arena)
{
	const struct privileges none = { .are_dropped = true,
					 .user = { .uid = setup->uid, .gid = setup->gid, .differs = true } };
	int err = privileges_drop(&none);

	if (err < 0 || prctl(PR_SET_DUMPABLE, 0L) < 0)
		return arena_printf(arena, "cannot become user %u: %s", setup->uid,
				    strerror(err ? -err : errno));
	view->sandbox = setup->sandbox;
	view->has_escort = setup->has_escort;
	for (enum relay_route route = 0; route < RELAY_ROUTES; route++) {
		struct upstream *upstream = &view->upstreams[route];
		const char *failure = resolve(&setup->servers[route].target, &upstream->addresses, arena);

		if (failure)
			return failure;
		upstream->port = setup->servers[route].target.port;
		upstream->authorization = authorization_of(setup->servers[route].credentials, arena);
	}
	err = confine();
	if (err < 0)
		return arena_printf(arena, "cannot filter its system calls: %s", strerror(-err));
	return relay_level(view) == LEVEL_KILLED ? "cannot read the sandbox's level" : NULL;
}

static void *serve_visit(void *argument)
{
	struct visit *visit = argument;

	exchange_serve(visit->view, visit->client, visit->port);
	connections--;
	close(visit->client);
	free(visit);
	return NULL;
}

static void admit(struct visit model, const pthread_attr_t *attributes)
{
	AUTO(buf_free) struct buf response = { 0 };
	struct visit *visit = must_realloc(NULL, 1, sizeof(*visit));
	pthread_t thread;

	*visit = model;
	if (++connections <= CONNECTIONS_MOST && pthread_create(&thread, attributes, serve_visit, visit) == 0)
		return;
	connections--;
	http_add_own_response(503, "the sandbox has too many connections to the proxy", &response);
	send(model.client, response.data, response.len, MSG_NOSIGNAL);
	close(model.client);
	free(visit);
}

static void serve(const struct relay_view *view)
{
	struct pollfd waits[] = { { .fd = RELAY_LINK }, { .fd = RELAY_LISTENER, .events = POLLIN } };
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	while (TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), -1)) > 0 && !waits[0].revents) {
		struct sockaddr_in peer = { 0 };
		const int client = accept4(RELAY_LISTENER, (struct sockaddr *)&peer,
					   &(socklen_t){ sizeof(peer) }, SOCK_NONBLOCK);

		if (client < 0)
			poll(waits, 1, OUT_OF_ROOM_MS);
		else if (peer.sin_addr.s_addr != htonl(INADDR_LOOPBACK))
			close(client); /* The run knows a client by its port alone. */
		else
			admit((struct visit){ view, client, ntohs(peer.sin_port) }, &attributes);
	}
}

int relay_main(void)
{
	struct arena for_good = { 0 };
	struct relay_greeting greeting = { 0 };
	struct relay_view view = { 0 };
	struct relay_setup setup;

	prctl(PR_SET_NAME, RELAY_NAME);
	if (recv(RELAY_LINK, &setup, sizeof(setup), 0) != sizeof(setup))
		return EXIT_FAILURE;

	const char *failure = prepare(&setup, &view, &for_good);

	(void)snprintf(greeting.failure, sizeof(greeting.failure), "%s", failure ?: "");
	for (enum relay_route route = 0; route < RELAY_ROUTES; route++)
		greeting.servers[route] = view.upstreams[route].addresses;
	if (send(RELAY_LINK, &greeting, sizeof(greeting), MSG_NOSIGNAL) > 0 && !failure)
		serve(&view);
	_exit(failure ? EXIT_FAILURE : EXIT_SUCCESS);
}
