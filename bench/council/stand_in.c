#include "bench/council/stand_in.h"

#include "metadata/endpoint.h"
#include "metadata/topic.h"
#include "protocol/internal/push.h"

#define FIRST_PORT 10000

struct stand_in {
    struct stand_in_options options;
    struct address address;
    struct uuid incarnation_id;
    struct dir *folder;
    struct server *server;
    struct session *session;
    int64_t broker_epoch;
    int64_t metadata_version;
    size_t replica_count;

    struct arena arena; /* Holds the proposals. */
    struct alter_isr_request_proposal_array proposals;
    size_t sent_count;
    struct errand errand;
};

static void fill_registration(void *context, struct broker_registration_request *registration)
{
    const struct stand_in *stand_in = context;
    const int32_t id = stand_in->options.broker_id;
    const struct settings *settings = stand_in->options.settings;
    registration->broker = (struct broker_record){
        .broker_id = id,
        .incarnation_id = stand_in->incarnation_id,
        .disk_id = {{1, (uint8_t)(id >> 8), (uint8_t)id}},
        .client_endpoint = endpoint_of(&stand_in->address),
        .internal_endpoint = endpoint_of(&stand_in->address),
        .session_timeout_ms = settings->session_timeout_ms,
    };
    registration->metadata_version = stand_in->metadata_version;
}

static void fill_heartbeat(void *context, struct broker_heartbeat_request *heartbeat)
{
    const struct stand_in *stand_in = context;
    heartbeat->broker_id = stand_in->options.broker_id;
    heartbeat->broker_epoch = stand_in->broker_epoch;
    heartbeat->metadata_version = stand_in->metadata_version;
}

static void adopt_epoch(void *context, int64_t broker_epoch)
{
    struct stand_in *stand_in = context;
    stand_in->broker_epoch = broker_epoch;
}

static void fail_if_lost(void *context, bool is_lost)
{
    const struct stand_in *stand_in = context;
    ASSERT(!is_lost || stand_in->broker_epoch < 0);
}

static const void *collect(void *context, int32_t controller_epoch, struct arena *scratch)
{
    struct stand_in *stand_in = context;
    stand_in->sent_count = stand_in->proposals.count;
    if (stand_in->sent_count == 0) {
        stand_in->proposals = (struct alter_isr_request_proposal_array){0};
        arena_deinit(&stand_in->arena);
        return NULL;
    }
    struct alter_isr_request *request = ARENA_NEW(scratch, struct alter_isr_request);
    *request = (struct alter_isr_request){controller_epoch, stand_in->options.broker_id,
                                          stand_in->broker_epoch, stand_in->proposals};
    return request;
}

static enum errand_verdict settle(void *context, const void *answer)
{
    struct stand_in *stand_in = context;
    const struct alter_isr_response *response = answer;
    if (response->error_code == KAFKA_NONE) {
        ARRAY_REMOVE(stand_in->proposals, 0, stand_in->sent_count);
    }
    return ERRAND_AGAIN;
}

static void propose_end_of_freshness(struct stand_in *stand_in,
                                     const struct partition_record *record)
{
    struct alter_isr_request_proposal *proposal =
        alter_isr_request_proposal_array_push(&stand_in->proposals, &stand_in->arena);
    *proposal = (struct alter_isr_request_proposal){.topic_id = record->topic_id,
                                                    .index = record->index,
                                                    .leader_epoch = record->leader_epoch,
                                                    .partition_epoch = record->partition_epoch,
                                                    .ends_fresh = true};
    EACH (id, record->isr) {
        alter_isr_request_member_array_push(&proposal->isr, &stand_in->arena)->broker_id = *id;
    }
}

static enum api_outcome api_leader_and_isr(struct stand_in *stand_in, struct request *request,
                                           const struct leader_and_isr_request *in,
                                           struct leader_and_isr_response *out)
{
    static const struct errand_type alter_isr = {&alter_isr_api, collect, settle};
    (void)request;
    (void)out;
    struct tally *tally = stand_in->options.tally;
    tally->full_count += in->is_full;
    EACH (record, in->partitions) {
        const size_t absent_count = record->replicas.count - record->isr.count;
        tally->in_service_count += absent_count == 0 && !record->is_fresh;
        tally->short_count += absent_count == 1 && brokers_contain(record->isr, record->leader);
        stand_in->replica_count += record->is_fresh;
        if (record->is_fresh && record->leader == stand_in->options.broker_id) {
            propose_end_of_freshness(stand_in, record);
        }
    }
    if (in->is_full) {
        stand_in->replica_count = in->partitions.count;
    }
    if (stand_in->proposals.count > 0 && !errand_is_running(&stand_in->errand)) {
        errand_start(&stand_in->errand, session_errands(stand_in->session), &alter_isr, stand_in);
    }
    return API_REPLY;
}

static enum api_outcome api_update_metadata(struct stand_in *stand_in, struct request *request,
                                            const struct update_metadata_request *in,
                                            struct update_metadata_response *out)
{
    (void)request;
    (void)out;
    stand_in->metadata_version = in->metadata_version;
    return API_REPLY;
}

ROUTE_ADAPTER(leader_and_isr)
ROUTE_ADAPTER(update_metadata)

struct stand_in *stand_in_open(const struct stand_in_options *options)
{
    struct loop *loop = sim_node_loop(options->node);
    struct stand_in *stand_in = NEW(struct stand_in);
    *stand_in = (struct stand_in){
        .options = *options,
        .address = sim_address(options->node, (uint16_t)(FIRST_PORT + options->broker_id)),
        .incarnation_id = loop_random_uuid(loop),
        .broker_epoch = -1,
        .metadata_version = -1,
    };
    const struct server_options listener = {.address = stand_in->address,
                                            .keyring = options->keyring,
                                            .request_max_bytes = 256 * MIB,
                                            .queued_max_bytes = 256 * MIB};
    struct error err;
    struct string path = string_format("/broker-%d", options->broker_id);
    stand_in->folder = dir_open(loop, path.data, true, &err);
    string_deinit(&path);
    stand_in->server = server_open(loop, &listener, &err);
    ASSERT(stand_in->folder != NULL && stand_in->server != NULL);
    server_add_route(stand_in->server, ROUTE(leader_and_isr, 0), stand_in);
    server_add_route(stand_in->server, ROUTE(update_metadata, 0), stand_in);
    stand_in->session = session_open(&(struct session_options){
        loop, options->settings, options->keyring, stand_in->folder, fill_registration,
        fill_heartbeat, adopt_epoch, fail_if_lost, stand_in});
    return stand_in;
}

void stand_in_close(struct stand_in **stand_in)
{
    struct stand_in *closing = *stand_in;
    *stand_in = NULL;
    if (closing != NULL) {
        errand_cancel(&closing->errand);
        session_close(&closing->session);
        server_close(&closing->server);
        dir_close(&closing->folder);
        arena_deinit(&closing->arena);
        memory_free(closing);
    }
}

struct session *stand_in_session(const struct stand_in *stand_in)
{
    return stand_in->session;
}

size_t stand_in_replica_count(const struct stand_in *stand_in)
{
    return stand_in->replica_count;
}
