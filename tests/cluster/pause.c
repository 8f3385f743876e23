/* Holds a pod's namespaces open. */
#include <signal.h>
#include <unistd.h>

static void leave(int number)
{
	(void)number;
	_exit(0);
}

int main(void)
{
	if (signal(SIGTERM, leave) == SIG_ERR || signal(SIGCHLD, SIG_IGN) == SIG_ERR)
		return 1;
	for (;;)
		pause();
}
