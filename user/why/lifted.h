/* Tells `picket why` which of the refusals that it keeps a wider profile has lifted. */
#pragma once

#include "lang/profile.h"
#include "why/dossier.h"

/* The dossier may be NULL. */
void note_lifted(struct dossier *dossier, const struct profile *profile);
