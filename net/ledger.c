#include "net/ledger.h"

#include "net/server_private.h"

void ledger_set(struct ledger *ledger, struct stake *stake, struct connection *connection,
                size_t size)
{
    size = connection->state == CONNECTION_OPEN ? size : 0;
    ledger->size += size - stake->size;
    stake->size = size;
    stake->connection = connection;
    if (size > 0) {
        list_include(&ledger->stakes, &stake->node);
    } else {
        list_remove(&stake->node);
    }
}

void ledger_charge(struct ledger *ledger, struct stake *stake, struct connection *connection,
                   size_t size)
{
    ledger_set(ledger, stake, connection, size);
    if (ledger->size > ledger->ceiling) {
        ledger_evict(ledger, ledger_goal(ledger), NULL);
    }
}

void ledger_evict(struct ledger *ledger, size_t goal,
                  bool (*is_spared)(const struct connection *connection))
{
    const size_t equal_part = goal / MAX(ledger->stakes.count, 1);
    LIST_EACH (stake, &ledger->stakes, struct stake, node) {
        if (ledger->size <= goal) {
            return;
        }
        if (stake->size > equal_part && (is_spared == NULL || !is_spared(stake->connection))) {
            struct error err;
            error_set(&err,
                      "%s have filled their share of memory.budget.bytes, and it holds %zu KiB",
                      ledger->subject, stake->size / KIB);
            connection_reject(stake->connection, err.message);
            ledger_set(ledger, stake, stake->connection, 0);
        }
    }
}
