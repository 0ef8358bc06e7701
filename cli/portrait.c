#include "cli/portrait.h"

#include "protocol/messages/consumer_group_describe.h"
#include "protocol/messages/describe_groups.h"

static enum kafka_error consumer_error(const void *answer)
{
    const struct consumer_group_describe_response *response = answer;
    return response->groups.count == 1 ? response->groups.items->error_code
                                       : KAFKA_UNKNOWN_SERVER_ERROR;
}

static enum kafka_error classic_error(const void *answer)
{
    const struct describe_groups_response *response = answer;
    return response->groups.count == 1 ? response->groups.items->error_code
                                       : KAFKA_UNKNOWN_SERVER_ERROR;
}

static void draw_consumer(struct portrait *portrait,
                          const struct consumer_group_describe_response *response,
                          struct arena *arena)
{
    const struct consumer_group_describe_response_group *group = response->groups.items;
    *portrait =
        (struct portrait){group->group_state, "consumer", group->assignor_name,
                          arena_alloc(arena, group->members.count, sizeof *portrait->items), 0};
    EACH (member, group->members) {
        struct portrait_member *drawn = &portrait->items[portrait->count++];
        *drawn = (struct portrait_member){
            member->member_id, member->instance_id, member->client_id, member->client_host, {0}};
        EACH (topic, member->assignment.topic_partitions) {
            *named_partitions_array_push(&drawn->assignment, arena) =
                (struct named_partitions){topic->topic_name, topic->partitions};
        }
    }
}

static void draw_classic(struct portrait *portrait, const struct describe_groups_response *response,
                         struct arena *arena)
{
    const struct describe_groups_response_group *group = response->groups.items;
    *portrait =
        (struct portrait){group->group_state, "classic", group->protocol_data,
                          arena_alloc(arena, group->members.count, sizeof *portrait->items), 0};
    EACH (member, group->members) {
        struct classic_assignment assignment = {0};
        struct error err;
        const bool is_readable =
            bytes_equal(group->protocol_type, BYTES("consumer")) &&
            stored_decode_prefix(&classic_assignment_stored, member->member_assignment, arena,
                                 &assignment, &err);
        portrait->items[portrait->count++] = (struct portrait_member){
            member->member_id, member->group_instance_id, member->client_id, member->client_host,
            is_readable ? assignment.assigned_partitions : (struct named_partitions_array){0}};
    }
}

bool portrait_fetch(struct portrait *portrait, struct coordinator *coordinator)
{
    struct arena *arena = &coordinator->router->invocation->arena;
    const struct string_array names = {.items = &coordinator->key, .count = 1};
    struct errand errand = {.api = &consumer_group_describe_api,
                            .request =
                                &(struct consumer_group_describe_request){.group_ids = names},
                            .arena = arena,
                            .error_of = consumer_error};
    if (!coordinator_ask(coordinator, &errand)) {
        return false;
    }
    if (errand.error == KAFKA_NONE) {
        draw_consumer(portrait, errand.response, arena);
        return true;
    }
    errand = (struct errand){.api = &describe_groups_api,
                             .request = &(struct describe_groups_request){.groups = names},
                             .arena = arena,
                             .error_of = classic_error};
    if (!coordinator_ask(coordinator, &errand) || !coordinator_accepts(coordinator, errand.error)) {
        return false;
    }
    draw_classic(portrait, errand.response, arena);
    return true;
}
