/* Namespaces of the test's own, which the commands that it starts inherit. They end with the test. */
#pragma once

/* A mount namespace, and a network namespace that has only a loopback interface, which is up. */
void enter_own_namespaces(void);
/* Shows a file with this text at `path`, such as /etc/resolv.conf, to the test and its commands alone. */
void cover_file(const char *path, const char *text);
