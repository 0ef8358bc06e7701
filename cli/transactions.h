/* What the coordinators know of transactional ids, and what the `ballast txn` commands share. */
#pragma once

#include "cli/coordinator.h"
#include "cli/report.h"
#include "common/map.h"
#include "protocol/messages/describe_transactions.h"

/* Its memory is the invocation's. */
struct transaction {
    const struct describe_transactions_response_state *facts;
    int32_t coordinator_id;
};

/* Its producer may still add to it. */
bool transaction_is_undecided(const struct transaction *transaction);

/* Whether the coordinator has yet to end it in that partition. */
bool transaction_covers(const struct transaction *transaction, struct bytes topic, int32_t index);

bool transaction_fetch(struct transaction *transaction, struct coordinator *coordinator);

/*
 * Fills `found` with a struct transaction for each id that has one of those producers or, if none
 * is given, for all. It fails rather than leave out a coordinator that is away.
 */
bool transactions_gather(struct router *router, struct int64_array producer_ids, struct map *found);

/* A section with only its heading, and the adding of a row to it. */
struct section transactions_begin_section(void);
void transaction_add_row(const struct transaction *transaction, struct section *section,
                         struct invocation *invocation);

/* Adds all that is known of it to the output. */
void transaction_report(const struct transaction *transaction, struct invocation *invocation);

/* Fails unless the command line has either one id or --topic, which the other options go with. */
bool transactions_check_subject(struct router *router);
