/* Every secret here is made up. In a row, « and » surround what must go, and ^ stands for a NUL. */
#include "mask/mask.h"
#include "support/scratch.h"
#include "unit/daemon_support.h"

#include <criterion/criterion.h>

#define BODY "Zq81Lm0Xv7Tn3Kd9Wb5Rc2Hy6Pf4Gs0Aj8Ue"
#define KEY_LINE "TWFkZS11cCBieXRlcyB0aGF0IG9ubHkgbG9vayBsaWtlIGEga2V5Lgo+/0123456"

static struct str expand(const char *row, bool masked)
{
	AUTO(buf_free) struct buf text = { 0 };
	bool inside = false;

	while (*row) {
		if (str_starts(str_of(row), str_of(inside ? "»" : "«"))) {
			buf_add_text(&text, masked && !inside ? MASK_MARK : "");
			inside = !inside;
			row += strlen("«");
			continue;
		}
		if (!masked || !inside)
			buf_add_char(&text, (char)(*row == '^' ? 0 : *row));
		row++;
	}
	return arena_str(test_arena(), buf_str(&text));
}

static const char *shown(struct str text)
{
	char *copy = arena_copy(test_arena(), text.data, text.len);

	for (size_t i = 0; i < text.len; i++)
		copy[i] = (char)(copy[i] ?: '^');
	return copy;
}

static void expect_text(const struct masker *masker, const char *row)
{
	const struct str text = expand(row, false);
	const struct str masked = mask_text(masker, text, test_arena());

	cr_expect(str_equal(masked, expand(row, true)), "%s\ngave %s", row, shown(masked));
	cr_expect(strstr(row, "«") || masked.data == text.data, "%s was copied", row);
	cr_expect(mask_text(masker, masked, test_arena()).data == masked.data, "%s changes twice", row);
}

