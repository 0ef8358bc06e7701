#include "controller/state/load.h"

#include <stdlib.h>

#define ENTRIES_PER_STEP 4096

/* A broker that is further behind than this is told everything. */
#define RECALLED_VERSIONS 32

void state_load_init(struct state_load *load, const struct map *entries, int64_t revision)
{
    *load = (struct state_load){.state.changes.horizon = revision,
                                .entries = entries,
                                .next = entries->first,
                                .revision = revision};
}

static int compare_changes(const void *a, const void *b)
{
    const struct change *first = a;
    const struct change *second = b;
    return first->version != second->version
               ? (first->version > second->version) - (first->version < second->version)
               : bytes_compare(KEY_BYTES(first->key), KEY_BYTES(second->key));
}

/* The entries' versions show what changed last, so brokers need not be told all again. */
static void recall_changes(struct state_load *load)
{
    struct state *state = &load->state;
    state->changes.horizon = MAX(state->deletion_version, load->newest_news - RECALLED_VERSIONS);
    struct changes recalled = {0};
    MAP_EACH (item, load->entries) {
        const struct store_entry *entry = item->value;
        struct change change = {.version = entry->version};
        if (change.version > state->changes.horizon && key_parse(item->key, &change.key)) {
            ARRAY_PUSH(recalled, change);
        }
    }
    if (recalled.count > 0) {
        qsort(recalled.items, recalled.count, sizeof *recalled.items, compare_changes);
    }
    EACH (change, recalled) {
        state_note_change(state, change->key, true, change->version);
    }
    ARRAY_DEINIT(recalled);
}

static bool check_partitions(const struct state *state, struct error *err)
{
    int64_t missing = -state->partition_count;
    MAP_EACH (entry, &state->image.topics_by_id) {
        const struct image_topic *topic = entry->value;
        missing += topic->record.partition_count;
    }
    return missing == 0 || error_set(err, "%jd partitions have no record", (intmax_t)missing);
}

enum load_status state_load_step(struct state_load *load, struct error *err)
{
    struct state *state = &load->state;
    for (size_t i = 0; i < ENTRIES_PER_STEP && load->next != NULL; i++) {
        const struct store_entry *entry = load->next->value;
        struct key key;
        if (!state_apply(state, load->next->key, entry, entry->version, &key, err)) {
            return LOAD_FAILED;
        }
        load->newest_news = MAX(load->newest_news, state->metadata_version);
        load->next = load->next->next;
    }
    if (load->next != NULL) {
        return LOAD_UNFINISHED;
    }
    recall_changes(load);
    state->revision = state->metadata_version = load->revision;
    return check_partitions(state, err) ? LOAD_DONE : LOAD_FAILED;
}
