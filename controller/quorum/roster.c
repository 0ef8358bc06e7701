#include "controller/quorum/roster.h"

#include <stdlib.h>

#include "common/assert.h"
#include "common/buffer.h"

static int compare_seats(const void *a, const void *b)
{
    const struct seat *left = a;
    const struct seat *right = b;
    return (left->id > right->id) - (left->id < right->id);
}

bool roster_init(struct roster *roster, const struct settings *settings, struct uuid own_disk_id,
                 struct error *err)
{
    *roster = (struct roster){0};
    EACH (voter, settings->voters) {
        ARRAY_PUSH(*roster, (struct seat){.id = voter->id, .address = voter->address});
    }
    if (roster_find(roster, settings->node_id) == NULL) {
        roster_deinit(roster);
        return error_set(err, "node %d is not one of the voters", settings->node_id);
    }
    qsort(roster->items, roster->count, sizeof *roster->items, compare_seats);
    roster->own = roster_find(roster, settings->node_id);
    roster->own->disk_id = own_disk_id;

    struct buffer ids = {0};
    EACH (seat, *roster) {
        buffer_format(&ids, "%s%d", ids.size > 0 ? "," : "", seat->id);
    }
    roster->ids = string_copy(buffer_bytes(&ids));
    buffer_deinit(&ids);
    return true;
}

void roster_deinit(struct roster *roster)
{
    string_deinit(&roster->ids);
    ARRAY_DEINIT(*roster);
}

struct seat *roster_find(const struct roster *roster, int64_t id)
{
    EACH (seat, *roster) {
        if (seat->id == id) {
            return seat;
        }
    }
    return NULL;
}

size_t roster_rank(const struct roster *roster, const struct seat *seat)
{
    return (size_t)(seat - roster->items);
}

struct raft_configuration roster_configuration(const struct roster *roster)
{
    struct raft_configuration configuration;
    raft_configuration_init(&configuration);
    EACH (seat, *roster) {
        /* The library only wants addresses to differ. */
        struct string address = string_format("%d", seat->id);
        const int status =
            raft_configuration_add(&configuration, raft_id_of(seat->id), address.data, RAFT_VOTER);
        ASSERT(status == 0);
        string_deinit(&address);
    }
    return configuration;
}
