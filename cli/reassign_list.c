#include "cli/moves.h"
#include "cli/table.h"
#include "cli/topics.h"
#include "common/map.h"
#include "metadata/topic.h"
#include "protocol/messages/describe_log_dirs.h"

typedef struct list_partition_reassignments_response_topic_array moving_topics;

/* How far the moves have come. */
struct progress {
    struct arena *arena;
    struct map partitions; /* struct metadata_response_partition, by key_of with broker -1. */
    struct map sizes;      /* int64_t, by key_of. */
};

static struct bytes key_of(const struct progress *progress, struct bytes topic, int32_t index,
                           int32_t broker_id)
{
    return arena_format(progress->arena, "%.*s/%d/%d", BYTES_ARG(topic), index, broker_id);
}

static void take_sizes(struct progress *progress, int32_t broker_id,
                       const struct describe_log_dirs_response *response)
{
    EACH (folder, response->results) {
        EACH (topic, folder->topics) {
            EACH (log, topic->partitions) {
                if (!log->is_future_key) {
                    map_put(&progress->sizes,
                            key_of(progress, topic->name, log->partition_index, broker_id),
                            &log->partition_size);
                }
            }
        }
    }
}

/* A broker that does not answer only leaves a gap in the report. */
static void fetch_sizes(struct progress *progress, const struct client *bootstrap,
                        struct metadata_response_broker_array brokers, moving_topics topics)
{
    struct describe_log_dirs_request request = {0};
    EACH (topic, topics) {
        struct describe_log_dirs_request_topic *asked =
            describe_log_dirs_request_topic_array_push(&request.topics, progress->arena);
        asked->topic = topic->name;
        EACH (move, topic->partitions) {
            *int32_array_push(&asked->partitions, progress->arena) = move->partition_index;
        }
    }
    struct client client = client_like(bootstrap);
    struct int32_array ids = {0};
    struct error err;
    EACH (broker, brokers) {
        struct address address;
        if (address_make(&address, broker->host, broker->port, &err)) {
            client_add_peer(&client, &address);
            *int32_array_push(&ids, progress->arena) = broker->node_id;
        }
    }
    const struct question question = {&describe_log_dirs_api, &request, progress->arena, NULL};
    if (ids.count > 0 && client_ask_all(&client, &question, &err) != NULL) {
        for (size_t i = 0; i < ids.count; i++) {
            if (client.items[i].response != NULL) {
                take_sizes(progress, ids.items[i], client.items[i].response);
            }
        }
    }
    client_deinit(&client);
}

static bool fetch_progress(struct progress *progress, struct client *client, moving_topics topics,
                           struct error *err)
{
    struct metadata_request request = {.allow_auto_topic_creation = false};
    EACH (topic, topics) {
        metadata_request_topic_array_push(&request.topics, progress->arena)->name = topic->name;
    }
    const struct metadata_response *metadata =
        client_ask_one(client, &metadata_api, &request, progress->arena, err);
    if (metadata == NULL) {
        return false;
    }
    EACH (topic, metadata->topics) {
        EACH (partition, topic->partitions) {
            map_put(&progress->partitions,
                    key_of(progress, topic->name, partition->partition_index, -1), partition);
        }
    }
    fetch_sizes(progress, client, metadata->brokers, topics);
    return true;
}

/* As "37%" of the leader's log. It never reaches 100, which is for those in sync. */
static struct bytes describe_copy(const struct progress *progress, struct bytes topic,
                                  const struct metadata_response_partition *partition, int32_t id)
{
    const int32_t index = partition->partition_index;
    const int64_t *size = map_get(&progress->sizes, key_of(progress, topic, index, id));
    const int64_t *whole =
        map_get(&progress->sizes, key_of(progress, topic, index, partition->leader_id));
    if (brokers_contain(partition->offline_replicas, id)) {
        return BYTES("fenced");
    }
    if (size == NULL || whole == NULL) {
        return BYTES("size unknown");
    }
    const double share = *size < *whole ? (double)MAX(*size, 0) / (double)MAX(*whole, 1) : 1;
    return arena_format(progress->arena, "%d%%", MIN((int)(100 * share), 99));
}

