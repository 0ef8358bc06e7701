#include "controller/api/apis.h"
#include "controller/decide/alteration.h"
#include "metadata/overrides.h"

/*
 * The sender chooses this much of an id, which shows a resend to be one. The rest is drawn here,
 * since a copy of the request can arrive after its topic has been deleted, and no id may live
 * twice.
 */
#define SENDERS_ID_BYTES 8

static enum kafka_error check_identity(const struct state *state,
                                       const struct forward_create_topics_request_topic *wish,
                                       struct bytes folded_name, struct error *err)
{
    if (!topic_name_check(wish->name, err)) {
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    const struct image_topic *namesake = map_get(&state->folded_names, folded_name);
    if (namesake != NULL && bytes_equal(namesake->record.name, wish->name)) {
        error_set(err, "Topic '%.*s' already exists.", BYTES_ARG(wish->name));
        return KAFKA_TOPIC_ALREADY_EXISTS;
    }
    if (namesake != NULL) {
        error_set(err, "the name collides with topic %.*s, since '.' and '_' count as the same",
                  BYTES_ARG(namesake->record.name));
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    if (bytes_equal(wish->name, METADATA_TOPIC_NAME)) {
        error_set(err, "the name is reserved for the controllers' log");
        return KAFKA_INVALID_REQUEST;
    }
    if (topic_name_is_reserved(folded_name)) {
        error_set(err, "the name is reserved for an internal topic");
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    return KAFKA_NONE;
}

/* The sender may not have heard of the newest defaults of all brokers. */
static struct forward_create_topics_request_topic
with_inheritance(struct forward_create_topics_request_topic wish, const struct image *image)
{
    struct topic_record record = {.min_isr = wish.min_isr,
                                  .unclean_election = wish.unclean_election,
                                  .settings = wish.settings};
    topic_inherit(&record, image_broker_overrides(image, ALL_BROKERS));
    wish.min_isr = record.min_isr;
    wish.unclean_election = record.unclean_election;
    return wish;
}

/* Returns false if the topic must wait for the next batch. */
static bool plan_topic(const struct office *office, struct petition *petition, struct sites sites,
                       struct batch *batch)
{
    const struct forward_create_topics_request *in = petition->in;
    const struct forward_create_topics_response *out = petition->out;
    const struct forward_create_topics_request_topic *wish =
        &in->topics.items[petition->planned_count];
    struct forward_create_topics_response_result *result =
        &out->results.items[petition->planned_count];
    const struct bytes folded_name = topic_name_fold(wish->name, &batch->arena);
    if (!batch_has_room_for(batch, folded_name)) {
        return false;
    }

    const struct image_topic *made = image_topic_by_name(&office->state.image, wish->name);
    if (made != NULL &&
        memcmp(made->record.topic_id.data, wish->topic_id.data, SENDERS_ID_BYTES) == 0) {
        /* An earlier copy of this request made it. */
        result->topic_id = made->record.topic_id;
        result->partition_count = made->record.partition_count;
        result->replication_factor = partition_factor(&made->partitions[0]);
        return true;
    }

    struct error err;
    struct topic_shape shape = {0};
    const bool is_allowed = petition_could(petition, batch, ACL_CREATE, acl_cluster()) ||
                            petition_may(petition, batch, ACL_CREATE, acl_topic(wish->name), &err);
    result->error_code = is_allowed ? check_identity(&office->state, wish, folded_name, &err)
                                    : KAFKA_TOPIC_AUTHORIZATION_FAILED;
    if (result->error_code == KAFKA_NONE) {
        const int32_t factor =
            topic_default_replication_factor(office->term.identity->broker_count);
        result->error_code = decide_topic_shape(wish, sites, factor, &shape, &err);
    }
    if (result->error_code != KAFKA_NONE) {
        result->error_message = arena_copy(request_arena(petition->request), bytes_of(err.message));
        return true;
    }
    result->partition_count = shape.partition_count;
    result->replication_factor = shape.factor;
    result->topic_id = loop_random_uuid(office->term.loop);
    memcpy(result->topic_id.data, wish->topic_id.data, SENDERS_ID_BYTES);
    if (!in->validate_only) {
        struct forward_create_topics_request_topic heir =
            with_inheritance(*wish, &office->state.image);
        heir.topic_id = result->topic_id;
        const struct new_topic topic = decide_new_topic(&heir, shape, sites, &batch->arena);
        batch_create_topic(batch, &topic);
    }
    return true;
}

static bool plan(struct office *office, struct petition *petition, struct batch *batch)
{
    const struct forward_create_topics_request *in = petition->in;
    const struct sites sites = members_sites(&office->members, &batch->arena);
    while (petition->planned_count < in->topics.count &&
           plan_topic(office, petition, sites, batch)) {
        petition->planned_count++;
    }
    return petition->planned_count == in->topics.count;
}

static const struct petition_type type = {.plan = plan};

enum api_outcome api_forward_create_topics(const struct desk *desk, struct request *request,
                                           const struct forward_create_topics_request *in,
                                           struct forward_create_topics_response *out)
{
    forward_create_topics_response_result_array_alloc(&out->results, request_arena(request),
                                                      in->topics.count);
    return DESK_FORWARD(desk, &type, request, in, out);
}
