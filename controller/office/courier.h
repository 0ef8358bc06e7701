/*
 * The link to one run of a broker, and the pushes on it.
 *
 * One round of pushes is on its way at a time, and what changes meanwhile goes into the next. So a
 * hung broker costs a bounded amount of memory, and delays nobody else. After any failure the
 * courier starts again: with the metadata that the broker may lack, and with all its duties.
 */
#pragma once

#include "controller/office/term.h"
#include "controller/state/batch.h"
#include "controller/state/news.h"
#include "net/link.h"

struct courier;

/* Connects at once, and calls `refused` whenever nothing listens at the broker's address. */
struct courier *courier_open(const struct term *term, const struct broker_record *broker,
                             void (*refused)(void *context), void *context);
void courier_close(struct courier **courier); /* Accepts NULL. */

/* Pushes go out between these two. `held_version` is of the metadata that the broker has. */
void courier_start(struct courier *courier, int64_t held_version);
void courier_stop(struct courier *courier);

/* The state has changed. */
void courier_notify(struct courier *courier);

/* Unless the link is up, tries to connect now. */
void courier_probe(struct courier *courier);

/* Drops the connection, or logs why there is none, and starts again with the whole state. */
void courier_reconnect(struct courier *courier);

/* The metadata version whose pushes the broker has all answered, or NOTHING_KNOWN. */
int64_t courier_delivered_version(const struct courier *courier);

/* For other calls to the broker. The link closes with the courier, which cancels them. */
struct link *courier_link(const struct courier *courier);
struct push_header courier_header(const struct courier *courier);

/* Deletes the removals that the broker has carried out. `batch` must not have put any. */
void courier_plan(struct courier *courier, struct batch *batch);
