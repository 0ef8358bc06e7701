/* TLS on a connection of the tools. They measure a local cluster, so any certificate will do. */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"
#include "common/error.h"

struct sealing;

/* Shakes hands on a blocking socket, which it borrows. */
struct sealing *sealing_open(int socket, struct error *err);

/* Accepts NULL. */
void sealing_close(struct sealing **sealing);

/*
 * Returns `plain` as records, which stay until the next call. The caller sends them, so that a
 * request takes one system call and not one for each 16 KiB.
 */
struct bytes sealing_seal(struct sealing *sealing, struct bytes plain);

/* As recv(2), for one record at most. */
ssize_t sealing_receive(struct sealing *sealing, uint8_t *out, size_t size);

/* Whether it has read further than it has handed out, so that the socket may not be readable. */
bool sealing_has_input(const struct sealing *sealing);
