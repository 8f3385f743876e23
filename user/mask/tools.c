#include "mask/tools.h"

#include "base/macros.h"

/* Sorted. Those without options end the reach of one before them, as in `sshpass -f FILE ssh -p 22`. */
static const struct tool tools[] = {
	{ "7z", "p", "", NULL, PAIRS_LIKELY, false },
	{ "7za", "p", "", NULL, PAIRS_LIKELY, false },
	{ "IDENTIFIED", "", "", "BY", PAIRS_LIKELY, false },
	{ "curl", "", "", NULL, PAIRS_SURE, false },
	{ "docker", "", "", NULL, PAIRS_NEVER, false },
	{ "ipmitool", "", "P", NULL, PAIRS_LIKELY, false },
	{ "ldapadd", "w", "w", NULL, PAIRS_LIKELY, false },
	{ "ldapmodify", "w", "w", NULL, PAIRS_LIKELY, false },
	{ "ldapsearch", "w", "w", NULL, PAIRS_LIKELY, false },
	{ "login", "", "p", NULL, PAIRS_LIKELY, false },
	{ "mariadb", "p", "", NULL, PAIRS_LIKELY, false },
	{ "mariadb-admin", "p", "", "password", PAIRS_LIKELY, false },
	{ "mariadb-dump", "p", "", NULL, PAIRS_LIKELY, false },
	{ "mongo", "p", "p", NULL, PAIRS_LIKELY, false },
	{ "mongodump", "p", "p", NULL, PAIRS_LIKELY, false },
	{ "mongorestore", "p", "p", NULL, PAIRS_LIKELY, false },
	{ "mongosh", "p", "p", NULL, PAIRS_LIKELY, false },
	{ "mosquitto_pub", "", "P", NULL, PAIRS_LIKELY, false },
	{ "mosquitto_sub", "", "P", NULL, PAIRS_LIKELY, false },
	{ "mysql", "p", "", NULL, PAIRS_LIKELY, false },
	{ "mysqladmin", "p", "", "password", PAIRS_LIKELY, false },
	{ "mysqlcheck", "p", "", NULL, PAIRS_LIKELY, false },
	{ "mysqldump", "p", "", NULL, PAIRS_LIKELY, false },
	{ "mysqlimport", "p", "", NULL, PAIRS_LIKELY, false },
	{ "nerdctl", "", "", NULL, PAIRS_NEVER, false },
	{ "openssl", "", "kK", NULL, PAIRS_LIKELY, false },
	{ "podman", "", "", NULL, PAIRS_NEVER, false },
	{ "redis-cli", "", "a", "AUTH", PAIRS_LIKELY, false },
	{ "rsync", "", "", NULL, PAIRS_NEVER, false },
	{ "scp", "", "", NULL, PAIRS_NEVER, false },
	{ "set", "", "", NULL, PAIRS_LIKELY, true },
	{ "sqlcmd", "P", "P", NULL, PAIRS_LIKELY, false },
	{ "ssh", "", "", NULL, PAIRS_LIKELY, false },
	{ "sshpass", "p", "p", NULL, PAIRS_LIKELY, false },
	{ "unzip", "P", "P", NULL, PAIRS_LIKELY, false },
	{ "useradd", "", "p", NULL, PAIRS_LIKELY, false },
	{ "usermod", "", "p", NULL, PAIRS_LIKELY, false },
	{ "zip", "P", "P", NULL, PAIRS_LIKELY, false },
};

static int compare(const void *key, const void *item)
{
	const struct str *name = key;
	const char *other = ((const struct tool *)item)->name;

	return strncmp(name->data, other, name->len) ?: -(other[name->len] != 0);
}

const struct tool *tool_named(struct str name)
{
	if (!name.len || memchr(name.data, 0, name.len))
		return NULL;
	return bsearch(&name, tools, ARRAY_SIZE(tools), sizeof(tools[0]), compare);
}
