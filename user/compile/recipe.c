#include "compile/recipe.h"

#include "compile/walk.h"

enum {
	FIELD_HEIGHT = 2, /* places on the stack that one field may need */
};

bool operand_is_binary(const struct operand *operand)
{
	VEC_EACH(arg, &operand->args)
		if (operand_is_binary(*arg))
			return true;
	return operand->kind == OPERAND_B64;
}

static size_t height_of(const struct operand *operand)
{
	size_t height = FIELD_HEIGHT;

	for (size_t i = 0; i < operand->args.count; i++) {
		const bool stacked = i > 0 || operand->kind == OPERAND_JOIN;

		height = MAX(height, height_of(operand->args.items[i]) + stacked);
	}
	return height;
}

static const char *operand_obstacle(const struct operand *operand)
{
	VEC_EACH(arg, &operand->args) {
		const char *obstacle = operand_obstacle(*arg);

		if (obstacle)
			return obstacle;
	}
	if (operand->kind == OPERAND_GETOPT && operand_is_binary(operand))
		return "b64() inside getopt()";
	if (operand->kind == OPERAND_JOIN && operand->args.items[1]->kind != OPERAND_LIST &&
	    operand->args.items[0]->kind != OPERAND_TEXT)
		return "join() of getopt() by a field";
	if ((operand->kind == OPERAND_TOLOWER || operand->kind == OPERAND_TOUPPER) ||
	    operand->type != TYPE_LIST)
		return NULL;
	return operand->kind == OPERAND_LIST || operand->kind == OPERAND_GETOPT ? NULL : "a transformed list";
}

struct lateness {
	enum event_kind kind;
	const char *field;
	bool spread;
};

static void note_lateness(const struct field_ref *field, void *context)
{
	struct lateness *lateness = context;

	if (supply_of(field, lateness->kind).kind == SUPPLY_LATE)
		lateness->field = field->text;
	lateness->spread |= field_spread(field) != SPREAD_NONE;
}

bool is_one_question(const struct test *test)
{
	return test->constants.count <= 1 ||
	       test->modifier == (test->op == OP_NE ? MODIFIER_ALLOF : MODIFIER_ANYOF);
}

bool operand_is_of_names(const struct operand *operand)
{
	return operand->kind == OPERAND_FIELD && field_spread(&operand->field) == SPREAD_NAMES;
}

/* One scan over all names tells whether any passes, by a pattern that cannot run on into the next. */
static bool suits_names(const struct test *test)
{
	const enum op op = test->op;

	return is_one_question(test) && op != OP_REGEX && op != OP_PMATCH && op != OP_LT && op != OP_LE &&
	       op != OP_GT && op != OP_GE;
}

const char *recipe_obstacle(const struct test *test, enum event_kind kind)
{
	struct lateness lateness = { .kind = kind };
	const char *obstacle = operand_obstacle(test->left);

	each_field_of_test(test, note_lateness, &lateness);
	if (lateness.field || obstacle)
		return obstacle ? obstacle : lateness.field;
	if (lateness.spread && (test->right || test->left->kind != OPERAND_FIELD))
		return "a transformer on all ancestors";
	if (operand_is_of_names(test->left) && !suits_names(test))
		return "a regex, pmatch, order or modifier on the names of an address";
	if (height_of(test->left) > RECIPE_STACK || (test->right && height_of(test->right) >= RECIPE_STACK))
		return "so deep a nest of transformers";
	if (test->right && (test->left->type == TYPE_LIST || test->right->type == TYPE_LIST))
		return "a comparison of lists";
	return test->right ? operand_obstacle(test->right) : NULL;
}

void recipe_step(struct recipe_writer *writer, struct step step)
{
	VEC_PUSH(writer->blob->arena, &writer->recipe.steps, step);
}

void recipe_convert(struct recipe_writer *writer, enum conversion conversion, uint32_t arg)
{
	recipe_step(writer, (struct step){ .op = STEP_CONVERT, .source = conversion, .arg = arg });
}

static uint32_t add_word(struct recipe_writer *writer, struct str text, int64_t number)
{
	const struct word word = blob_word(
		writer->blob, &(struct value){ .presence = VALUE_PRESENT, .text = text, .number = number });

	return blob_add(writer->blob, &word, sizeof(word));
}

static void write_constant(struct recipe_writer *writer, struct str text, int64_t number)
{
	recipe_step(writer, (struct step){ .op = STEP_CONSTANT, .arg = add_word(writer, text, number) });
}

static void write_concat(struct recipe_writer *writer)
{
	recipe_step(writer, (struct step){ .op = STEP_CONCAT });
}

