#include "tests/sim/drill/moves.h"

#include "metadata/topic.h"
#include "platform/file.h"
#include "protocol/messages/alter_partition_reassignments.h"
#include "protocol/messages/alter_replica_log_dirs.h"
#include "protocol/messages/list_partition_reassignments.h"
#include "tests/sim/drill/private.h"

#define PLACE_LIMIT_MS 100

enum {
    MOVE_TIMEOUT_MS = 500,

    /* Short of the time after which a broker lists moves without the controller's word. */
    CALL_LIMIT_MS = 600,
};

static struct int32_array parse_brokers(const char *brokers, struct arena *arena)
{
    struct int32_array ids = {0};
    for (struct bytes rest = bytes_of(brokers); !bytes_is_null(rest);) {
        int64_t id = 0;
        const bool is_number = bytes_to_int64(bytes_split(&rest, ','), &id);
        ASSERT(is_number);
        *int32_array_push(&ids, arena) = (int32_t)id;
    }
    return ids;
}

static struct drill_node *any_broker(struct drill *drill)
{
    return drill_broker(drill, site_pick(&drill->site, 1, drill->site.broker_count));
}

static const void *ask(struct drill_node *broker, const struct api *api, const void *request)
{
    return node_is_awake(broker) ? call_within(broker, api, request, CALL_LIMIT_MS) : NULL;
}

bool topic_try_move(struct drill_topic *topic, int32_t partition, struct int32_array target)
{
    target.is_null = target.count == 0;
    struct alter_partition_reassignments_request_partition move = {partition, target};
    struct alter_partition_reassignments_request_topic moves = {string_bytes(topic->ledger.name),
                                                                {.items = &move, .count = 1}};
    const struct alter_partition_reassignments_request request = {
        MOVE_TIMEOUT_MS, true, {.items = &moves, .count = 1}};
    const struct alter_partition_reassignments_response *response =
        ask(any_broker(topic->drill), &alter_partition_reassignments_api, &request);
    if (response == NULL) {
        return false;
    }
    const enum kafka_error error = response->topics.items[0].partitions.items[0].error_code;
    return error == KAFKA_NONE || error == KAFKA_NO_REASSIGNMENT_IN_PROGRESS;
}

/* A topic, and the brokers or the assignment that a wait is for. */
struct aim {
    struct drill_topic *topic;
    struct int32_array brokers;
    const char *wanted;
    struct error seen; /* Names what the wait is for, so it is kept up to date. */
    const char *assignment;
};

static bool is_stored(void *context)
{
    const struct aim *aim = context;
    return topic_try_move(aim->topic, 0, aim->brokers);
}

void drill_move(struct drill_topic *topic, const char *brokers)
{
    struct drill *drill = topic->drill;
    struct aim aim = {.topic = topic, .brokers = parse_brokers(brokers, &drill->arena)};
    sim_note(drill->sim, "move %s to %s", topic->ledger.name.data,
             brokers != NULL ? brokers : "where it was");
    drill_await(drill, "a move to be accepted", is_stored, &aim, DRILL_PATIENCE_MS);
}

void drill_cancel_move(struct drill_topic *topic)
{
    drill_move(topic, NULL);
}

static const struct list_partition_reassignments_response *list_moves(struct drill_node *broker)
{
    const struct list_partition_reassignments_request request = {.topics.is_null = true};
    return ask(broker, &list_partition_reassignments_api, &request);
}

static const char *describe_move(const struct list_partition_reassignments_response_partition *move,
                                 struct arena *arena)
{
    const struct bytes replicas = brokers_format(move->replicas, arena);
    const struct bytes adding = brokers_format(move->adding_replicas, arena);
    const struct bytes removing = brokers_format(move->removing_replicas, arena);
    return (const char *)arena_format(arena, "%.*s +%.*s -%.*s", BYTES_ARG(replicas),
                                      BYTES_ARG(adding), BYTES_ARG(removing))
        .data;
}

