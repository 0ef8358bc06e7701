#include "controller/office/members.h"

/* The watch runs at least this often, which is how a pause of this process is noticed. */
#define WATCH_INTERVAL_MS 50

static struct instant now_of(const struct members *members)
{
    return loop_now(members->term->loop);
}

static const struct broker_record *record_of(const struct member *member)
{
    return image_broker(&member->owner->term->state->image, member->facts.broker_id);
}

struct member *members_find(const struct members *members, int32_t broker_id)
{
    return map_get(&members->by_id, KEY_BYTES(broker_key(broker_id)));
}

/* Fencing */

static void watch(void *context)
{
    struct members *members = context;
    const struct instant now = now_of(members);
    const int64_t pause_ms = instant_ms_between(members->watched_at, now) - WATCH_INTERVAL_MS;
    members->watched_at = now;

    struct pulses pulses = {0};
    MAP_EACH (entry, &members->by_id) {
        struct member *member = entry->value;
        if (!member->has_failed) {
            pulse_excuse(&member->pulse, pause_ms, now);
            ARRAY_PUSH(pulses, member->pulse);
        }
    }
    const struct instant due = decide_fencing_time(&pulses, now);
    ARRAY_DEINIT(pulses);

    const bool is_due = !instant_before(now, due);
    members->is_fencing_delayed = false;
    MAP_EACH (entry, &members->by_id) {
        struct member *member = entry->value;
        if (!member->has_failed && pulse_has_run_out(&member->pulse, now)) {
            member->has_failed = is_due;
            members->is_fencing_delayed = !is_due;
        }
    }
    if (is_due) {
        task_schedule(members->term->plan);
    }
    timer_start(&members->watch, MIN(instant_ms_between(now, due) + 1, WATCH_INTERVAL_MS));
}

/* In a timer, so that whatever else the sockets hold is read first. */
static void watch_soon(struct members *members)
{
    timer_start(&members->watch, 0);
}

static void condemn(struct member *member, enum symptom symptom)
{
    if (member->pulse.symptom != symptom) {
        pulse_fail(&member->pulse, symptom, now_of(member->owner));
        watch_soon(member->owner);
        task_schedule(member->owner->term->plan);
    }
}

static void on_refusal(void *context)
{
    struct member *member = context;
    const bool is_heard =
        member->session != 0 && !(member->has_failed && member->pulse.symptom == SYMPTOM_SILENCE);
    if (!is_heard && !pulse_is_gone(&member->pulse)) {
        condemn(member, SYMPTOM_REFUSED);
    }
}

static struct replica_facts judge(const struct member *member)
{
    struct replica_facts facts = {.broker_id = member->facts.broker_id,
                                  .broker_epoch = member->facts.broker_epoch};
    if (member->wants_shutdown) {
        facts.standing = member->has_failed ? STANDING_GONE : STANDING_LEAVING;
        facts.trouble = member->has_failed ? "has shut down" : "is shutting down";
    } else if (member->has_failed) {
        facts.standing = pulse_is_gone(&member->pulse) ? STANDING_GONE : STANDING_SILENT;
        facts.trouble = symptom_text(member->pulse.symptom);
    }
    facts.may_have_lost_data = facts.standing == STANDING_GONE && member->is_successor_suspect;
    return facts;
}

static void plan_record(const struct member *member, struct batch *batch)
{
    const struct broker_record *old = record_of(member);
    struct broker_record next = *old;
    next.is_fenced = member->has_failed;
    next.is_shutting_down = member->wants_shutdown;
    if (next.is_fenced == old->is_fenced && next.is_shutting_down == old->is_shutting_down) {
        return;
    }
    batch_put_broker(batch, &next);
    const char *news = member->facts.trouble != NULL ? member->facts.trouble : "is back";
    const char *outcome = next.is_fenced ? "fenced: " : "unfenced: ";
    batch_say(batch, next.is_fenced && !next.is_shutting_down ? DIAG_WARN : DIAG_INFO,
              arena_format(&batch->arena, "%sbroker %d %s (broker epoch %jd)",
                           next.is_fenced != old->is_fenced ? outcome : "", next.broker_id, news,
                           (intmax_t)next.broker_epoch));
}

struct int32_array members_plan(struct members *members, struct batch *batch)
{
    struct int32_array changed = {0};
    MAP_EACH (entry, &members->by_id) {
        struct member *member = entry->value;
        const struct replica_facts facts = judge(member);
        if (facts.standing != member->facts.standing ||
            facts.may_have_lost_data != member->facts.may_have_lost_data) {
            brokers_add(&changed, facts.broker_id, &batch->arena);
        }
        member->facts = facts;
        plan_record(member, batch);
    }
    return changed;
}

/* Sessions */

void member_open_session(struct member *member, uint64_t connection_id, int64_t metadata_version)
{
    if (member->session == connection_id) {
        return;
    }
    member->session = connection_id;
    member->is_successor_suspect = false;

    /* A fenced broker returns with its first heartbeat, which says how its disk is. */
    if (!member->has_failed) {
        member->pulse = pulse_heard(member->pulse.timeout_ms, now_of(member->owner));
    }
    courier_start(member->courier, metadata_version);
}

static void end_session(struct member *member)
{
    member->session = 0;
    courier_stop(member->courier);
}

void members_lose_connection(const struct members *members, uint64_t connection_id)
{
    MAP_EACH (entry, &members->by_id) {
        struct member *member = entry->value;
        if (member->session == connection_id) {
            end_session(member);
            pulse_disconnect(&member->pulse, now_of(members));
            courier_probe(member->courier);
        }
    }
}

