#include "controller/decide/alteration.h"

#include "metadata/group_settings.h"
#include "metadata/overrides.h"

/* Some inert settings are whole families, so the table does not bound their number. */
#define BROKER_MAX_OVERRIDES 200

/* A list of throttled replicas would otherwise fill a screen. */
#define SHOWN_VALUE_BYTES 100

/* Adds the items of `list` that are not in `seen` to it, and to `out` unless that is NULL. */
static void take_items(struct bytes list, struct map *seen, struct buffer *out)
{
    while (!bytes_is_null(list)) {
        const struct bytes item = bytes_trim(bytes_split(&list, ','));
        if (item.size > 0 && map_put(seen, item, seen) == NULL && out != NULL) {
            buffer_format(out, "%s%.*s", out->size > 0 ? "," : "", BYTES_ARG(item));
        }
    }
}

static struct bytes edit_list(struct bytes list, const struct setting_change *change,
                              struct arena *arena)
{
    struct map seen = {0};
    struct buffer edited = {0};
    if (change->operation == OPERATION_APPEND) {
        take_items(list, &seen, &edited);
        take_items(change->value, &seen, &edited);
    } else {
        take_items(change->value, &seen, NULL);
        take_items(list, &seen, &edited);
    }
    const struct bytes text =
        edited.size > 0 ? arena_copy(arena, buffer_bytes(&edited)) : BYTES("");
    buffer_deinit(&edited);
    map_deinit(&seen);
    return text;
}

/* The override that `change` leaves, or null. */
static struct bytes changed_value(struct setting_array overrides, struct setting_array defaults,
                                  const struct setting_change *change, struct arena *arena)
{
    const struct bytes old = overrides_find(overrides, change->name);
    switch (change->operation) {
    case OPERATION_SET:
        return bytes_trim(change->value);
    case OPERATION_APPEND:
    case OPERATION_SUBTRACT:
        return edit_list(bytes_is_null(old) ? overrides_find(defaults, change->name) : old, change,
                         arena);
    default:
        return BYTES_NULL;
    }
}

/* Leaves the items of `overrides` as they are, since they may be the state's. */
static struct setting_array with_changes(struct setting_array overrides,
                                         struct setting_array defaults,
                                         struct setting_change_array changes, struct arena *arena)
{
    struct setting_array next = {0};
    struct map changed = {0};
    EACH (change, changes) {
        map_put(&changed, change->name, change);
    }
    EACH (override, overrides) {
        if (map_get(&changed, override->name) == NULL) {
            *setting_array_push(&next, arena) = *override;
        }
    }
    MAP_EACH (entry, &changed) {
        const struct setting_change *change = entry->value;
        const struct bytes value = changed_value(overrides, defaults, change, arena);
        if (!bytes_is_null(value)) {
            *setting_array_push(&next, arena) = (struct setting){change->name, value};
        }
    }
    map_deinit(&changed);
    return next;
}

struct setting_change_array alteration_as_replacement(struct setting_change_array changes,
                                                      struct setting_array overrides,
                                                      struct arena *arena)
{
    struct setting_change_array all = {0};
    struct map named = {0};
    EACH (change, changes) {
        map_put(&named, change->name, change);
        *setting_change_array_push(&all, arena) = *change;
    }
    EACH (override, overrides) {
        /* A tool that replaces all settings must not turn ACLs off by not knowing of them. */
        if (map_get(&named, override->name) == NULL && !access_setting_is_named(override->name)) {
            *setting_change_array_push(&all, arena) =
                (struct setting_change){.name = override->name, .operation = OPERATION_DELETE};
        }
    }
    map_deinit(&named);
    return all;
}

static bool is_fixed_for_internal_topics(struct bytes name)
{
    return bytes_equal(name, BYTES("durability")) || bytes_equal(name, BYTES("cleanup.policy"));
}

static struct topic_settings resolved_in(const struct topic_record *record)
{
    return (struct topic_settings){.durability = (enum durability)record->durability,
                                   .min_isr = record->min_isr,
                                   .unclean_election = record->unclean_election};
}

bool alter_topic(struct topic_record *record, struct setting_change_array changes,
                 struct setting_array defaults, struct arena *arena, struct error *err)
{
    record->settings = with_changes(record->settings, defaults, changes, arena);

    /* What the record holds of its own stays as it was resolved, unless a change names it. */
    struct topic_settings resolved = resolved_in(record);
    EACH (change, changes) {
        if (record->is_internal && is_fixed_for_internal_topics(change->name)) {
            return error_set(err, "%.*s cannot change for an internal topic",
                             BYTES_ARG(change->name));
        }
        const struct bytes own = overrides_find(record->settings, change->name);
        const struct bytes value =
            bytes_is_null(own) ? overrides_find(defaults, change->name) : own;
        if (!bytes_is_null(value) && !topic_settings_set(&resolved, change->name, value, err)) {
            return false;
        }
    }
    record->durability = (int8_t)resolved.durability;
    record->min_isr = resolved.min_isr;
    record->unclean_election = resolved.unclean_election;
    return overrides_suit_topic(record->settings, resolved.durability, err);
}