/* NULL if the broker does not say. */
static const char *read_assignment(struct drill_topic *topic, struct drill_node *broker)
{
    struct arena *arena = &topic->drill->arena;
    const struct bytes name = string_bytes(topic->ledger.name);
    const struct list_partition_reassignments_response *moves = list_moves(broker);
    if (moves == NULL) {
        return NULL;
    }
    EACH (moving, moves->topics) {
        if (bytes_equal(moving->name, name) && moving->partitions.items[0].partition_index == 0) {
            return describe_move(&moving->partitions.items[0], arena);
        }
    }
    const struct metadata_response_topic *listed = survey_topic(survey_broker(broker), name);
    return listed != NULL
               ? (const char *)brokers_format(listed->partitions.items[0].replica_nodes, arena).data
               : NULL;
}

static bool shows_assignment(void *context)
{
    struct aim *aim = context;
    aim->assignment = read_assignment(aim->topic, any_broker(aim->topic->drill));
    if (aim->assignment != NULL && aim->wanted != NULL &&
        strcmp(aim->assignment, aim->wanted) != 0) {
        return error_set(&aim->seen, "the assignment %s, not %s", aim->wanted, aim->assignment);
    }
    return aim->assignment != NULL;
}

/* NULL is any. */
static const char *await_assignment(struct drill_topic *topic, const char *wanted)
{
    struct aim aim = {.topic = topic, .wanted = wanted, .seen.message = "the list of moves"};
    drill_await(topic->drill, aim.seen.message, shows_assignment, &aim, DRILL_PATIENCE_MS);
    return aim.assignment;
}

const char *drill_assignment(struct drill_topic *topic)
{
    return await_assignment(topic, NULL);
}

void drill_await_assignment(struct drill_topic *topic, const char *assignment)
{
    await_assignment(topic, assignment);
}

static bool has_no_moves(void *context)
{
    const struct list_partition_reassignments_response *moves = list_moves(any_broker(context));
    return moves != NULL && moves->topics.count == 0;
}

void drill_await_no_moves(struct drill *drill)
{
    drill_await(drill, "every move to finish", has_no_moves, drill, DRILL_PATIENCE_MS);
}

enum kafka_error drill_try_place(struct drill_node *broker, struct bytes topic_name,
                                 int32_t partition, const char *path)
{
    struct alter_replica_log_dirs_request_topic topic = {topic_name,
                                                         {.items = &partition, .count = 1}};
    struct alter_replica_log_dirs_request_dir dir = {bytes_of(path), {.items = &topic, .count = 1}};
    const struct alter_replica_log_dirs_response *response = call_within(
        broker, &alter_replica_log_dirs_api,
        &(struct alter_replica_log_dirs_request){{.items = &dir, .count = 1}}, PLACE_LIMIT_MS);
    return response != NULL ? response->results.items[0].partitions.items[0].error_code
                            : KAFKA_REQUEST_TIMED_OUT;
}

static bool has_folder(struct drill_node *broker, const char *folder)
{
    struct error err;
    struct dir *data = node_open_home(broker, folder);
    struct dir *log = dir_open_child(data, folder, &err);
    const bool exists = log != NULL;
    dir_close(&log);
    dir_close(&data);
    return exists;
}

static bool are_logs_in_place(void *context)
{
    struct aim *aim = context;
    struct drill *drill = aim->topic->drill;
    const struct bytes folder = arena_format(&drill->arena, "%s-0", aim->topic->ledger.name.data);
    EACH (broker, drill->brokers) {
        const bool is_wanted = ids_contain(aim->brokers, broker->id);
        if (sim_is_running(broker->machine) &&
            has_folder(broker, (const char *)folder.data) != is_wanted) {
            return error_set(&aim->seen, "broker %d to %s %.*s", broker->id,
                             is_wanted ? "have" : "delete", BYTES_ARG(folder));
        }
    }
    return true;
}

void drill_await_logs_on(struct drill_topic *topic, const char *brokers)
{
    struct aim aim = {.topic = topic, .brokers = parse_brokers(brokers, &topic->drill->arena)};
    drill_await(topic->drill, aim.seen.message, are_logs_in_place, &aim, DRILL_PATIENCE_MS);
}
