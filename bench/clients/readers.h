/*
 * Consumers that cost the client little more than receiving the bytes. Each reads the whole topic
 * from its preferred leaders, in fetch sessions and with the Java consumer's default limits, and
 * checks the CRC and the offsets of every batch. One thread serves them all.
 */
#pragma once

#include "tests/client/topics.h"

struct readers;

/* Borrows `topic`. Each of the `count` consumers starts at offset 0. */
struct readers *readers_open(const struct topic *topic, int32_t count, struct error *err);
void readers_close(struct readers **readers);

/* Waits for an answer, takes all that have come, and asks for more. Any refusal is a failure. */
bool readers_step(struct readers *readers, struct error *err);

/* How many records the slowest consumer has read. */
int64_t readers_least_read(const struct readers *readers);
