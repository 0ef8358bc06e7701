#include "controller/state/news.h"

#include "common/assert.h"
#include "metadata/pack.h"
#include "metadata/partition_pack.h"

/* What is one broker's to act on. */
struct duties {
    struct partition_list roles;
    struct {
        ARRAY_OF(const struct removal *);
    } removals;
};

/* All that has changed since one version. */
struct bulletin {
    const struct state *state;
    struct arena arena;
    struct update_metadata_request metadata; /* Without a header. */
    struct partition_list partitions;
    struct batch_builder entitlements;
    struct chain packed; /* This and the next are empty until a broker needs them. */
    struct chain packed_entitlements;
    struct map duties; /* By broker. Empty in the bulletin of everything. */
};

/* The order of these maps does not matter, so neither does that of the bytes. */
#define NUMBER_KEY(number) bytes_at(&(number), sizeof(number))

static struct duties *duties_of(struct bulletin *bulletin, int32_t broker_id)
{
    struct duties *duties = map_get(&bulletin->duties, NUMBER_KEY(broker_id));
    if (duties == NULL) {
        duties = ARENA_NEW(&bulletin->arena, struct duties);
        map_put(&bulletin->duties, NUMBER_KEY(broker_id), duties);
    }
    return duties;
}

static struct duties all_duties(const struct state *state, int32_t broker_id)
{
    struct duties duties = {.roles = holdings_list(&state->holdings, &state->image, broker_id)};
    const struct key first = removal_key(broker_id, (struct uuid){0}, 0);
    for (const struct map_entry *entry = map_seek(&state->removals, KEY_BYTES(first));
         entry != NULL; entry = entry->next) {
        const struct removal *removal = entry->value;
        if (removal->broker_id != broker_id) {
            break;
        }
        ARRAY_PUSH(duties.removals, removal);
    }
    return duties;
}

static void duties_deinit(struct duties *duties)
{
    ARRAY_DEINIT(duties->roles);
    ARRAY_DEINIT(duties->removals);
}

static void add_broker(struct bulletin *bulletin, const struct broker_record *broker)
{
    *broker_record_array_push(&bulletin->metadata.brokers, &bulletin->arena) = *broker;
}

static void add_overrides(struct bulletin *bulletin, int32_t broker_id)
{
    *broker_overrides_array_push(&bulletin->metadata.broker_overrides, &bulletin->arena) =
        (struct broker_overrides){broker_id,
                                  image_broker_overrides(&bulletin->state->image, broker_id)};
}

static void add_group(struct bulletin *bulletin, struct uuid record_id)
{
    const struct group_overrides *record = image_group_by_id(&bulletin->state->image, record_id);
    *group_overrides_array_push(&bulletin->metadata.group_overrides, &bulletin->arena) =
        record != NULL ? *record : (struct group_overrides){.id = record_id};
}

static void add_topic(struct bulletin *bulletin, const struct image_topic *topic)
{
    *topic_record_array_push(&bulletin->metadata.topics, &bulletin->arena) = topic->record;
}

static void add_partition(struct bulletin *bulletin, const struct partition_record *partition)
{
    ARRAY_PUSH(bulletin->partitions, partition);
    EACH (id, partition->replicas) {
        struct duties *duties = duties_of(bulletin, *id);
        ARRAY_PUSH(duties->roles, partition);
    }
}

static void add_removal(struct bulletin *bulletin, const struct removal *removal)
{
    if (removal != NULL) {
        struct duties *duties = duties_of(bulletin, removal->broker_id);
        ARRAY_PUSH(duties->removals, removal);
    }
}

static void add_everything(struct bulletin *bulletin)
{
    const struct image *image = &bulletin->state->image;
    bulletin->metadata.is_full = true;
    MAP_EACH (entry, &image->brokers) {
        add_broker(bulletin, entry->value);
    }
    MAP_EACH (entry, &image->overrides) {
        const struct broker_overrides *overrides = entry->value;
        add_overrides(bulletin, overrides->broker_id);
    }
    MAP_EACH (entry, &image->groups_by_id) {
        const struct group_overrides *group = entry->value;
        add_group(bulletin, group->id);
    }
    entitlements_pack_all(image, &bulletin->entitlements);
    MAP_EACH (entry, &image->topics_by_id) {
        const struct image_topic *topic = entry->value;
        add_topic(bulletin, topic);
        for (int32_t index = 0; index < topic->record.partition_count; index++) {
            ARRAY_PUSH(bulletin->partitions, &topic->partitions[index]);
        }
    }
}

