/* Gives a load the text of a profile that it cannot find on the disk. */
#pragma once

#include "lang/profile.h"

void profile_texts_add(struct profile_texts *texts, const char *path, struct str text);
