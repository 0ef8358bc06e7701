#include "tests/unit/controller/office/stage.h"

#include "storage/identity.h"

enum {
    PORT = 9142,
    PATIENCE_MS = 10000,
    SETTLING_MS = 100,
};

struct address stage_controller_address(const struct stage *stage)
{
    return sim_address(stage->controller_node, PORT);
}

struct exchange {
    struct stage *stage;
    const struct api *api;
    const void *response;
    bool is_over;
};

static void on_response(void *context, const void *response)
{
    struct exchange *exchange = context;
    ck_assert_ptr_nonnull(response);
    exchange->response = message_kept(&exchange->stage->arena, exchange->api->response, response);
    exchange->is_over = true;
}

const void *stage_call(struct stage *stage, const struct api *api, const void *request)
{
    const struct link_options options = {.address = stage_controller_address(stage),
                                         .keyring = &stage->keyring};
    struct link *link = link_open(sim_node_loop(stage->caller_node), &options);
    struct exchange exchange = {.stage = stage, .api = api};
    struct call call;
    call_init(&call, on_response, &exchange);
    link_call(link, &call, api, request, PATIENCE_MS);
    ck_assert(sim_run_until(stage->sim, sim_flag_is_set, &exchange.is_over, PATIENCE_MS));
    link_close(&link);
    return exchange.response;
}

static void close_controller(void *context)
{
    struct stage *stage = context;
    controller_close(&stage->controller);
}

void stage_restart_controller(struct stage *stage)
{
    sim_crash(stage->controller_node);
    sim_restart(stage->controller_node);
    struct error err;
    stage->controller =
        controller_open(sim_node_loop(stage->controller_node), &stage->settings, &err);
    ck_assert_msg(stage->controller != NULL, "%s", err.message);
    sim_on_exit(stage->controller_node, close_controller, stage);

    const int64_t limit_ms = sim_elapsed_ms(stage->sim) + PATIENCE_MS;
    const struct cluster_status_response *status = NULL;
    do {
        ck_assert_int_lt(sim_elapsed_ms(stage->sim), limit_ms);
        status = stage_call(stage, &cluster_status_api, &(struct cluster_status_request){0});
    } while (status->error_code != KAFKA_NONE);
}

void stage_restart(struct stage *stage, struct actor *actor)
{
    sim_crash(actor->node);
    sim_restart(actor->node);
    actor_start(actor, &stage->keyring, stage_controller_address(stage));
    ck_assert(sim_run_until(stage->sim, sim_flag_is_set, &actor->has_session, PATIENCE_MS));
    sim_run_for(stage->sim, SETTLING_MS);
}

static void format_controller(struct stage *stage, int32_t broker_count)
{
    struct loop *loop = sim_node_loop(stage->controller_node);
    const struct address address = stage_controller_address(stage);
    const struct bytes text =
        arena_format(&stage->arena,
                     "process.roles=controller\nnode.id=1\nlog.dirs=/data\n"
                     "controller.quorum.voters=1@%s\n"
                     "leader.imbalance.check.interval.seconds=%d\n",
                     address_format(&address).text, STAGE_REBALANCE_MS / 1000);
    stage->keyring.key.cluster_id = loop_random_uuid(loop);
    const struct identity identity = {stage->keyring.key,     broker_count, ROLE_CONTROLLER, 1,
                                      loop_random_uuid(loop), {0}};
    struct error err;
    const bool is_ready = settings_parse(&stage->settings, "settings", text, &err) &&
                          identity_format(loop, "/data", &identity, &err);
    ck_assert_msg(is_ready, "%s", err.message);
}

struct stage *stage_open(int seed)
{
    return stage_open_formatted_for(seed, STAGE_BROKERS);
}