static void add_row(struct table *table, const struct progress *progress, struct bytes topic,
                    const struct list_partition_reassignments_response_partition *move)
{
    const struct metadata_response_partition *partition =
        map_get(&progress->partitions, key_of(progress, topic, move->partition_index, -1));
    if (partition == NULL) {
        return; /* Its topic has just been deleted. */
    }
    struct int32_array target = {0};
    struct buffer awaited = {0};
    EACH (id, move->replicas) {
        if (brokers_contain(move->removing_replicas, *id)) {
            continue;
        }
        *int32_array_push(&target, progress->arena) = *id;
        if (partition->leader_id >= 0 && !brokers_contain(partition->isr_nodes, *id)) {
            const struct bytes copy = describe_copy(progress, topic, partition, *id);
            buffer_format(&awaited, "%s%d (%.*s)", awaited.size > 0 ? ", " : "", *id,
                          BYTES_ARG(copy));
        }
    }
    table_add(table,
              arena_format(progress->arena, "%.*s-%d", BYTES_ARG(topic), move->partition_index));
    table_add(table, brokers_format(target, progress->arena));
    table_add(table, brokers_format(move->adding_replicas, progress->arena));
    table_add(table, brokers_format(move->removing_replicas, progress->arena));
    table_add(table, brokers_format(partition->isr_nodes, progress->arena));
    table_add(table, partition->leader_id < 0 ? BYTES("a leader") : buffer_bytes(&awaited));
    buffer_deinit(&awaited);
}

static moving_topics select_topics(struct invocation *invocation, moving_topics all)
{
    const struct words *names = &invocation->arguments.operands;
    moving_topics selected = {0};
    EACH (topic, all) {
        bool is_named = names->count == 0;
        EACH (name, *names) {
            is_named |= bytes_equal(topic->name, bytes_of(*name));
        }
        if (is_named) {
            *list_partition_reassignments_response_topic_array_push(&selected, &invocation->arena) =
                *topic;
        }
    }
    return selected;
}

static enum exit_status list(struct invocation *invocation, struct client *client)
{
    struct error err;
    const struct list_partition_reassignments_response *moves =
        moves_fetch(client, &invocation->arena, &err);
    if (moves == NULL) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    const moving_topics topics = select_topics(invocation, moves->topics);
    if (topics.count == 0) {
        command_say(invocation, NO_MOVES);
        return EXIT_OK;
    }
    struct progress progress = {.arena = &invocation->arena};
    if (!fetch_progress(&progress, client, topics, &err)) {
        return command_fail(invocation, EXIT_UNANSWERED, &err);
    }
    struct table table = {.columns = 6};
    table_add_words(&table, "PARTITION TARGET ADDING REMOVING IN-SYNC WAITING-FOR");
    EACH (topic, topics) {
        EACH (move, topic->partitions) {
            add_row(&table, &progress, topic->name, move);
        }
    }
    table_finish(&table, &invocation->output);
    map_deinit(&progress.partitions);
    map_deinit(&progress.sizes);
    return EXIT_OK;
}

static enum exit_status run(struct invocation *invocation)
{
    return topics_run(invocation, list);
}

const struct command reassign_list_command = {
    .group = "reassign",
    .name = "list",
    .synopsis = " [TOPIC]... [OPTION]...",
    .summary = "show the moves that are under way",
    .help = "Shows each move of the topics that are named, or else of all, and the replicas that\n"
            "it waits for, with how much of the leader's log each has.\n\n"
            "Example:\n"
            "  ballast reassign list orders\n",
    .options = BROKER_OPTIONS,
    .operands = OPERANDS_ANY,
    .run = run,
};
