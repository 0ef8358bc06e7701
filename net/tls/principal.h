/*
 * Kafka's ssl.principal.mapping.rules, which make a user's name of a certificate's subject: a list
 * of DEFAULT and RULE:pattern/replacement/ with an optional L or U. Any threads may share them.
 */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

struct principal_rules;

/* No text means DEFAULT. */
struct principal_rules *principal_rules_open(struct bytes text, struct error *err);
void principal_rules_close(struct principal_rules **rules); /* Accepts NULL. */

/* By the first rule that matches all of `subject`. Null if none does, or if it takes too long. */
struct string principal_rules_apply(const struct principal_rules *rules, struct bytes subject);
