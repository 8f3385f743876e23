/* Compiles the items that a file changed, and those that depend on them. */
#include "lang/parser.h"

/* What Falco's shipped configuration adds to each output, and what its consumers find a pod by. */
static const char output_ending[] =
	" container_id=%container.id container_name=%container.name"
	" container_image_repository=%container.image.repository container_image_tag=%container.image.tag"
	" k8s_pod_name=%k8s.pod.name k8s_ns_name=%k8s.ns.name";

static const struct expr *parse_pasted(const struct pasted *pasted, size_t nesting)
{
	struct parser parser = parser_of(pasted, CODE_ERR_COMPILE_CONDITION);

	parser.outer_nesting = nesting;
	return pasted->failed ? NULL : parse_condition(&parser);
}

static const struct expr *compile_condition(struct loader *loader, struct item *item, size_t nesting)
{
	AUTO(pasted_free) struct pasted pasted = { .loader = loader, .user = item };

	for (size_t i = 0; i < item->parts.count; i++) {
		if (i)
			paste_glue(&pasted, " ", item->parts.items[i - 1]);
		paste_condition(&pasted, item->parts.items[i]);
	}
	return parse_pasted(&pasted, nesting);
}

void compile_macro(struct loader *loader, struct item *macro, size_t nesting)
{
	const struct subject outer = loader->reporter.subject;
	struct unit *unit = macro->unit;

	if (unit->state != UNIT_STALE)
		return;
	unit->state = UNIT_BUSY;
	loader->reporter.subject = item_subject(macro);
	unit->condition = compile_condition(loader, macro, nesting);
	unit->state = unit->condition ? UNIT_READY : UNIT_FAILED;
	loader->reporter.subject = outer;
}

static const struct expr *add_exceptions(struct loader *loader, struct item *rule,
					 const struct expr *condition)
{
	struct expr *whole = NULL;

	VEC_EACH(exception, &rule->rule->exceptions) {
		AUTO(pasted_free) struct pasted pasted = { .loader = loader, .user = rule };

		loader->parsed_terms++;
		if (!(*exception)->values.count)
			continue;
		paste_exception(&pasted, *exception);

		const struct expr *excused = parse_pasted(&pasted, 0);

		if (!excused)
			return NULL;
		if (!whole)
			whole = new_expr(loader->arena, EXPR_AND, condition);
		VEC_PUSH(loader->arena, &whole->children, new_expr(loader->arena, EXPR_NOT, excused));
	}
	return whole ? whole : condition;
}

static const struct template *compile_output(struct loader *loader, struct item *rule)
{
	AUTO(pasted_free) struct pasted pasted = { .loader = loader, .user = rule };
	const node_list *parts = &rule->rule->output;

	for (size_t i = 0; i < parts->count; i++) {
		const struct node *part = parts->items[i];
		const struct str trimmed = str_trim(part->text);
		const size_t from = (size_t)(trimmed.data - part->text.data);

		paste_plain(&pasted, part, from, from + trimmed.len);
		paste_glue(&pasted, i + 1 < parts->count ? " " : output_ending, part);
	}

	struct parser parser = parser_of(&pasted, CODE_ERR_COMPILE_OUTPUT);

	return pasted.failed ? NULL : parse_output(&parser);
}

static void report_fault(struct reporter *reporter, struct finding *fault)
{
	if (fault->reported)
		return;
	reporter->subject = fault->subject;
	report(reporter, fault->code, fault->origin, "%s", fault->message);
	fault->reported = true;
}

static void report_faults(struct reporter *reporter, struct unit *unit)
{
	if (!unit->fault || unit->faulted)
		return;
	unit->faulted = true;
	report_fault(reporter, unit->fault);
	VEC_EACH(macro, &unit->macros)
		report_faults(reporter, (*macro)->unit);
	VEC_EACH(fault, &unit->later_faults)
		report_fault(reporter, *fault);
}

const struct template *template_read(struct arena *arena, const char *prefix, const struct node *text,
				     struct reporter *reporter)
{
	struct loader loader = { .arena = arena, .reporter = *reporter };
	struct unit unit = { 0 };
	struct item user = { .kind = ITEM_RULE, .name = text->text, .node = text, .unit = &unit };
	AUTO(pasted_free) struct pasted pasted = { .loader = &loader, .user = &user };
	const struct str trimmed = str_trim(text->text);
	const size_t from = (size_t)(trimmed.data - text->text.data);

	paste_glue(&pasted, prefix, text);
	paste_plain(&pasted, text, from, from + trimmed.len);

	struct parser parser = parser_of(&pasted, CODE_ERR_COMPILE_OUTPUT);
	const struct template *template = pasted.failed ? NULL : parse_output(&parser);

	report_faults(&loader.reporter, &unit);
	*reporter = loader.reporter;
	return unit.fault ? NULL : template;
}

static void compile_rule(struct loader *loader, struct item *rule)
{
	struct reporter *reporter = &loader->reporter;
	struct unit *unit = rule->unit;

	/* Nothing uses a rule, so a broken one is compiled too, for its other errors. */
	if (!rule->parts.count || !rule_is_native(rule))
		return;
	reporter->subject = item_subject(rule);
	unit->condition = compile_condition(loader, rule, 0);
	if (unit->condition)
		unit->condition = add_exceptions(loader, rule, unit->condition);
	if (!loader->exhausted)
		unit->output = compile_output(loader, rule);
	unit->state = unit->condition && unit->output ? UNIT_READY : UNIT_FAILED;
	if (unit->fault && !(unit->fault->unknown_filter && rule->rule->skip_if_unknown))
		report_faults(reporter, unit);
	reporter->subject = (struct subject){ 0 };
}

/* Queues the users of all that is queued, and gives each a fresh unit. */
static void spread_changes(struct loader *loader)
{
	for (size_t i = 0; i < loader->queue.count; i++) {
		struct item *item = loader->queue.items[i];
		struct name *name = name_of(loader, item->kind, item->name);

		VEC_EACH(use, &name->uses) {
			if (use->unit == use->item->unit && !use->item->queued) {
				use->item->queued = true;
				VEC_PUSH(loader->arena, &loader->queue, use->item);
			}
		}
		name->uses.count = 0;
		item->unit = NEW(loader->arena, struct unit);
		item->unit->state = item->broken ? UNIT_FAILED : UNIT_STALE;
	}
}

void compile_queue(struct loader *loader)
{
	spread_changes(loader);
	VEC_EACH(queued, &loader->queue) {
		struct item *item = *queued;

		item->queued = false;
		if (loader->exhausted || report_is_full(&loader->reporter))
			continue;
		if (item->kind == ITEM_MACRO)
			compile_macro(loader, item, 0);
		else if (item->kind == ITEM_RULE)
			compile_rule(loader, item);
	}
	loader->queue.count = 0;
}
