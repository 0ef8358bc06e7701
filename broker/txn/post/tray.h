/*
 * The letters that one sender has brought, while this broker acts on them, and then their answers
 * until they are collected. Loop thread only.
 *
 * Every letter is answered within seconds, so those that their sender has given up do not pile up.
 * A tray that is full answers BROKER_NOT_AVAILABLE.
 */
#pragma once

#include "broker/partition/partitions.h"
#include "protocol/internal/txn_post.h"

/* The longest that a request waits for answers. Even none show that the connection works. */
#define TRAY_WAIT_MS INT64_C(1000)

struct transactions;
struct tray;

/* All are borrowed. */
struct tray_parts {
    struct loop *loop;
    struct partitions *partitions;
    struct transactions *transactions;
};

/* Borrows `parts`. */
struct tray *tray_open(const struct tray_parts *parts);

/* Stops the waiting, not what the letters have begun. */
void tray_close(struct tray **tray);

/* Acts on each letter of the message. */
void tray_take(struct tray *tray, const struct txn_post_request *message);

/* `task` is scheduled if there are answers, and with each new one. NULL stops that. */
void tray_watch(struct tray *tray, struct task *task);

/* Takes out the answers that there are. */
struct txn_post_answer_array tray_collect(struct tray *tray, struct arena *arena);