void member_hear(struct member *member, const struct broker_heartbeat_request *heartbeat)
{
    struct members *members = member->owner;
    const struct term *term = members->term;
    const struct instant now = now_of(members);
    if (lag_note(&member->lag, heartbeat->metadata_version, term->state->metadata_version, now)) {
        diag_warn(loop_diag(term->loop),
                  "broker %d stays at metadata version %jd of %jd; sending it everything again",
                  heartbeat->broker_id, (intmax_t)heartbeat->metadata_version,
                  (intmax_t)term->state->metadata_version);
        courier_reconnect(member->courier);
    }
    const struct vitals vitals = {
        .disk_busy_ms = heartbeat->disk_busy_ms,
        .disk_stall_max_ms = term->settings->disk_stall_max_ms,
        .has_disk_failed = heartbeat->has_disk_failed,
        .lag_ms = member->lag.span_ms,
    };
    const bool is_well = pulse_beat(&member->pulse, vitals, now);
    if ((is_well && member->has_failed) || (heartbeat->wants_shutdown && !member->wants_shutdown)) {
        task_schedule(term->plan);
    }
    member->has_failed &= !is_well;
    member->wants_shutdown |= heartbeat->wants_shutdown;
    if (members->is_fencing_delayed) {
        watch_soon(members);
    }
}

bool member_make_way(struct member *member, bool is_clean)
{
    end_session(member);
    condemn(member, SYMPTOM_RESTARTED);
    if (!is_clean && !member->is_successor_suspect) {
        member->is_successor_suspect = true;
        task_schedule(member->owner->term->plan);
    }
    return member->facts.standing == STANDING_GONE &&
           (is_clean || member->facts.may_have_lost_data);
}

bool member_may_shut_down(struct member *member)
{
    if (!record_of(member)->is_shutting_down) {
        return false;
    }
    if (member->handover_version == 0) {
        member->handover_version = member->owner->term->state->metadata_version;
    }
    MAP_EACH (entry, &member->owner->by_id) {
        const struct member *other = entry->value;
        if (other->session != 0 && !other->has_failed &&
            courier_delivered_version(other->courier) < member->handover_version) {
            return false;
        }
    }
    return true;
}

/* The roll */

static void free_member(struct member *member)
{
    if (member != NULL) {
        courier_close(&member->courier);
        memory_free(member);
    }
}

static void enrol(struct members *members, const struct broker_record *broker, struct pulse pulse)
{
    struct member *member = NEW(struct member);
    *member = (struct member){
        .owner = members,
        .courier = courier_open(members->term, broker, on_refusal, member),
        .pulse = pulse,
        .has_failed = broker->is_fenced,
        .wants_shutdown = broker->is_shutting_down,

        /* So a run that has just registered counts as a change at the next planning. */
        .facts = {.broker_id = broker->broker_id,
                  .broker_epoch = broker->broker_epoch,
                  .standing = STANDING_GONE},
    };
    free_member(map_put(&members->by_id, KEY_BYTES(broker_key(broker->broker_id)), member));
}

void members_adopt(struct members *members, int32_t broker_id)
{
    const struct broker_record *broker = image_broker(&members->term->state->image, broker_id);
    const struct member *member = members_find(members, broker_id);
    if (member == NULL || member->facts.broker_epoch != broker->broker_epoch) {
        enrol(members, broker, pulse_heard(broker->session_timeout_ms, now_of(members)));
    }
}

void members_init(struct members *members, const struct term *term)
{
    *members = (struct members){.term = term, .watched_at = loop_now(term->loop)};
    MAP_EACH (entry, &term->state->image.brokers) {
        const struct broker_record *broker = entry->value;
        enrol(members, broker, pulse_inherited(broker->session_timeout_ms, now_of(members)));
    }
    timer_init(&members->watch, term->loop, watch, members);
    watch_soon(members);
}

void members_deinit(struct members *members)
{
    timer_stop(&members->watch);
    MAP_EACH (entry, &members->by_id) {
        free_member(entry->value);
    }
    map_deinit(&members->by_id);
}

void members_push(const struct members *members)
{
    MAP_EACH (entry, &members->by_id) {
        const struct member *member = entry->value;
        courier_notify(member->courier);
    }
}

struct int32_array members_in_trouble(const struct members *members, struct arena *arena)
{
    struct int32_array troubled = {0};
    MAP_EACH (entry, &members->by_id) {
        const struct member *member = entry->value;
        if (member->facts.standing != STANDING_LIVE) {
            brokers_add(&troubled, member->facts.broker_id, arena);
        }
    }
    return troubled;
}

struct sites members_sites(const struct members *members, struct arena *arena)
{
    struct sites sites = {.items = arena_alloc(arena, members->by_id.count, sizeof(struct site))};
    MAP_EACH (entry, &members->by_id) {
        const struct member *member = entry->value;
        const int32_t id = member->facts.broker_id;
        const struct broker_load load = holdings_load(&members->term->state->holdings, id);
        sites.items[sites.count++] = (struct site){
            .broker_id = id,
            .rack = record_of(member)->rack,
            .is_live = member->facts.standing == STANDING_LIVE,
            .replica_count = (size_t)load.replica_count,
            .replicas_max = (size_t)MAX(record_of(member)->replicas_max, 0),
            .preferred_count = (size_t)load.preferred_count,
        };
    }
    return sites;
}