struct stage *stage_open_formatted_for(int seed, int32_t broker_count)
{
    struct stage *stage = NEW(struct stage);
    stage->sim = sim_open((uint64_t)seed);
    stage->controller_node = sim_add_node(stage->sim, "controller");
    stage->caller_node = sim_add_node(stage->sim, "caller");
    format_controller(stage, broker_count);
    stage_restart_controller(stage);
    for (int32_t id = 1; id <= STAGE_BROKERS; id++) {
        struct actor *actor = &stage->actors[id];
        actor->node = sim_add_node(stage->sim,
                                   (const char *)arena_format(&stage->arena, "broker-%d", id).data);
        actor->script = (struct script){.broker_id = id,
                                        .disk_id = {{(uint8_t)id}},
                                        .session_timeout_ms = 1000,
                                        .clean_broker_epoch = -1};
        stage_restart(stage, actor);
    }
    return stage;
}

void stage_close(struct stage **stage)
{
    struct stage *closing = *stage;
    *stage = NULL;
    ck_assert(sim_is_running(closing->controller_node));
    ck_assert_uint_eq(sim_count_diagnostics(closing->sim, "left office"), 0);
    sim_close(&closing->sim);
    settings_deinit(&closing->settings);
    arena_deinit(&closing->arena);
    memory_free(closing);
}

struct forward_create_topics_request_topic stage_wish(struct stage *stage, const char *name,
                                                      int32_t partition_count)
{
    return (struct forward_create_topics_request_topic){
        .topic_id = loop_random_uuid(sim_node_loop(stage->caller_node)),
        .name = bytes_of(name),
        .partition_count = partition_count,
        .replication_factor = -1,
        .min_isr = -1};
}

const struct forward_create_topics_response_result *
stage_create(struct stage *stage, struct forward_create_topics_request_topic *wishes, size_t count)
{
    const struct forward_create_topics_request request = {
        .topics = {.items = wishes, .count = count}};
    const struct forward_create_topics_response *response =
        stage_call(stage, &forward_create_topics_api, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    for (size_t i = 0; i < count; i++) {
        wishes[i].topic_id = response->results.items[i].topic_id;
    }
    return response->results.items;
}

struct key stage_partition(struct stage *stage, const char *name)
{
    int32_t replicas[] = {1, 2, 3};
    struct assignment assignment = {{.items = replicas, .count = 3}};
    struct forward_create_topics_request_topic wish = stage_wish(stage, name, 1);
    wish.assignments.items = &assignment;
    wish.assignments.count = 1;
    ck_assert_int_eq(stage_create(stage, &wish, 1)->error_code, KAFKA_NONE);
    sim_run_for(stage->sim, SETTLING_MS);

    const struct key partition = partition_key(wish.topic_id, 0);
    struct alter_isr_request_proposal proposal = stage_proposal(stage, partition, "123");
    proposal.ends_fresh = true;
    ck_assert(!stage_propose(stage, 1, &proposal, 1)->partition.is_fresh);
    sim_run_for(stage->sim, SETTLING_MS);
    return partition;
}

struct alter_isr_request_proposal stage_proposal(struct stage *stage, struct key partition,
                                                 const char *isr)
{
    const struct partition_record *known = actor_role(&stage->actors[3], partition);
    struct alter_isr_request_proposal proposal = {.topic_id = partition.topic_id,
                                                  .index = partition.number,
                                                  .leader_epoch = known->leader_epoch,
                                                  .partition_epoch = known->partition_epoch};
    for (const char *digit = isr; *digit != '\0'; digit++) {
        const int32_t id = *digit - '0';
        *alter_isr_request_member_array_push(&proposal.isr, &stage->arena) =
            (struct alter_isr_request_member){id, stage->actors[id].broker_epoch};
    }
    return proposal;
}

const struct alter_isr_response_result *stage_propose(struct stage *stage, int32_t sender_id,
                                                      struct alter_isr_request_proposal *proposals,
                                                      size_t count)
{
    const struct alter_isr_request request = {.broker_id = sender_id,
                                              .broker_epoch = stage->actors[sender_id].broker_epoch,
                                              .proposals = {.items = proposals, .count = count}};
    const struct alter_isr_response *response = stage_call(stage, &alter_isr_api, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    return response->results.items;
}
