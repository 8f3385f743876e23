/* Turns fields and transformers into the steps that compute them in the kernel. */
#pragma once

#include "compile/binding.h"
#include "compile/blob.h"

struct recipe {
	VEC(struct step) steps;
	bool has_two_texts; /* it ends in STEP_ALIKE */
};

/* Of a link or rename, the name that stands in for a file's path. */
struct side {
	enum {
		SIDE_NONE,
		SIDE_OLD,
		SIDE_NEW
	} name;
	enum text_source path; /* besides fd.name and its parts */
};

/* For fd.name or one of its parts. */
enum text_source new_name_source(enum text_source old);

struct recipe_writer {
	struct blob *blob;
	struct binding_needs *needs;
	struct arena *needs_arena;
	enum event_kind kind;
	uint8_t each; /* the depth at which a field that stands for all ancestors is taken, or DEPTH_EACH */
	struct side side;
	struct recipe recipe;
};

/* What keeps a test out of the kernel, or NULL. The other functions take only operands of tests that passed.
 */
const char *recipe_obstacle(const struct test *test, enum event_kind kind);

void recipe_step(struct recipe_writer *writer, struct step step);
void recipe_convert(struct recipe_writer *writer, enum conversion conversion, uint32_t arg);
/* An address takes two numbers, and is not written by this. */
void recipe_operand(struct recipe_writer *writer, const struct operand *operand);
/* Whether the operand's value can hold a NUL. */
bool operand_is_binary(const struct operand *operand);
/* Whether it stands for each name of an address. */
bool operand_is_of_names(const struct operand *operand);
/* Whether the test asks if any constant passes, or with `!=` if none is equal. */
bool is_one_question(const struct test *test);
/* A guess at the instructions that the steps take, in hundreds. */
double recipe_cost(const struct recipe *recipe);