enum text_source new_name_source(enum text_source old)
{
	if (old == TEXT_FD_NAME)
		return TEXT_NEW_NAME;
	return old == TEXT_DIRECTORY ? TEXT_NEW_DIRECTORY : TEXT_NEW_FILENAME;
}

static void write_source(struct recipe_writer *writer, enum text_source source, uint8_t depth)
{
	if (writer->side.name != SIDE_NONE && source == writer->side.path && !depth)
		source = TEXT_FD_NAME;
	if (writer->side.name == SIDE_NEW && source <= TEXT_FILENAME)
		source = new_name_source(source);
	recipe_step(writer, (struct step){ .op = STEP_TEXT, .source = source, .depth = depth });
}

static void write_text(struct recipe_writer *writer, const struct supply *supply,
		       const struct field_ref *field)
{
	if (supply->shape == SHAPE_CMDLINE) {
		write_source(writer, TEXT_NAME, supply->depth);
	} else if (supply->shape == SHAPE_EXELINE) {
		write_source(writer, TEXT_EXE, supply->depth);
		write_constant(writer, str_of(" "), 0);
		write_concat(writer);
	}
	write_source(writer, supply->source, supply->depth);
	if (supply->shape == SHAPE_ARGS || supply->shape == SHAPE_EXELINE)
		recipe_convert(writer, CONVERT_DROP_FIRST, 0);
	if (supply->shape == SHAPE_CMDLINE || supply->shape == SHAPE_EXELINE)
		write_concat(writer);

	if (supply->shape == SHAPE_SQUEEZED)
		recipe_convert(writer, CONVERT_SQUEEZE, 0);
	else if (supply->shape == SHAPE_ONE_ARG)
		recipe_convert(writer, CONVERT_NTH, MIN(field->index, (uint32_t)INT32_MAX) + 1);
	else if (supply->shape == SHAPE_ONE_VARIABLE)
		recipe_convert(
			writer, CONVERT_VARIABLE,
			add_word(writer, str_of(arena_printf(writer->blob->arena, "%s=", field->key)), 0));
	else if (supply->shape != SHAPE_PLAIN && supply->shape != SHAPE_NAMES)
		recipe_convert(writer, CONVERT_SPACES, 0);
}

static void write_bound_word(struct recipe_writer *writer, const struct supply *supply,
			     const struct field_ref *field)
{
	uint32_t index = 0;

	while (index < writer->needs->dictionaries.count &&
	       strcmp(writer->needs->dictionaries.items[index].field->text, field->text) != 0)
		index++;
	if (index == writer->needs->dictionaries.count)
		VEC_PUSH(writer->needs_arena, &writer->needs->dictionaries,
			 (struct wanted_dictionary){ field, *supply });
	recipe_step(writer, (struct step){ .op = STEP_BOUND_WORD, .arg = index });
}

static void write_field(struct recipe_writer *writer, const struct field_ref *field)
{
	struct supply supply = supply_of(field, writer->kind);

	if (supply.kind == SUPPLY_NO_RUNTIME)
		supply.kind = SUPPLY_SANDBOX;
	if (supply.depth == DEPTH_EACH)
		supply.depth = writer->each;
	if (supply.kind == SUPPLY_TEXT)
		write_text(writer, &supply, field);
	else if (supply.kind == SUPPLY_PID)
		recipe_step(writer, (struct step){ .op = STEP_PID, .depth = supply.depth });
	else if (supply.kind == SUPPLY_CONSTANT || supply.kind == SUPPLY_SANDBOX)
		write_constant(writer, str_of(supply.text ? supply.text : ""), supply.number);
	else
		recipe_step(writer, (struct step){ .op = STEP_NUMBER, .source = supply.source });

	if (supply.kind == SUPPLY_ACCOUNT || supply.kind == SUPPLY_SANDBOX)
		write_bound_word(writer, &supply, field);
	else if (supply.kind == SUPPLY_WORD)
		recipe_step(writer, (struct step){
					    .op = supply.vocabulary->separator ? STEP_FLAGS : STEP_WORD,
					    .source = (uint8_t)supply.vocabulary->separator,
					    .arg = blob_add_vocabulary(writer->blob, supply.vocabulary),
				    });
}

/* Joins the arguments, with `between` between them if it is given, or else with `after` after each. */
static void write_sequence(struct recipe_writer *writer, const struct operand *list,
			   const struct operand *between, struct str after)
{
	write_constant(writer, str_of(""), 0);
	for (size_t i = 0; i < list->args.count; i++) {
		if (between && i) {
			recipe_operand(writer, between);
			write_concat(writer);
		}
		recipe_operand(writer, list->args.items[i]);
		write_concat(writer);
		if (after.len) {
			write_constant(writer, after, 0);
			write_concat(writer);
		}
	}
}

