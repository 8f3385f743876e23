/*
 * Usage: mirror PORT...
 * An HTTP server on every address. It answers each request with a line that holds the address which was
 * called.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	PORTS_MOST = 8,
};

static void answer(int client)
{
	struct sockaddr_in6 own = { 0 };
	socklen_t size = sizeof(own);
	char text[4096];

	if (read(client, text, sizeof(text)) <= 0 || getsockname(client, (struct sockaddr *)&own, &size) < 0)
		return;
	if (IN6_IS_ADDR_V4MAPPED(&own.sin6_addr))
		inet_ntop(AF_INET, &own.sin6_addr.s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, &own.sin6_addr, text, sizeof(text));
	dprintf(client, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n%s\n", strlen(text) + 1, text);
}

int main(int argc, char **argv)
{
	struct pollfd servers[PORTS_MOST];
	nfds_t count = 0;

	for (char **port = argv + 1; port < argv + argc && count < PORTS_MOST; port++) {
		const struct sockaddr_in6 any = { .sin6_family = AF_INET6,
						  .sin6_port = htons((uint16_t)strtoul(*port, NULL, 10)) };
		const int fd = socket(AF_INET6, SOCK_STREAM, 0);

		if (fd < 0 || bind(fd, (const struct sockaddr *)&any, sizeof(any)) < 0 ||
		    listen(fd, 64) < 0) {
			perror(*port);
			return 1;
		}
		servers[count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
	}
	(void)signal(SIGPIPE, SIG_IGN);
	dprintf(STDOUT_FILENO, "ready\n");
	while (poll(servers, count, -1) > 0) {
		for (nfds_t i = 0; i < count; i++) {
			const int client = servers[i].revents ? accept(servers[i].fd, NULL, NULL) : -1;

			if (client < 0)
				continue;
			answer(client);
			close(client);
		}
	}
	return 1;
}
