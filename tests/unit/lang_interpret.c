#include "tests/unit/lang_support.h"

#define NO TRUTH_FALSE
#define MAYBE TRUTH_UNKNOWN
#define YES TRUTH_TRUE

struct trial {
	const char *condition, *event;
	enum truth expected;
};

static void check(const struct trial *examples, size_t count)
{
	for (const struct trial *at = examples; at < examples + count; at++) {
		const enum truth got = judge(RULE_OF(rule_with(at->condition)), at->event);

		cr_expect_eq(got, at->expected, "`%s` on `%s` gave %d", at->condition, at->event, got);
	}
}

Test(interpret, missing_is_false_and_unknown_spreads_as_in_kleene_logic)
{
	static const struct trial examples[] = {
		{ "fd.name = a", "", NO },
		{ "fd.name != a", "", NO },
		{ "not fd.name = a", "", YES },
		{ "fd.name exists", "", NO },
		{ "fd.name exists", "fd.name=", YES },
		{ "fd.name != a", "fd.name=", YES },
		{ "fd.name = <NA>", "", NO },
		{ "fd.name exists", "fd.name=?", MAYBE },
		{ "not fd.name = a", "fd.name=?", MAYBE },
		{ "fd.name in ()", "fd.name=?", NO },
		{ "fd.name contains allof ()", "fd.name=a", NO },
		{ "fd.name = a and fd.num = 1", "fd.name=?;fd.num=2", NO },
		{ "fd.name = a and fd.num = 1", "fd.name=?;fd.num=1", MAYBE },
		{ "fd.name = a or fd.num = 1", "fd.name=?;fd.num=1", YES },
		{ "fd.name = a or fd.num = 1", "fd.name=?;fd.num=2", MAYBE },
		{ "fd.name = val(proc.cwd)", "fd.name=?", NO },
		{ "fd.name = val(proc.cwd)", "fd.name=a;proc.cwd=?", MAYBE },
		{ "concat(fd.name, proc.cwd) exists", "fd.name=?", NO },
		{ "len(fd.name) > 0", "fd.name=?", MAYBE },
	};

	check(examples, ARRAY_SIZE(examples));
}

Test(interpret, the_grammar_binds_not_then_and_then_or)
{
	static const struct trial examples[] = {
		{ "fd.num=1 or fd.num=2 and fd.num=3", "fd.num=1", YES },
		{ "(fd.num=1 or fd.num=2)and fd.num=3", "fd.num=1", NO },
		{ "fd.num=1 or(fd.num=2) and fd.num=3", "fd.num=1", YES },
		{ "not fd.num=1 and fd.num=2", "fd.num=1", NO },
		{ "not not(fd.num in(1,2))", "fd.num=1", YES },
		{ "evt.num = 0 or evt.num < 0", "evt.num=?", NO },
		{ "evt.num >= 0", "", YES },
		{ "evt.num = 7", "evt.num=7", YES },
		{ "proc.name = anyof and proc.exe = and", "proc.name=anyof;proc.exe=and", YES },
		{ "proc.name = runc:[0:PARENT]", "proc.name=runc:[0:PARENT]", YES },
		{ "fd.name = \"a\\t\\\"\\x41\\\\\"", "fd.name=a\t\"A\\", YES },
		{ "fd.name = a\\n", "fd.name=a\\n", YES },
		{ "proc.env['A B'] = 1", "proc.env['A B']=1", YES },
	};

	check(examples, ARRAY_SIZE(examples));
}

Test(interpret, text_operators)
{
	static const struct trial examples[] = {
		{ "fd.name == /a", "fd.name=/a", YES },
		{ "fd.name = /a", "fd.name=/A", NO },
		{ "fd.name in (/a*, /b)", "fd.name=/ab", NO },
		{ "fd.name intersects (/a, /b)", "fd.name=/b", YES },
		{ "fd.name contains bc", "fd.name=abc", YES },
		{ "fd.name contains ''", "fd.name=", YES },
		{ "fd.name contains BC", "fd.name=abc", NO },
		{ "fd.name icontains Bc", "fd.name=abC", YES },
		{ "fd.name startswith abcd", "fd.name=abc", NO },
		{ "fd.name endswith bc", "fd.name=abc", YES },
		{ "fd.name endswith zabc", "fd.name=abc", NO },
		{ "fd.name glob /*/id_[!d]??", "fd.name=/home/.ssh/id_rsa", YES },
		{ "fd.name glob /A*", "fd.name=/a", NO },
		{ "fd.name iglob /A*", "fd.name=/a", YES },
		{ "fd.name regex b+", "fd.name=abb", NO },
		{ "fd.name regex 'a.*'", "fd.name=a\nb", YES },
		{ "fd.name pmatch (/a/b)", "fd.name=//a/b/c", YES },
		{ "fd.name pmatch (a/b/)", "fd.name=/a/b", YES },
		{ "fd.name pmatch (/a/b)", "fd.name=/a/bc", NO },
		{ "fd.name pmatch (/a/b)", "fd.name=/a", NO },
		{ "fd.name pmatch (/*/c)", "fd.name=/a/b/c", NO },
		{ "fd.name pmatch (/x, /*/b)", "fd.name=/a/b/c", YES },
		{ "fd.name pmatch (/)", "fd.name=", YES },
		{ "fd.name < 2", "fd.name=10", YES },
		{ "fd.name contains anyof (a, x)", "fd.name=ab", YES },
		{ "fd.name contains allof (a, x)", "fd.name=ab", NO },
		{ "fd.name contains oneof (a, x)", "fd.name=ab", YES },
		{ "fd.name contains oneof (a, b, ab)", "fd.name=ab", NO },
		{ "fd.name != allof (a, b)", "fd.name=c", YES },
		{ "evt.buffer bcontains 454c", "evt.buffer=\177ELF", YES },
		{ "evt.buffer bstartswith 454C", "evt.buffer=\177ELF", NO },
		{ "fd.name startswith val(proc.cwd)", "fd.name=/w/a;proc.cwd=/w/", YES },
	};

	check(examples, ARRAY_SIZE(examples));
}

