#include "broker/api/cluster_apis.h"
#include "broker/cluster/services.h"
#include "broker/partition/partition_key.h"

struct survey {
    const struct cluster_parts *parts;
    struct arena *arena;
    struct describe_log_dirs_response_result *results; /* One for each data folder. */
    struct map listed; /* The logs so far, since a request may repeat one. */
};

static void add_entry(struct survey *survey, const struct log_store *store, struct bytes name,
                      struct describe_log_dirs_response_partition entry)
{
    const struct log_dir *folders = log_dirs_list(survey->parts->logs)->items;
    size_t index = 0;
    while (folders[index].store != store) {
        index++;
    }
    struct describe_log_dirs_response_topic_array *topics = &survey->results[index].topics;
    if (log_store_has_failed(store)) {
        return;
    }
    if (topics->count == 0 || !bytes_equal(ARRAY_LAST(*topics).name, name)) {
        describe_log_dirs_response_topic_array_push(topics, survey->arena)->name =
            arena_copy(survey->arena, name);
    }
    *describe_log_dirs_response_partition_array_push(&ARRAY_LAST(*topics).partitions,
                                                     survey->arena) = entry;
}

static void add_log(struct survey *survey, const struct image_topic *topic, int32_t index)
{
    const struct log_id id = {topic->record.topic_id, index};
    const struct log *log = log_dirs_find(survey->parts->logs, id);
    if (log == NULL || map_put(&survey->listed, PARTITION_KEY(id), survey) != NULL) {
        return;
    }
    add_entry(survey, log_store_of(log), topic->record.name,
              (struct describe_log_dirs_response_partition){
                  .partition_index = index,
                  .partition_size = log_size_bytes(log),
                  .offset_lag = MAX(log_high_watermark(log) - log_end_offset(log), 0),
              });
    const struct log_future future = log_dirs_future(log);
    if (future.store != NULL) {
        add_entry(survey, future.store, topic->record.name,
                  (struct describe_log_dirs_response_partition){
                      .partition_index = index,
                      .partition_size = future.size_bytes,
                      .offset_lag = log_end_offset(log) - future.end_offset,
                      .is_future_key = true,
                  });
    }
}

static void describe_folder(const struct log_dir *folder,
                            struct describe_log_dirs_response_result *result)
{
    result->log_dir = string_bytes(folder->path);
    if (folder->store == NULL || log_store_has_failed(folder->store)) {
        result->error_code = KAFKA_STORAGE_ERROR;
        return;
    }
    const struct log_space space = log_store_space(folder->store);
    result->total_bytes = space.total_bytes;
    result->usable_bytes = space.free_bytes;
}

static void add_all_logs(struct survey *survey)
{
    MAP_EACH (entry, &survey->parts->view->image.topics_by_name) {
        const struct image_topic *topic = entry->value;
        for (int32_t index = 0; index < topic->record.partition_count; index++) {
            add_log(survey, topic, index);
        }
    }
}

/* As in Kafka, what this broker does not hold is left out, with no error. */
static void add_named_logs(struct survey *survey,
                           struct describe_log_dirs_request_topic_array topics)
{
    EACH (asked, topics) {
        const struct image_topic *topic =
            image_topic_by_name(&survey->parts->view->image, asked->topic);
        for (size_t i = 0; topic != NULL && i < asked->partitions.count; i++) {
            add_log(survey, topic, asked->partitions.items[i]);
        }
    }
}

enum api_outcome api_describe_log_dirs(struct cluster *cluster, struct request *request,
                                       const struct describe_log_dirs_request *in,
                                       struct describe_log_dirs_response *out)
{
    if (!request_may(request, ACL_DESCRIBE, acl_cluster())) {
        out->error_code = KAFKA_CLUSTER_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    struct survey survey = {.parts = cluster_parts(cluster), .arena = request_arena(request)};
    EACH (folder, *log_dirs_list(survey.parts->logs)) {
        describe_folder(folder,
                        describe_log_dirs_response_result_array_push(&out->results, survey.arena));
    }
    survey.results = out->results.items;
    if (in->topics.is_null) {
        add_all_logs(&survey);
    } else {
        add_named_logs(&survey, in->topics);
    }
    map_deinit(&survey.listed);
    return API_REPLY;
}
