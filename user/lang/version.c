/* What a rule file asks of the engine and of plugins. */
#include "lang/version.h"

#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/loader.h"

const struct version engine_version = { { 0, 63, 0 } };
/* Falco has container.* and k8s.* in a plugin, which the official rules require. */
const struct version container_version = { { 0, 7, 1 } };

static bool parse_version(struct str text, struct version *version)
{
	for (size_t i = 0; i < 2; i++) {
		const size_t dot = strcspn(text.data, ".");

		if (dot == text.len || !read_decimal(str_slice(text, 0, dot), UINT32_MAX, &version->part[i]))
			return false;
		text = str_slice(text, dot + 1, text.len);
	}
	return read_decimal(text, UINT32_MAX, &version->part[2]);
}

static bool satisfies(const struct version *have, const struct version *wanted)
{
	const size_t deciding = have->part[1] == wanted->part[1] ? 2 : 1;

	return have->part[0] == wanted->part[0] && have->part[deciding] >= wanted->part[deciding];
}

static bool read_version(struct reporter *reporter, const struct node *node, struct version *version)
{
	return expect_text(reporter, node, "the version") &&
	       (parse_version(node->text, version) ||
		report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
		       "'%.*s' is not a version such as 0.26.0", SHOW(node->text)));
}

#define VERSION_FORMAT "%u.%u.%u"
#define VERSION_PARTS(version) \
	(unsigned)(version).part[0], (unsigned)(version).part[1], (unsigned)(version).part[2]

bool check_engine_version(struct reporter *reporter, const struct node *version)
{
	struct version wanted = { 0 };

	if (!read_decimal(version->text, UINT32_MAX, &wanted.part[1]) &&
	    !read_version(reporter, version, &wanted))
		return false;
	return satisfies(&engine_version, &wanted) ||
	       report(reporter, CODE_ERR_VALIDATE, origin_of(version),
		      "the file requires engine version " VERSION_FORMAT
		      ", but picket has the language of " VERSION_FORMAT,
		      VERSION_PARTS(wanted), VERSION_PARTS(engine_version));
}

static bool read_plugin(struct reporter *reporter, const struct node *plugin, bool *satisfied)
{
	if (!expect_kind(reporter, plugin, NODE_MAPPING, "a required plugin"))
		return false;

	const struct node *name = mapping_get(plugin, "name");
	const struct node *version = mapping_get(plugin, "version");
	struct version wanted = { 0 };

	if (!name || !version)
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(plugin),
			      "a required plugin needs the keys 'name' and 'version'");
	if (!expect_text(reporter, name, "the plugin's name") || !read_version(reporter, version, &wanted))
		return false;
	*satisfied |= str_is(name->text, "container") && satisfies(&container_version, &wanted);
	return true;
}

static bool check_plugin(struct reporter *reporter, const struct node *plugin)
{
	bool satisfied = false;

	if (!read_plugin(reporter, plugin, &satisfied))
		return false;

	const struct node *alternatives = mapping_get(plugin, "alternatives");
	const struct node *name = mapping_get(plugin, "name");

	if (alternatives && !expect_kind(reporter, alternatives, NODE_SEQUENCE, "alternatives"))
		return false;
	for (size_t i = 0; alternatives && i < alternatives->children.count; i++)
		if (!read_plugin(reporter, alternatives->children.items[i], &satisfied))
			return false;
	return satisfied ||
	       report(reporter, CODE_ERR_VALIDATE, origin_of(name),
		      "the file requires the plugin '%.*s' %.*s, but picket has only 'container' " VERSION_FORMAT,
		      SHOW(name->text), SHOW(mapping_get(plugin, "version")->text),
		      VERSION_PARTS(container_version));
}

bool check_plugin_versions(struct reporter *reporter, const struct node *plugins)
{
	if (!expect_kind(reporter, plugins, NODE_SEQUENCE, key_name(KEY_PLUGIN_VERSIONS)))
		return false;
	for (size_t i = 0; i < plugins->children.count; i++)
		if (!check_plugin(reporter, plugins->children.items[i]))
			return false;
	return true;
}
