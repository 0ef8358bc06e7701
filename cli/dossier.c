#include "cli/dossier.h"

#include "metadata/topic.h"

enum {
    INQUIRY_POLL_MS = 50,
    INQUIRY_POLLS_MAX = 60,
    REPLICA_TIMEOUT_MS = 2000, /* Some are expected to be silent. */
};

bool dossier_parse_operands(const struct invocation *invocation, bool needs_index, int32_t *index,
                            struct error *err)
{
    const struct words *operands = &invocation->arguments.operands;
    if (!topic_name_check(bytes_of(operands->items[0]), err)) {
        return error_wrap(err, "\"%.*s\"", TOPIC_NAME_MAX, operands->items[0]);
    }
    if (operands->count > 2) {
        return error_set(err, "unexpected argument \"%s\"", operands->items[2]);
    }
    *index = -1;
    if (operands->count == 1) {
        return !needs_index || error_set(err, "the partition's number is missing");
    }
    int64_t number = 0;
    if (!bytes_to_int64(bytes_of(operands->items[1]), &number) || number < 0 ||
        number > INT32_MAX) {
        return error_set(err, "\"%s\" is not a partition's number", operands->items[1]);
    }
    *index = (int32_t)number;
    return true;
}

static enum exit_status fetch_view(struct dossier *dossier, struct invocation *invocation,
                                   struct client *client, struct error *err)
{
    const struct explain_partition_request request = {.topic = bytes_of(dossier->topic),
                                                      .index = dossier->index};
    const struct explain_partition_response *view = NULL;
    for (int poll = 0;; poll++) {
        view = client_ask_one(client, &explain_partition_api, &request, &invocation->arena, err);
        if (view == NULL) {
            return EXIT_UNANSWERED;
        }
        if (!view->is_inquiring || poll == INQUIRY_POLLS_MAX) {
            break;
        }
        client_sleep(client, INQUIRY_POLL_MS);
    }
    dossier->view = view;
    dossier->record = &view->partition;
    dossier->has_controller = view->error_code == KAFKA_NONE;
    if (view->replicas.count > 0) {
        return EXIT_OK;
    }
    if (view->error_code == KAFKA_NOT_CONTROLLER) {
        error_set(err, "no controller answers, and the broker does not know %s-%d", dossier->topic,
                  dossier->index);
        return EXIT_UNANSWERED;
    }
    command_word_refusal(err, view->error_code, BYTES_NULL);
    error_wrap(err, "%s-%d", dossier->topic, dossier->index);
    return EXIT_FAILED;
}

static void take_reports(struct dossier *dossier, struct arena *arena)
{
    dossier->replicas.items =
        arena_alloc(arena, dossier->view->replicas.count, sizeof(struct dossier_replica));
    EACH (told, dossier->view->replicas) {
        struct dossier_replica *replica = &dossier->replicas.items[dossier->replicas.count++];
        *replica = (struct dossier_replica){.broker_id = told->broker_id, .trouble = told->trouble};
        if (told->has_reported) {
            struct describe_replica_response *report =
                ARENA_NEW(arena, struct describe_replica_response);
            *report = (struct describe_replica_response){.has_log = true,
                                                         .is_damaged = told->is_damaged,
                                                         .end_offset = told->end_offset,
                                                         .durable_end = told->end_offset,
                                                         .high_watermark = told->high_watermark,
                                                         .last_epoch = told->last_epoch};
            replica->position = report;
        }
    }
    dossier->leader = dossier_replica(dossier, dossier->record->leader);
}

/* Fenced brokers are asked too: one may have lost only its link to the controller. */
static void ask_replicas(struct dossier *dossier, const struct client *brokers, struct arena *arena)
{
    struct client client = client_like(brokers);
    client.timeout_ms = MIN(client.timeout_ms, REPLICA_TIMEOUT_MS);
    size_t *asked = arena_alloc(arena, dossier->replicas.count, sizeof *asked);
    struct error ignored;
    for (size_t i = 0; i < dossier->replicas.count; i++) {
        const struct endpoint *endpoint = &dossier->view->replicas.items[i].endpoint;
        struct address address;
        if (endpoint->port != 0 &&
            address_make(&address, endpoint->host, endpoint->port, &ignored)) {
            asked[client.count] = i;
            client_add_peer(&client, &address);
        }
    }
    const struct describe_replica_request request = {dossier->record->topic_id, dossier->index};
    if (client.count > 0) {
        client_ask_all(&client, &(struct question){&describe_replica_api, &request, arena, NULL},
                       &ignored);
    }
    for (size_t i = 0; i < client.count; i++) {
        const struct describe_replica_response *answer = client.items[i].response;
        if (answer != NULL && answer->error_code == KAFKA_NONE) {
            dossier->replicas.items[asked[i]].position = answer;
        }
    }
    client_deinit(&client);
}

enum exit_status dossier_gather(struct dossier *dossier, struct invocation *invocation,
                                struct client *client, int32_t index, struct error *err)
{
    *dossier = (struct dossier){.topic = invocation->arguments.operands.items[0], .index = index};
    const enum exit_status status = fetch_view(dossier, invocation, client, err);
    if (status == EXIT_OK) {
        take_reports(dossier, &invocation->arena);
        ask_replicas(dossier, client, &invocation->arena);
    }
    return status;
}

const struct dossier_replica *dossier_replica(const struct dossier *dossier, int64_t broker_id)
{
    EACH (replica, dossier->replicas) {
        if (replica->broker_id == broker_id) {
            return replica;
        }
    }
    return NULL;
}

bool dossier_has_live_replica(const struct dossier *dossier)
{
    EACH (replica, dossier->replicas) {
        if (replica_is_live(replica)) {
            return true;
        }
    }
    return false;
}

int64_t dossier_fetched_end(const struct dossier *dossier, int32_t broker_id)
{
    if (dossier->leader != NULL && dossier->leader->position != NULL) {
        EACH (follower, dossier->leader->position->followers) {
            if (follower->broker_id == broker_id) {
                return follower->durable_end;
            }
        }
    }
    return -1;
}
