#include "controller/api/apis.h"
#include "controller/decide/recovery.h"
#include "controller/decide/rescue.h"
#include "metadata/explanation.h"

static void describe_replicas(const struct partition_facts *facts,
                              struct explain_partition_response *out)
{
    for (size_t i = 0; i < facts->replicas.count; i++) {
        const struct replica_facts *known = &facts->replicas.items[i];
        struct explain_partition_response_replica *replica = &out->replicas.items[i];
        const bool is_live = known->standing == STANDING_LIVE;
        replica->trouble = is_live ? BYTES_NULL : bytes_of(known->trouble);
        replica->has_reported = is_live && known->report != NULL;
        if (replica->has_reported) {
            replica->end_offset = known->report->end_offset;
            replica->last_epoch = known->report->last_epoch;
            replica->high_watermark = known->report->high_watermark;
            replica->is_damaged = known->report->is_damaged;
        }
    }
}

static void describe_wait(struct partition_facts facts, struct arena *arena,
                          struct explain_partition_response *out)
{
    const struct partition_change due = decide_recovery(&facts, arena);
    out->is_inquiring = due.is_needed || !facts.has_waited;
    out->reason = out->is_inquiring ? BYTES("its replicas are describing their logs") : due.reason;
    EACH (replica, facts.replicas) {
        out->is_inquiring |= replica->standing == STANDING_LIVE && replica->report == NULL;
    }

    facts.unclean_election = true;
    const struct partition_change unclean = decide_recovery(&facts, arena);
    out->best_replica = unclean.is_needed ? unclean.next.leader : NO_LEADER;
}

static void describe_past(const struct chronicle_page *page, struct request *request,
                          struct explain_partition_response *out)
{
    out->reason = string_bytes(page->election_reason);
    EACH (entry, *page) {
        *explain_partition_response_change_array_push(&out->changes, request_arena(request)) =
            (struct explain_partition_response_change){
                .age_ms = instant_ms_between(entry->at, request_now(request)),
                .text = string_bytes(entry->text),
            };
    }
}

enum api_outcome api_controller_explain(const struct desk *desk, struct request *request,
                                        const struct explain_partition_request *in,
                                        struct explain_partition_response *out)
{
    struct arena *arena = request_arena(request);
    const struct office *office = desk_office(desk, in->controller_epoch);
    if (office != NULL && !access_allows(&office->state.image.access, &in->asker, ACL_DESCRIBE,
                                         acl_topic(in->topic))) {
        out->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        return API_REPLY;
    }
    if (office == NULL || !explanation_from_image(&office->state.image, in, arena, out)) {
        out->error_code = office == NULL ? KAFKA_NOT_CONTROLLER : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        return API_REPLY;
    }
    const struct partition_record *record = &out->partition;
    const struct partition_facts facts = elections_facts(&office->elections, record, arena);
    describe_replicas(&facts, out);
    out->grounds = rescue_grounds(&facts, arena);

    const struct chronicle_page *page =
        chronicle_find(&office->chronicle, partition_key(record->topic_id, record->index));
    if (page != NULL) {
        describe_past(page, request, out);
    }
    if (record->leader == NO_LEADER) {
        describe_wait(facts, arena, out);
    }
    return API_REPLY;
}