Test(interpret, numbers_booleans_and_addresses)
{
	static const struct trial examples[] = {
		{ "fd.num < 0 and fd.num <= -1 and fd.num >= -1 and fd.num > -2", "fd.num=-1", YES },
		{ "fd.num = '010'", "fd.num=10", YES },
		{ "fd.num > -9223372036854775808", "fd.num=0", YES },
		{ "fd.sport in (ssh, 80)", "fd.sport=22", YES },
		{ "evt.rawarg.flags = 02 and evt.rawarg.name != 02", "evt.rawarg.flags=2;evt.rawarg.name=2",
		  YES },
		{ "evt.failed = false", "evt.failed=true", NO },
		{ "fd.sip = 10.0.0.1", "fd.sip=::ffff:10.0.0.1", YES },
		{ "fd.sip = ::1", "fd.sip=0.0.0.1", NO },
		{ "fd.sip = val(fd.cip)", "fd.sip=::1;fd.cip=::2", NO },
		{ "fd.snet = 172.17.1.1/12", "fd.snet=172.31.255.255", YES },
		{ "fd.snet = 172.16.0.0/12", "fd.snet=172.32.0.0", NO },
		{ "fd.snet != 127.0.0.0/8", "fd.snet=::1", YES },
		{ "fd.snet = 0.0.0.0/0", "fd.snet=::1", NO },
		{ "fd.snet = ::/0", "fd.snet=10.0.0.1", NO },
		{ "fd.snet = ::ffff:10.0.0.0/104", "fd.snet=10.0.0.1", YES },
		{ "fd.snet = fe80::/10", "fd.snet=febf::1", YES },
	};

	check(examples, ARRAY_SIZE(examples));
}

Test(interpret, fields_that_stand_for_several_values)
{
	static const struct trial examples[] = {
		{ "proc.aname = sshd", "proc.aname=sh|sshd", YES },
		{ "proc.aname != sshd", "proc.aname=sh|sshd", YES },
		{ "proc.aname = sshd", "proc.aname=sh|?", MAYBE },
		{ "proc.aname = sh", "proc.aname=sh|?", YES },
		{ "proc.aname exists", "proc.aname=", NO },
		{ "proc.aname contains allof (a, b)", "proc.aname=a|b", NO },
		{ "proc.aname contains allof (a, b)", "proc.aname=x|ab", YES },
		{ "proc.aname[2] = sshd", "proc.aname[2]=sshd", YES },
		{ "fd.port = 80", "fd.port=5000|80", YES },
		{ "fd.port != 80", "fd.port=5000|80", NO },
		{ "fd.port != 81", "fd.port=5000|80", YES },
		{ "fd.port != 81", "fd.port=?|80", MAYBE },
		{ "fd.port != 81", "fd.port=", NO },
		{ "fd.net in (10.0.0.0/8, 127.0.0.0/8)", "fd.net=1.1.1.1|127.0.0.1", YES },
		{ "fd.types in (file, pipe)", "fd.types=file|ipv4", NO },
		{ "fd.types intersects (file, pipe)", "fd.types=file|ipv4", YES },
		{ "fd.types in (file)", "fd.types=", YES },
		{ "fd.types intersects (file)", "fd.types=", NO },
	};

	check(examples, ARRAY_SIZE(examples));
}

Test(interpret, transformers)
{
	static const struct trial examples[] = {
		{ "tolower(basename(fd.name)) = key", "fd.name=/a/KEY", YES },
		{ "toupper(fd.name) = val(proc.cwd)", "fd.name=a[;proc.cwd=A[", YES },
		{ "basename(fd.name) = ''", "fd.name=/a/", YES },
		{ "b64(fd.name) = hello", "fd.name=aGVsbG8=", YES },
		{ "b64(fd.name) = hell", "fd.name=aGVsbA==", YES },
		{ "b64(fd.name) exists", "fd.name=aGVsbG8", NO },
		{ "b64(fd.name) exists", "fd.name=a===", NO },
		{ "b64(fd.name) exists", "fd.name=aG=s", NO },
		{ "b64(fd.name) glob a and b64(fd.name) endswith b and len(b64(fd.name)) = 3", "fd.name=YQBi",
		  YES },
		{ "len(fd.types) = 2", "fd.types=file|pipe", YES },
		{ "concat(proc.name, ':', fd.name) = a:b", "proc.name=a;fd.name=b", YES },
		{ "join('-', (proc.name, 'x')) = a-x", "proc.name=a", YES },
		{ "join(' ', getopt(fd.types, 'ab:')) = 'a b 1 b 2 ? ?'",
		  "fd.types=-ab1|--long|-b|2|-z:|x|-a", YES },
		{ "join(' ', getopt(fd.types, 'ab:')) = 'a ?'", "fd.types=-a|-b", YES },
		{ "getopt(fd.types, 'ab:') intersects (a)", "fd.types=--|-a", NO },
		{ "getopt(fd.types, 'ab:') intersects (a)", "fd.types=-|-a", NO },
		{ "getopt(fd.types, 'ab:')[b] = -a", "fd.types=-b1|-b|-a", YES },
		{ "getopt(fd.types, 'ab:')[a] = a", "fd.types=-a", YES },
		{ "getopt(fd.types, 'ab:')[b] exists", "fd.types=-a", NO },
	};

	check(examples, ARRAY_SIZE(examples));
}
