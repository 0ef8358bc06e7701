#include "broker/api/admin_apis.h"
#include "broker/api/authorized_operations.h"
#include "broker/cluster/services.h"
#include "metadata/topic.h"

enum {
    PAGE_MAX_PARTITIONS = 2000
};

struct page {
    const struct image *image;
    struct request *request;
    struct arena *arena;
    int32_t room; /* In partitions. */
    struct describe_topic_partitions_response *out;
};

static void describe_partition(const struct page *page, const struct partition_record *record,
                               struct describe_topic_partitions_response_partition *out)
{
    *out = (struct describe_topic_partitions_response_partition){
        .partition_index = record->index,
        .leader_id = record->leader,
        .leader_epoch = record->leader_epoch,
        .replica_nodes = record->replicas,
        .isr_nodes = record->isr,
        .last_known_elr = record->suspects,
    };
    EACH (id, record->replicas) {
        if (partition_trusts(record, *id) && !brokers_contain(record->isr, *id)) {
            *int32_array_push(&out->eligible_leader_replicas, page->arena) = *id;
        }
        const struct broker_record *broker = image_broker(page->image, *id);
        if (*id != record->leader && broker != NULL && broker->is_fenced) {
            *int32_array_push(&out->offline_replicas, page->arena) = *id;
        }
    }
}

static struct describe_topic_partitions_response_topic *
add_entry(const struct page *page, struct bytes name, enum kafka_error error)
{
    struct describe_topic_partitions_response_topic *entry =
        describe_topic_partitions_response_topic_array_push(&page->out->topics, page->arena);
    entry->name = name;
    entry->error_code = error;
    return entry;
}

static void end_before(const struct page *page, struct bytes name, int32_t index)
{
    page->out->has_next_cursor = true;
    page->out->next_cursor = (struct partition_cursor){arena_copy(page->arena, name), index};
}

static void add_topic(struct page *page, struct bytes name, int32_t first)
{
    const struct image_topic *topic = image_topic_by_name(page->image, name);
    struct describe_topic_partitions_response_topic *entry =
        add_entry(page, arena_copy(page->arena, name), KAFKA_NONE);
    entry->topic_authorized_operations = authorized_operations(page->request, acl_topic(name));
    if (topic == NULL) {
        struct error ignored;
        entry->error_code = topic_name_check(name, &ignored) ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
                                                             : KAFKA_INVALID_TOPIC_EXCEPTION;
        return;
    }
    entry->topic_id = topic->record.topic_id;
    entry->is_internal = topic->record.is_internal;
    const int32_t left = MAX(topic->record.partition_count - first, 0);
    const int32_t count = MIN(left, page->room);
    describe_topic_partitions_response_partition_array_alloc(&entry->partitions, page->arena,
                                                             (size_t)count);
    for (int32_t i = 0; i < count; i++) {
        describe_partition(page, &topic->partitions[first + i], &entry->partitions.items[i]);
    }
    page->room -= count;
    if (count < left) {
        end_before(page, name, first + count);
    }
}

/* Only the keys of `names` count. `were_named` says whether the client gave them. */
static void fill(struct page *page, const struct map *names, bool were_named,
                 struct partition_cursor cursor)
{
    for (const struct map_entry *entry = map_seek(names, cursor.topic_name);
         entry != NULL && !page->out->has_next_cursor; entry = entry->next) {
        const struct bytes name = entry->key;
        if (!(were_named ? request_may : request_could)(page->request, ACL_DESCRIBE,
                                                        acl_topic(name))) {
            if (were_named) {
                add_entry(page, arena_copy(page->arena, name), KAFKA_TOPIC_AUTHORIZATION_FAILED);
            }
        } else if (page->room == 0) {
            end_before(page, name, 0);
        } else {
            add_topic(page, name,
                      bytes_equal(name, cursor.topic_name) ? cursor.partition_index : 0);
        }
    }
}

enum api_outcome api_describe_topic_partitions(struct cluster *cluster, struct request *request,
                                               const struct describe_topic_partitions_request *in,
                                               struct describe_topic_partitions_response *out)
{
    /* As in Metadata, this is the only way to say "ask another broker". */
    if (cluster_metadata_version(cluster) < 0 || cluster_is_cut_off(cluster)) {
        return API_DISCONNECT;
    }
    struct page page = {
        .image = &cluster_parts(cluster)->view->image,
        .request = request,
        .arena = request_arena(request),
        .room = MAX(1, MIN(in->response_partition_limit, PAGE_MAX_PARTITIONS)),
        .out = out,
    };
    struct map named = {0};
    EACH (topic, in->topics) {
        map_put(&named, topic->name, topic);
    }
    const bool is_cursor_stray =
        in->has_cursor && named.count > 0 && map_get(&named, in->cursor.topic_name) == NULL;
    if (is_cursor_stray || in->cursor.partition_index < 0) {
        EACH (topic, in->topics) {
            add_entry(&page, topic->name, KAFKA_INVALID_REQUEST);
        }
    } else {
        fill(&page, named.count > 0 ? &named : &page.image->topics_by_name, named.count > 0,
             in->cursor);
    }
    map_deinit(&named);
    return API_REPLY;
}