/* In an ancestor, whose name is what comes before the first NUL of an argument vector. */
static void expect_vector(const struct masker *masker, enum text_source source, bool cut, const char *row)
{
	struct event *event = NEW(test_arena(), struct event);
	struct event *out = NEW(test_arena(), struct event);
	const size_t name_len = source == TEXT_ARGS ? strcspn(row, "^") : 0;
	struct value *texts = event->lineage[2].texts;

	event->lineage_count = 3;
	event->request = 7;
	texts[TEXT_EXE] = value_of_str((struct str){ row, name_len });
	texts[source] = value_of_str(expand(row + name_len, false));
	texts[source].cut = cut;
	event_mask(masker, event, out, test_arena());
	cr_expect(str_equal(texts[source].text, expand(row + name_len, false)) && out->request == 7);
	for (int pass = 1; pass <= 2; pass++) {
		const struct str masked = out->lineage[2].texts[source].text;

		cr_expect(str_equal(masked, expand(row + name_len, true)), "%s\ngave %s in pass %d", row,
			  shown(masked), pass);
		event_mask(masker, out, out, test_arena());
	}
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): rows are put together from macros. */
Test(mask_text, tokens_go_by_their_shape)
{
	static const char *const rows[] = {
		"AKIA«MADEUP0123456789» ASIA«MADEUP0123456789»",
		"/tmp/ghp_«" BODY "»/x github_pat_«11AB_" BODY "»",
		"glpat-«" BODY "» xoxb-«123-456-" BODY "»",
		"https://hooks.slack.com/services/«T0/B0/" BODY "»",
		"sk-«" BODY "» sk-proj-«a_b-" BODY "» sk-ant-«api03-" BODY "»",
		"AIza«" BODY "» ya29.«a0." BODY "» sk_live_«" BODY "» npm_«" BODY "» hf_«" BODY "»",
		"eyJ«hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." BODY "»",
		"\"a\\nsk-«" BODY "»\" x%3Dsk-«" BODY "»",
		"sent Bearer «" BODY "»",
		"-----BEGIN RSA PRIVATE KEY-----\n«" KEY_LINE "»\r\n«" KEY_LINE "»\n«QUJD»\n"
		"-----END RSA PRIVATE KEY-----\n" KEY_LINE,
		"{\"private_key\":\"-----BEGIN PRIVATE KEY-----\\n«" KEY_LINE
		"»\\n«QQ==»\\n-----END PRIVATE KEY-----\\n\"}",
		" 1\t-----BEGIN OPENSSH PRIVATE KEY-----\n 2\t«" KEY_LINE "»\n 3\t«QUJD»\n 4\t-----END",
		"-----BEGIN EC PRIVATE KEY----- «" KEY_LINE "» «QUJD» -----END EC PRIVATE KEY-----",
		"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n«" KEY_LINE "»\n$ ls -l /tmp ",
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		expect_text(NULL, rows[i]);
}

Test(mask_text, values_go_by_what_comes_before)
{
	static const char *const rows[] = {
		"app --password «hunter2» --token=«abc» --api-key «k» -v",
		"export KEY_SECRET=«abc»; PGPASSWORD='«a b»' DB_PASS=\"«a\\\"b»\" TOKEN_PROD=«a\\ b» psql",
		"java -Dspring.datasource.password=«p;w&d» -jar x",
		"curl -u bob:«pw» -H 'Authorization: Bearer «abc»' -H \"X-Api-Key: «a b»\" -H 'Cookie: «a=1; b=2»' h",
		"curl -su 'bob:«p w»' -ubob:«pw» --user=bob:«pw» h",
		"curl -H Authorization: Basic «Ym9i» https://h/",
		"mysql -uroot -p«pw» db; mkdir -pv x",
		"/usr/bin/mysqldump '-p«p w»' db",
		"sshpass -p «pw» ssh -p 22 h",
		"docker login -u bob -p «pw» r",
		"redis-cli -a «pw»; openssl rsa -passin pass:«pw»",
		"aws configure set aws_secret_access_key «/abc»",
		"CREATE USER bob IDENTIFIED BY '«p w»'; ALTER ROLE x PASSWORD '«pw»'",
		"{\"user\":\"bob\",\"password\": \"«a\\\"b»\",\"accessToken\":«12345»,\"n\":1}",
		"sh -c \"curl -d '{\\\"client_secret\\\":\\\"«abc»\\\"}' h\"",
		"{\"cmd\":\"x --token=«abc»\",\"Authorization\":\"Bearer «abc»\"}",
		"{'api_key': '«abc»'} f(password=\"«abc»\") os.environ[\"TOKEN\"] = \"«abc»\"",
		"db:\n  password: «a b»\n  port: 1\naws_secret_access_key = «/a+b»\n",
		"> Authorization: «abc def»\r\n< Set-Cookie: «s=1; Path=/»\r\n",
		"machine h login bob password «pw»\nmachine i\n  login a@b\n  password «pw»\n",
		"//registry.example/:_authToken=«abc»",
		"postgres://bob:«p@ss»@db:5432/x redis://:«pw»@h s3://id:«a/b+c»@bucket",
		"https://x-access-token:«abc»@h/r https://«" BODY "»@h/r https://a@b.c:«123»@h",
		"https://h/a?x=1&access_token=«abc»&key=«k»&X-Amz-Signature=«f0»#top",
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		expect_text(NULL, rows[i]);
}

Test(mask_text, everyday_text_stays)
{
	static const char *const rows[] = {
		"",
		"cat /etc/passwd /run/secrets/db_password x; mkdir -p x; ssh -p 22 h; passwd bob",
		"app --password-file /x --token-file=/x --no-password db --password-stdin r --password --verbose",
		"PWD=/x OLDPWD=/y TOKEN_FILE=/x MAX_TOKENS=5 SSH_AUTH_SOCK=/x SSH_KEY=~/.ssh/id USE_TOKEN=true",
		"GOOGLE_APPLICATION_CREDENTIALS=/x.json TOKENIZERS_PARALLELISM=on sort --key=2 key=value",
		"TOKEN=$(cat /etc/shadow) PASSWORD=\"$OTHER\" --token ${X}",
		"git checkout 4a1fcb4d5953937ae51aa46fa12c4b61587b88c0 sha256:" BODY BODY,
		"docker run -u 1000:1000 -u root:root -p 80:80 -v db-secret:/x my-secret:latest",
		"date -u +%H:%M; find /var/lib/mysql -name mysql -print; mysql -p db; rsync -u h:dir .",
		"pip install sk-learn task-" BODY " npm_config_cache hf_hub_download ASIAN",
		"https://h:8080/a@b ssh://git@h:22/r http://[::1]:80/@ git@h:a/b.git https://h/?q=a:b@c",
		"picket: cannot read the token: No such file\ntoken.c:12: error\n--- PASS: TestX\npass=3",
		"the login fails if the password is bad",
		"passwd: files systemd\nPassword: \ngrep \"password=\" file",
		"    token = next_token(x); if (secret == other) auth_token::new()",
		"{\"token\": null, \"secret\": {\"name\": \"x\"}, \"key\": \"k\"}",
		"grep -- '-----BEGIN RSA PRIVATE KEY-----' file\n",
		"-----BEGIN PUBLIC KEY-----\n" KEY_LINE "\n-----END PUBLIC KEY-----",
		"'permit: [secrets]' in a profile allows it; The command wrote a secret (token) to stdout",
		"file=/etc/passwd user=root command=passwd -S root token=<NA>",
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		expect_text(NULL, rows[i]);
}
/* NOLINTEND(bugprone-suspicious-missing-comma) */

Test(mask_text, vectors_keep_their_structure)
{
	static const char *const rows[] = {
		"app^--password^«a 'b\n»^--token=«$A B»^^--secret^^x",
		"/usr/bin/mysql^-e^select 1; select 2^-p«p w»^db",
		"curl^http://h/?a&b^-u^bob:«p w»^-H^Authorization: Bearer «a b»^-H^X-Auth-Token:«a»^h",
		"sudo^env^API_KEY=«a b»^mysql^-p«pw»",
		"sh^-ec^TOKEN=«abc» curl -d '{\"password\":\"«a b»\"}' h | mysql -p«pw»; mkdir -pv x",
		"picket^run^--env^GITHUB_TOKEN=«abc»^--^ssh^-p^22",
		"cat^/etc/passwd^--password-file^/x^token^list",
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		expect_vector(NULL, TEXT_ARGS, false, rows[i]);
	expect_vector(NULL, TEXT_ENV, false,
		      "PWD=/x^DB_PASSWORD=«a b\nc»^URL=amqp://u:«p»@h^TOKEN=^X=ghp_«" BODY
		      "»^STRIPE_KEY=«k»");
	expect_vector(NULL, TEXT_ENV, false, "SECRET=«-----BEGIN X-----\nabc»^A=b");
}

Test(mask_text, a_secret_that_was_cut_short_goes_too)
{
	static const char *const rows[] = { "x^ghp_«Zq8»", "x^AKIA«MAD»", "x^https://bob:«hunt»",
					    "x^https://bob:«123»", "x^-----BEGIN PRIVATE KEY-----\n«TWFk»" };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		expect_vector(NULL, TEXT_ARGS, true, rows[i]);
	expect_vector(NULL, TEXT_ARGS, true, "x^ghp_Zq8^/usr/lib/plain");
	expect_vector(NULL, TEXT_ARGS, false, "x^https://host:123");
}

static struct masker masker_of(const char *first, const char *second)
{
	struct masker masker = { 0 };
	struct buf why = { 0 };

	cr_assert_eq(masker_add(&masker, str_of(first), &why), 0, "%s", why.data);
	cr_assert_eq(masker_add(&masker, str_of(second), &why), 0, "%s", why.data);
	return masker;
}

Test(mask_text, a_users_pattern_masks_its_groups_or_else_the_whole)
{
	AUTO(masker_free) struct masker masker = masker_of("ACME-[0-9]{6}", "(?i)pin (\\S+)|\\bask");
	AUTO(masker_free) struct masker spanning = masker_of("<[^>]+>", "ACME");

	expect_text(&masker, "«ACME-123456» ACME-12 PIN «1234» «ask» --token=«abc»");
	expect_vector(&masker, TEXT_ARGS, false, "x^pin^«12»^34^ACME-12");
	expect_vector(&spanning, TEXT_ARGS, false, "x^«<a»^^«b>»^c");
	expect_vector(&masker, TEXT_ARGS, true, "x^«ACME-12»");
}

Test(mask_text, a_pattern_that_runs_away_masks_the_rest_of_its_line)
{
	AUTO(masker_free) struct masker masker = masker_of("(?:a+)+[bc]", "<[^>]+>");

	expect_text(&masker, "«aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa! b»\nplain");
	expect_text(&masker, textf("x «<%05000d> y»\nplain", 0));
}

Test(mask_text, a_bad_pattern_is_refused_with_its_cause)
{
	const char *const rows[][2] = {
		{ "tok(en", "missing closing parenthesis" },
		{ "", "no text" },
		{ "a*", "no text" },
		{ "a\nb", "line break" },
		{ textf("%02000d", 0), "1024 bytes" },
	};
	struct masker masker = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO(buf_free) struct buf why = { 0 };

		cr_assert_lt(masker_add(&masker, str_of(rows[i][0]), &why), 0);
		assert_has(why.data, rows[i][1]);
	}
	cr_assert_eq(masker.count, 0);
}

Test(mask_text, a_labels_key_tells_of_its_value)
{
	AUTO(identity_free) struct identity identity = { .name = "box" };

	identity_add_label(&identity, str_of("api_token"), str_of("a b"));
	identity_add_label(&identity, str_of("team"), str_of("blue"));

	const struct identity *masked = identity_mask(NULL, &identity, test_arena());

	cr_assert_str_eq(masked->labels.items[0].value, MASK_MARK);
	cr_assert_str_eq(masked->labels.items[1].value, "blue");
	cr_assert_str_eq(identity.labels.items[0].value, "a b");
}

Test(mask_text, the_daemon_takes_patterns_from_its_configuration)
{
	expect_text(&CONFIG_OF("mask: {patterns: ['ACME-(\\d{3})', 'x{2}y']}\n")->masker, "ACME-«123» «xxy»");
	assert_error(CONFIGURE("mask: {patterns: ['ACME-(']}\n")->loaded, "missing closing parenthesis");
}
