/*
 * The transactional part of a Produce request: one question to the coordinator, about all the
 * partitions in which the request would open a transaction, and the appends that rest on its
 * answer.
 */
#pragma once

#include "broker/partition/partition.h"
#include "net/request.h"

struct enlistment;
struct post;

/* It lives in the request's arena, and borrows `transactional_id` until it is closed. */
struct enlistment *enlistment_open(struct request *request, struct bytes transactional_id);
void enlistment_close(struct enlistment **enlistment); /* Accepts NULL. */

/* For each batch, checked or not, that is bound for a serving leader. */
void enlistment_note(struct enlistment *enlistment, const struct partition *partition,
                     struct bytes batch);

/* Once, after the notes. It asks nobody if no partition needs that. */
void enlistment_ask(struct enlistment *enlistment, struct post *post);

/* The request is woken when this ends. */
bool enlistment_is_pending(const struct enlistment *enlistment);

/*
 * Appends a valid transactional batch. The error is one that the request's version knows, and may
 * come with a `message`. A NULL `enlistment` stands for a client without a right to the
 * transaction.
 */
enum kafka_error enlistment_append(const struct enlistment *enlistment, struct partition *partition,
                                   const struct batch *batch, struct append_receipt *receipt,
                                   struct bytes *message);
