/*
 * Clients' quotas, as the rest of net/ sees them. See docs/quotas.md. Loop thread only.
 *
 * A connection is throttled in two ways, and is not read in either:
 *
 * - It is *muted* after an answer that finds one of its meters overdrawn, for the time that the
 *   answer names. That is all that a client which honours throttle times meets.
 * - It stands *in line* when the header of its next request finds a meter overdrawn. That holds
 *   back whoever does not wait, or comes back on another connection.
 *
 * While the cluster has no quotas, a connection has no `struct restraint`. A request to which
 * none applies has no bill.
 */
#pragma once

#include "net/server_private.h"

/* throttler.c */

void throttler_open(struct server *server); /* If its options have quotas. */
void throttler_close(struct server *server);

/* doorstep.c */

/* Takes over `socket`, and opens its connection now, later or never. */
void doorstep_receive(const struct entrance *entrance, struct socket *socket);

/* restraint.c */

/* Whether the input's first frame, which may be unfinished or absent, may be read and started. */
bool restraint_admits(struct connection *connection);

/* That frame has been consumed. */
void restraint_note_start(struct connection *connection);

bool restraint_is_throttling(const struct connection *connection);

/* Whether finished replies must wait for the end of the mute. */
bool restraint_withholds_replies(const struct connection *connection);

void restraint_close(struct connection *connection);

/* bill.c. Each accepts NULL. */

/* For the request that has just been admitted. It starts the clock. NULL if no quota applies. */
struct bill *bill_open(struct connection *connection, const struct bound_route *route,
                       struct bytes frame);
void bill_close(struct bill **bill);
size_t bill_size(const struct bill *bill); /* The memory that it takes. */

/* Around the loop's work on the request. */
void bill_start_clock(struct bill *bill);
void bill_stop_clock(struct bill *bill);

/* When the handler has finished: gives `response` its throttle time. */
void bill_sum_up(struct bill *bill, void *response);

/* When the reply, if there is one, has been encoded: mutes the connection for that time. */
void bill_settle(struct bill *bill, size_t reply_size);
