/* Talks to the controllers on their own listener, which takes the cluster's secret. */
#pragma once

#include "cli/client.h"
#include "net/keyring.h"
#include "protocol/internal/quorum.h"
#include "storage/identity.h"

/* It must not move, since the client points at the keyring. */
struct controllers {
    struct client client;
    struct settings settings;
    struct identity identity; /* Of the node whose settings those are. */
    struct keyring keyring;
    struct instant deadline;
    struct arena arena; /* Holds the last answer. */
};

/* From the file that --controller-settings names. Call controllers_deinit even if it fails. */
enum exit_status controllers_init(struct controllers *controllers,
                                  const struct invocation *invocation, struct error *err);
void controllers_deinit(struct controllers *controllers);

/* Adds the voters that the settings did not name. Returns whether there were any. */
bool controllers_learn(struct controllers *controllers, const struct quorum_view *view);

/* Gives the questions that follow --timeout in all, from now. */
void controllers_start_clock(struct controllers *controllers);

/*
 * Asks the active controller, which it finds and follows, so `request` must be safe to repeat. The
 * response must begin with its error code, and lasts until the next call. NULL once time is up,
 * or if every controller refuses this side's TLS.
 */
const void *controllers_ask_active(struct controllers *controllers, const struct api *api,
                                   const void *request, struct error *err);

/* Lets a moment pass before the next attempt. False if time is up. */
bool controllers_pause(struct controllers *controllers);