static void write_join(struct recipe_writer *writer, const struct operand *separator,
		       const struct operand *list)
{
	if (list->kind != OPERAND_LIST) {
		recipe_operand(writer, list);
		recipe_convert(writer, CONVERT_JOIN, add_word(writer, separator->text, 0));
		return;
	}
	write_sequence(writer, list, separator, str_of(""));
	if (list->args.count < 2) { /* The separator is not printed, but without one there is no result. */
		recipe_operand(writer, separator);
		recipe_convert(writer, CONVERT_NTH, UINT32_MAX);
		write_concat(writer);
	}
}

static void write_getopt(struct recipe_writer *writer, const struct operand *operand)
{
	const struct str letters = operand->args.items[1]->text;
	uint8_t options[256] = { 0 };

	/* The first mention of a letter counts. */
	for (size_t i = letters.len; i-- > 0;)
		options[(uint8_t)letters.data[i]] =
			i + 1 < letters.len && letters.data[i + 1] == ':' ? OPTION_WITH_VALUE : OPTION_PLAIN;
	options[':'] = OPTION_UNKNOWN;
	recipe_operand(writer, operand->args.items[0]);
	recipe_step(writer, (struct step){
				    .op = STEP_CONVERT,
				    .source = CONVERT_GETOPT,
				    .depth = (uint8_t)operand->option,
				    .arg = blob_add(writer->blob, options, sizeof(options)),
			    });
}

void recipe_operand(struct recipe_writer *writer, const struct operand *operand)
{
	static const enum conversion conversions[] = {
		[OPERAND_TOLOWER] = CONVERT_LOWER,
		[OPERAND_TOUPPER] = CONVERT_UPPER,
		[OPERAND_B64] = CONVERT_BASE64,
		[OPERAND_BASENAME] = CONVERT_BASENAME,
	};

	switch (operand->kind) {
	case OPERAND_FIELD:
		write_field(writer, &operand->field);
		break;
	case OPERAND_TEXT:
		write_constant(writer, operand->text, 0);
		break;
	case OPERAND_LIST:
		write_sequence(writer, operand, NULL, (struct str){ "", 1 });
		break;
	case OPERAND_CONCAT:
		write_sequence(writer, operand, NULL, str_of(""));
		break;
	case OPERAND_JOIN:
		write_join(writer, operand->args.items[0], operand->args.items[1]);
		break;
	case OPERAND_GETOPT:
		write_getopt(writer, operand);
		break;
	case OPERAND_LEN:
		recipe_operand(writer, operand->args.items[0]);
		if (operand->args.items[0]->type == TYPE_LIST)
			recipe_convert(writer, CONVERT_TALLY, 0);
		recipe_step(writer, (struct step){ .op = STEP_LENGTH });
		break;
	case OPERAND_TOLOWER:
	case OPERAND_TOUPPER:
	case OPERAND_B64:
	case OPERAND_BASENAME:
		recipe_operand(writer, operand->args.items[0]);
		recipe_convert(writer, conversions[operand->kind], 0);
		break;
	}
}

double recipe_cost(const struct recipe *recipe)
{
	/* The first three are nearly always scanned anyway, and the result is remembered. */
	static const double text_costs[TEXT_COUNT] = {
		[TEXT_FD_NAME] = 1,	 [TEXT_DIRECTORY] = 2, [TEXT_FILENAME] = 2, [TEXT_TYPED_PATH] = 15,
		[TEXT_CWD] = 30,	 [TEXT_SESSION] = 8,   [TEXT_PATH] = 1,	    [TEXT_SECOND_PATH] = 1,
		[TEXT_SECOND_TYPED] = 2, [TEXT_BUFFER] = 5,    [TEXT_NAME] = 5,	    [TEXT_EXE] = 10,
		[TEXT_EXEPATH] = 10,	 [TEXT_ARGS] = 25,     [TEXT_ENV] = 200,    [TEXT_SERVER_NAMES] = 15,
	};
	double cost = 0;

	VEC_EACH(step, &recipe->steps) {
		if (step->op == STEP_TEXT)
			cost += text_costs[step->source] * (step->depth == DEPTH_EACH ? 8 : 1);
		else if (step->op == STEP_NUMBER && step->source >= FACT_CALL)
			cost += 15;
		else
			cost += 5;
	}
	return cost;
}
