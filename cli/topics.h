/* What the `ballast topic` commands share. */
#pragma once

#include "cli/client.h"
#include "protocol/messages/metadata.h"

/* Checks that the operands are topic names, and runs `action` with a client for the brokers. */
enum exit_status topics_run(struct invocation *invocation, client_action *action);

/* For a request's own timeout: short of the client's, so that the broker's verdict arrives. */
int32_t topics_broker_timeout_ms(const struct client *client);

/* Until a broker has joined, its list of topics is empty, or stale, and looks like the truth. */
bool topics_check_joined(const struct client *client, const struct metadata_response *response,
                         struct error *err);

/* The topics that the operands name or, if there are none, all but the internal ones. Sorted. */
bool topics_fetch(struct invocation *invocation, struct client *client,
                  struct metadata_response_topic_array *topics, struct error *err);

/* Explains why the cluster would not `verb` a topic. `message` is the broker's, if it sent one. */
enum exit_status topics_refused(struct invocation *invocation, const char *verb, struct bytes name,
                                enum kafka_error code, struct bytes message);
