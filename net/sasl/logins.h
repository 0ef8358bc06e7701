/* What a server keeps for all of its logins. Private to net/. */
#pragma once

#include "net/sasl/exchange.h"
#include "net/server_private.h"

struct logins {
    struct verifier verifier;
    struct ledger strangers; /* The memory of those that have not logged in. */
};

/* Adds the routes that answer SASL's requests where no login is expected. */
void logins_add_routes(struct server *server);

/* For a SASL listener, before the loop runs. Fails if its key set is a file that cannot be used. */
bool logins_open_entrance(struct entrance *entrance, struct error *err);

/* After every connection has closed, and before the entrances are freed. */
void logins_close(struct server *server);
