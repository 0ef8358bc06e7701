#include <ctype.h>

#include "broker/api/group_apis.h"

/* No state or type has a longer name. */
#define WORD_MAX 32

/* An empty one passes everything, and case does not matter. */
struct filter {
    bool passes_all;
    struct map words;
};

struct listing {
    struct request *request;
    struct list_groups_response *out;
    bool may_see_all;
    struct filter states;
    struct filter types;
};

static struct bytes lower(struct bytes word, uint8_t room[static WORD_MAX])
{
    const size_t size = MIN(word.size, WORD_MAX);
    for (size_t i = 0; i < size; i++) {
        room[i] = (uint8_t)tolower(word.data[i]);
    }
    return bytes_at(room, size);
}

static struct filter make_filter(struct string_array words)
{
    struct filter filter = {.passes_all = words.count == 0};
    EACH (word, words) {
        uint8_t room[WORD_MAX];
        map_put(&filter.words, lower(bytes_trim(*word), room), word);
    }
    return filter;
}

static bool passes(const struct filter *filter, struct bytes word)
{
    uint8_t room[WORD_MAX];
    return filter->passes_all || map_get(&filter->words, lower(word, room)) != NULL;
}

static void list_group(void *context, const struct group *group)
{
    const struct listing *listing = context;
    const struct group_headline headline = group->store.headline;
    if (headline.state == NULL) {
        return;
    }
    struct list_groups_response_group listed = {
        .group_id = string_bytes(group->id),
        .protocol_type = headline.has_consumers ? CONSUMER_PROTOCOL_TYPE
                                                : string_bytes(group->membership.protocol_type),
        .group_state = bytes_of(headline.state),
        .group_type = headline.has_consumers ? BYTES("consumer") : BYTES("classic"),
    };
    if (passes(&listing->states, listed.group_state) &&
        passes(&listing->types, listed.group_type) &&
        (listing->may_see_all ||
         request_could(listing->request, ACL_DESCRIBE, acl_group(listed.group_id)))) {
        struct arena *arena = request_arena(listing->request);
        listed.group_id = arena_copy(arena, listed.group_id);
        listed.protocol_type = arena_copy(arena, listed.protocol_type);
        *list_groups_response_group_array_push(&listing->out->groups, arena) = listed;
    }
}

enum api_outcome api_list_groups(struct groups *groups, struct request *request,
                                 const struct list_groups_request *in,
                                 struct list_groups_response *out)
{
    struct listing listing = {
        .request = request,
        .out = out,
        .may_see_all = request_could(request, ACL_DESCRIBE, acl_cluster()),
        .states = make_filter(in->states_filter),
        .types = make_filter(in->types_filter),
    };
    out->error_code = groups_visit(groups, list_group, &listing);
    if (out->error_code != KAFKA_NONE) {
        out->groups.count = 0;
    }
    map_deinit(&listing.states.words);
    map_deinit(&listing.types.words);
    return API_REPLY;
}
