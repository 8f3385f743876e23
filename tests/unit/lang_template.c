#include "tests/unit/lang_support.h"

#define ENDING                                                                    \
	" container_id=<NA> container_name=<NA> container_image_repository=<NA> " \
	"container_image_tag=<NA> k8s_pod_name=<NA> k8s_ns_name=<NA>"

static struct loaded *with_output(const char *output)
{
	return LOAD(textf(
		"- rule: R\n  output: |\n    %s\n  desc: d\n  condition: evt.type = open\n  priority: info\n",
		output));
}

static const char *render(const char *output, const char *event)
{
	AUTO(buf_free) struct buf text = { 0 };
	const struct event_view view = view_of(event);

	template_render(first_rule(with_output(output))->output, &view, test_arena(), &text);
	cr_assert_str_eq(text.data + text.len - strlen(ENDING), ENDING);
	return textf("%.*s", (int)(text.len - strlen(ENDING)), text.data);
}

Test(template, the_longest_field_is_taken)
{
	cr_assert_str_eq(render("*(%proc.name) %proc.names %proc.name. %proc.name[x]", "proc.name=sh"),
			 "(sh) shs sh. sh[x]");
	cr_assert_str_eq(render("%proc.exe %proc.exepath", "proc.exe=a;proc.exepath=b"), "a b");
	cr_assert_str_eq(render("%evt.arg.flags,%evt.arg.cmdline", "evt.arg.flags=f;evt.arg.cmd=c"),
			 "f,cline");
	cr_assert_str_eq(render("a%container.info!", ""), "a!");
}

Test(template, each_type_has_its_form)
{
	cr_assert_str_eq(render("%fd.num %evt.failed %fd.types", "fd.num=-1;evt.failed=true;fd.types=a|b"),
			 "-1 true (a,b)");
	cr_assert_str_eq(render("%fd.sip %fd.cip %fd.ip", "fd.sip=10.0.0.1;fd.cip=fe80::1;fd.ip=::1|::2"),
			 "10.0.0.1 fe80::1 <NA>");
	cr_assert_str_eq(render("%proc.aname/%proc.aname[2]", "proc.aname=a|b;proc.aname[2]=b"), "a b/b");
	cr_assert_str_eq(render("%fd.name %proc.cwd", "proc.cwd=?"), "<NA> <NA>");
	cr_assert_str_eq(render("%2proc.name|%6proc.name|", "proc.name=bash"), "ba|bash  |");
	cr_assert_str_eq(render("%toupper(proc.name) %len(proc.name)", "proc.name=sh"), "SH 2");
}

Test(template, plain_fields_are_listed_once_as_written)
{
	const struct template *output =
		first_rule(with_output("%tolower(proc.name) %proc.aname[2] %proc.name %container.id"))
			->output;

	cr_assert_eq(output->fields.count, 8);
	cr_assert_str_eq(output->fields.items[0]->text, "proc.name");
	cr_assert_str_eq(output->fields.items[1]->text, "proc.aname[2]");
	cr_assert_eq(output->fields.items[1]->index, 2);
	cr_assert_eq(output->fields.items[7]->id, FIELD_K8S_NS_NAME);
}

Test(template, errors_are_located)
{
	assert_error(
		with_output("by %proc.nmae."),
		"a.yaml:3:9 ERR_COMPILE_OUTPUT rule 'R': unknown filter in the output: unknown field 'proc.nmae'; did you mean 'proc.name'?");
	assert_error(with_output("100% sure"), "a.yaml:3:8 ERR_COMPILE_OUTPUT");
	assert_error(with_output("%k8s.pod.label"), "needs an argument");
	assert_error(with_output("%99999proc.name"), "ERR_LIMIT");
}