static bool is_inherited(struct bytes name)
{
    return bytes_equal(name, BYTES("min.insync.replicas")) ||
           bytes_equal(name, BYTES("unclean.leader.election.enable"));
}

bool topic_inherit(struct topic_record *record, struct setting_array defaults)
{
    struct topic_settings resolved = resolved_in(record);
    EACH (setting, defaults) {
        if (is_inherited(setting->name) &&
            bytes_is_null(overrides_find(record->settings, setting->name))) {
            struct error ignored; /* A bad value changes nothing. */
            (void)topic_settings_set(&resolved, setting->name, setting->value, &ignored);
        }
    }
    const bool differs = resolved.min_isr != record->min_isr ||
                         resolved.unclean_election != record->unclean_election;
    record->min_isr = resolved.min_isr;
    record->unclean_election = resolved.unclean_election;
    return differs;
}

struct setting_array alteration_bequest(struct setting_array old, struct setting_array next,
                                        struct setting_array file_defaults, struct arena *arena)
{
    struct setting_array bequest = {0};
    EACH (from_file, file_defaults) {
        const struct bytes value = overrides_find(next, from_file->name);
        const bool was_set = !bytes_is_null(overrides_find(old, from_file->name));
        if (is_inherited(from_file->name) && (was_set || !bytes_is_null(value))) {
            *setting_array_push(&bequest, arena) =
                (struct setting){from_file->name, bytes_is_null(value) ? from_file->value : value};
        }
    }
    return bequest;
}

bool alter_broker(struct broker_overrides *record, struct setting_change_array changes,
                  struct setting_array defaults, struct arena *arena, struct error *err)
{
    record->settings = with_changes(record->settings, defaults, changes, arena);
    if (record->settings.count > BROKER_MAX_OVERRIDES) {
        return error_set(err, "at most %d settings can be changed at run time",
                         BROKER_MAX_OVERRIDES);
    }
    EACH (change, changes) {
        const struct bytes value = overrides_find(record->settings, change->name);
        if (bytes_is_null(value)) {
            continue;
        }
        if ((is_inherited(change->name) || access_setting_is_named(change->name)) &&
            record->broker_id != ALL_BROKERS) {
            return error_set(err,
                             "%.*s must be the same on all brokers, so set it as their default",
                             BYTES_ARG(change->name));
        }
        struct dynamic_settings unused = {0};
        if (!dynamic_settings_set(&unused, change->name, value, err)) {
            return false;
        }
    }
    return access_settings_check(access_settings_in(record->settings), err);
}

bool alter_group(struct group_overrides *record, struct setting_change_array changes,
                 struct arena *arena, struct error *err)
{
    record->settings = with_changes(record->settings, (struct setting_array){0}, changes, arena);
    size_t size = record->group_id.size;
    EACH (setting, record->settings) {
        size += setting->value.size;
    }
    return record->settings.count == 0 || size <= GROUP_MAX_SETTINGS_BYTES ||
           error_set(err, "a group's id and values can take at most %zu bytes, not %zu",
                     GROUP_MAX_SETTINGS_BYTES, size);
}

struct partition_change alter_partition(const struct partition_facts *facts,
                                        const struct topic_record *topic, struct arena *arena)
{
    const struct partition_record *old = facts->record;
    struct partition_record altered = *old;
    altered.min_isr = topic_min_isr(topic->min_isr, partition_factor(old));
    altered.durability = topic->durability;
    if (altered.min_isr == old->min_isr && altered.durability == old->durability) {
        return (struct partition_change){0};
    }
    const bool begins_to_sync =
        old->durability == DURABILITY_RELAXED && altered.durability == DURABILITY_SYNC;
    if (altered.durability != old->durability) {
        altered.is_syncing = begins_to_sync && !old->is_fresh;
    }

    /* The witnesses follow from min_isr, so they must change in the same record. */
    struct partition_facts altered_facts = *facts;
    altered_facts.record = &altered;
    const struct transition same = {.leader = old->leader, .isr = old->isr};
    struct partition_change change = partition_advance(&altered_facts, same, BYTES_NULL, arena);

    /* A new epoch voids the reports of followers that still confirm from their page cache. */
    if (begins_to_sync && old->leader != NO_LEADER) {
        change.next.leader_epoch++;
    }
    return change;
}

struct bytes alteration_describe(struct setting_change_array changes, struct setting_array outcome,
                                 struct arena *arena)
{
    struct buffer line = {0};
    EACH (change, changes) {
        const struct bytes value = overrides_find(outcome, change->name);
        buffer_format(&line, "%s%.*s", line.size > 0 ? ", " : "", BYTES_ARG(change->name));
        if (bytes_is_null(value)) {
            buffer_put(&line, BYTES(" deleted"));
        } else {
            buffer_format(&line, "=%.*s%s",
                          BYTES_ARG(bytes_at(value.data, MIN(value.size, SHOWN_VALUE_BYTES))),
                          value.size > SHOWN_VALUE_BYTES ? "..." : "");
        }
    }
    const struct bytes text = arena_copy(arena, buffer_bytes(&line));
    buffer_deinit(&line);
    return text;
}
