/* Whether a log should be compacted now, how far, and if not, when to look again. Pure. */
#pragma once

#include "storage/log/summary.h"

struct dirt_facts {
    const struct summary *summary;
    const struct topic_settings *settings;
    int64_t closed_end; /* The segments before it are whole on disk. */
    int64_t pinned_end; /* From here on, a reader relies on meeting every tombstone. */
    bool is_unfinished; /* The last pass stopped short, because its map was full. */
    int64_t wall_ms;
};

struct dirt {
    int64_t dirty_end; /* The keys up to this segment boundary should be compacted; or 0. */
    int64_t purge_end; /* The tombstones before it have been kept long enough; or 0. */

    /*
     * A pass may remove the tombstones and markers before it. It can lie past `purge_end`, since a
     * producer's last marker stays when its grave is dropped.
     */
    int64_t aged_end;

    bool must_roll; /* The active segment has waited max.compaction.lag.ms. */

    /* When time alone may change this. It has passed if the wait is for a watermark or a reader. */
    int64_t due_wall_ms;
};

struct dirt dirt_assess(const struct dirt_facts *facts);