static void add_change(struct bulletin *bulletin, const struct change *change)
{
    const struct state *state = bulletin->state;
    const struct key key = change->key;
    const struct image_topic *topic = image_topic_by_id(&state->image, key.topic_id);
    const struct partition_record *partition = image_partition(topic, key.number);
    switch (key.kind) {
    case KEY_BROKER:
        add_broker(bulletin, image_broker(&state->image, key.number));
        break;
    case KEY_ENTITLEMENT:
        entitlement_pack(&state->image, key_as_entitlement(key), &bulletin->entitlements);
        break;
    case KEY_GROUP:
        add_group(bulletin, key.topic_id);
        break;
    case KEY_REMOVAL:
        add_removal(bulletin, state_removal(state, key));
        break;
    case KEY_SETTINGS:
        add_overrides(bulletin, key.number);
        break;
    case KEY_TOPIC:
        if (topic != NULL) {
            add_topic(bulletin, topic);
        } else {
            *uuid_array_push(&bulletin->metadata.deleted_topics, &bulletin->arena) = key.topic_id;
        }
        break;
    case KEY_PARTITION:
        if (partition != NULL && partition->partition_epoch == change->partition_epoch) {
            add_partition(bulletin, partition);
        }
        break;
    case KEY_LAST_DELETION:
    case KEY_PRODUCER_IDS:
        break;
    }
}

static bool has_changes_since(const struct state *state, int64_t version)
{
    return version >= state->changes.horizon && version <= state->metadata_version;
}

static struct bulletin *bulletin_since(struct newsroom *newsroom, int64_t version)
{
    const struct state *state = newsroom->state;
    ASSERT(newsroom->bulletins.count == 0 || newsroom->revision == state->revision);
    newsroom->revision = state->revision;
    if (!has_changes_since(state, version)) {
        version = NOTHING_KNOWN;
    }
    struct bulletin *bulletin = map_get(&newsroom->bulletins, NUMBER_KEY(version));
    if (bulletin != NULL) {
        return bulletin;
    }
    bulletin = NEW(struct bulletin);
    *bulletin =
        (struct bulletin){.state = state, .metadata.metadata_version = state->metadata_version};
    map_put(&newsroom->bulletins, NUMBER_KEY(version), bulletin);
    if (version == NOTHING_KNOWN) {
        add_everything(bulletin);
    } else {
        const struct change_range changes = changes_since(&state->changes, version);
        EACH (change, changes) {
            add_change(bulletin, change);
        }
    }
    return bulletin;
}

void newsroom_clear(struct newsroom *newsroom)
{
    MAP_EACH (entry, &newsroom->bulletins) {
        struct bulletin *bulletin = entry->value;
        MAP_EACH (share, &bulletin->duties) {
            duties_deinit(share->value);
        }
        map_deinit(&bulletin->duties);
        ARRAY_DEINIT(bulletin->partitions);
        chain_deinit(&bulletin->packed);
        batch_builder_deinit(&bulletin->entitlements);
        chain_deinit(&bulletin->packed_entitlements);
        arena_deinit(&bulletin->arena);
        memory_free(bulletin);
    }
    map_deinit(&newsroom->bulletins);
}

static struct update_metadata_request metadata_from(struct bulletin *bulletin)
{
    if (bulletin->packed.size == 0) {
        partition_pack(bulletin->partitions, &bulletin->packed);
        bulletin->metadata.partitions.shared = &bulletin->packed;
    }
    if (bulletin->packed_entitlements.size == 0) {
        pack_finish(&bulletin->entitlements, &bulletin->packed_entitlements);
        bulletin->metadata.entitlements.shared = &bulletin->packed_entitlements;
    }
    return bulletin->metadata;
}

static struct removal_stamp stamp_of(const struct removal *removal)
{
    return (struct removal_stamp){
        removal_key(removal->broker_id, removal->topic_id, removal->index),
        removal->replicas.items[0].partition_epoch};
}

bool removal_stamp_is_current(struct removal_stamp stamp, const struct state *state)
{
    const struct removal *removal = state_removal(state, stamp.key);
    return removal != NULL && stamp_of(removal).partition_epoch == stamp.partition_epoch;
}

static void add_stops(struct news *news, const struct removal *removal, struct arena *arena)
{
    *removal_stamp_array_push(&news->removals, arena) = stamp_of(removal);
    EACH (replica, removal->replicas) {
        *stop_replica_request_replica_array_push(&news->stops.replicas, arena) =
            (struct stop_replica_request_replica){removal->topic_id, replica->index,
                                                  replica->partition_epoch, replica->lossy_epoch};
    }
}

static void add_duties(struct news *news, const struct duties *duties, struct arena *arena)
{
    EACH (removal, duties->removals) {
        add_stops(news, *removal, arena);
    }
    partition_record_array_alloc(&news->roles.partitions, arena, duties->roles.count);
    for (size_t i = 0; i < duties->roles.count; i++) {
        news->roles.partitions.items[i] = *duties->roles.items[i];
    }
}

struct news news_for(struct newsroom *newsroom, struct recipient recipient, struct arena *arena)
{
    struct news news = {
        .metadata = metadata_from(bulletin_since(newsroom, recipient.metadata_version)),
        .roles.is_full = !has_changes_since(newsroom->state, recipient.duties_version),
    };
    news.metadata.header = news.stops.header = news.roles.header = recipient.header;
    if (news.roles.is_full) {
        struct duties duties = all_duties(newsroom->state, recipient.broker_id);
        add_duties(&news, &duties, arena);
        duties_deinit(&duties);
    } else {
        struct bulletin *bulletin = bulletin_since(newsroom, recipient.duties_version);
        add_duties(&news, duties_of(bulletin, recipient.broker_id), arena);
    }
    return news;
}
