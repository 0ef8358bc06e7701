#include "protocol/messages/offset_commit.h"
#include "tests/sim/clients/trooper.h"

enum {
    COMMIT_PERCENT = 35,
    LEAVE_PERCENT = 2,
    CRASH_PERMILLE = 3,
};

uint32_t partition_bits(struct int32_array partitions)
{
    uint32_t bits = 0;
    EACH (partition, partitions) {
        bits |= 1U << *partition;
    }
    return bits;
}

struct int32_array partition_list(uint32_t bits, struct arena *arena)
{
    struct int32_array partitions = {0};
    for (int32_t partition = 0; partition < TROOP_PARTITION_LIMIT; partition++) {
        if ((bits >> partition & 1) != 0) {
            *int32_array_push(&partitions, arena) = partition;
        }
    }
    return partitions;
}

static void end_life(struct life *life)
{
    string_deinit(&life->id);
    arena_deinit(&life->arena);
}

void trooper_restart(struct trooper *trooper)
{
    struct troop *troop = trooper->troop;
    struct site *site = troop->site;
    struct life *life = &trooper->life;
    end_life(life);
    *life = (struct life){.owes_everything = true};
    if (site_chance(site, troop->modern_percent)) {
        life->id = string_format("trooper-%lu", ++troop->tick);
        life->uses_regex = site_chance(site, 40);
        life->prefers_range = site_chance(site, 20);
    } else {
        life->manner = site_chance(site, 50) ? MANNER_EAGER : MANNER_COOPERATIVE;
    }
}

void trooper_own(struct trooper *trooper, uint32_t partitions)
{
    struct life *life = &trooper->life;
    for (size_t i = 0; i < TROOP_PARTITION_LIMIT; i++) {
        if (((life->owned ^ partitions) >> i & 1) != 0) {
            life->tenures[i] = (struct tenure){.is_doubtful = life->doubtful_epochs > 0};
        }
    }
    life->owned = partitions;
}

bool trooper_lost_coordinator(struct trooper *trooper, const enum kafka_error *error)
{
    if (error != NULL && !liaison_absorb(&trooper->liaison, *error)) {
        return false;
    }
    if (trooper->life.manner == MANNER_MODERN) {
        trooper->life.owes_everything = true;
        trooper->life.doubtful_epochs = 2; /* The previous epoch is still accepted. */
    }
    return true;
}

void trooper_object(const struct trooper *trooper, const char *request, enum kafka_error error)
{
    sim_fail(trooper->troop->site->sim, "the %s of member \"%.*s\" was answered with %s", request,
             BYTES_ARG(string_bytes(trooper->life.id)), kafka_error_name(error));
}

/* Committing */

static void prove(struct trooper *trooper, int32_t partition)
{
    struct troop *troop = trooper->troop;
    struct tenure *tenure = &trooper->life.tenures[partition];
    if (!tenure->is_doubtful && tenure->challenged > 0 &&
        tenure->challenged < trooper->commit_tick) {
        sim_fail(troop->site->sim, "partition %d had another owner while member %s owned it",
                 partition, trooper->life.id.data);
    }
    tenure->proved = ++troop->tick;
    for (struct trooper *other = troop->troopers; other < troop->troopers + TROOP_SIZE; other++) {
        struct tenure *rival = &other->life.tenures[partition];
        if (!tenure->is_doubtful && rival->proved > 0 && rival->proved < trooper->commit_tick &&
            rival->challenged == 0) {
            rival->challenged = troop->tick;
        }
    }
}

static void on_committed(void *context, const void *response)
{
    struct trooper *trooper = context;
    const struct offset_commit_response *out = response;
    const enum kafka_error *error =
        out != NULL ? &out->topics.items[0].partitions.items[0].error_code : NULL;
    if (trooper_lost_coordinator(trooper, error) || error == NULL) {
        return;
    }
    if (*error == KAFKA_NONE) {
        trooper->troop->site->counts.offsets_committed++;
        EACH (partition, out->topics.items[0].partitions) {
            prove(trooper, partition->partition_index);
        }
    } else if (*error != KAFKA_STALE_MEMBER_EPOCH && *error != KAFKA_ILLEGAL_GENERATION &&
               *error != KAFKA_UNKNOWN_MEMBER_ID && *error != KAFKA_FENCED_INSTANCE_ID &&
               *error != KAFKA_REBALANCE_IN_PROGRESS && *error != KAFKA_GROUP_ID_NOT_FOUND) {
        trooper_object(trooper, "commit", *error);
    }
}

static void commit(struct trooper *trooper)
{
    struct troop *troop = trooper->troop;
    struct arena arena = {0};
    trooper->commit_tick = ++troop->tick;
    struct offset_commit_request_topic topic = {.topic_id = troop->ledger->topic_id};
    const struct int32_array owned = partition_list(trooper->life.owned, &arena);
    EACH (index, owned) {
        offset_commit_request_partition_array_push(&topic.partitions, &arena)->partition_index =
            *index;
    }
    const struct offset_commit_request request = {
        .group_id = string_bytes(trooper->liaison.key),
        .generation_id_or_member_epoch = trooper->life.epoch,
        .member_id = string_bytes(trooper->life.id),
        .group_instance_id = trooper->instance_id,
        .topics = {.items = &topic, .count = 1},
    };
    liaison_send(&trooper->liaison, (struct exchange){.api = &offset_commit_api,
                                                      .version = offset_commit_api.max_version,
                                                      .request = &request,
                                                      .timeout_ms = TROOP_TIMEOUT_MS,
                                                      .done = on_committed});
    arena_deinit(&arena);
}

/* The troop */

static void act(void *context)
{
    struct trooper *trooper = context;
    struct site *site = trooper->troop->site;
    const struct life *life = &trooper->life;
    const bool is_restless = trooper->troop->finish_tick == 0;
    if (is_restless && site_pick(site, 0, 999) < CRASH_PERMILLE) {
        trooper_restart(trooper);
    }
    const bool is_in =
        life->manner == MANNER_MODERN ? life->epoch > 0 : life->step == CLASSIC_HEARTBEAT;
    const bool leaves = is_in && is_restless && site_chance(site, LEAVE_PERCENT);
    if (is_in && life->owned != 0 && site_chance(site, COMMIT_PERCENT)) {
        commit(trooper);
    } else if (life->manner == MANNER_MODERN) {
        trooper_act_modern(trooper, leaves);
    } else {
        trooper_act_classic(trooper, leaves);
    }
}

struct troop *troop_open(struct site *site, const struct ledger *ledger, const char *regex)
{
    ASSERT(ledger->partition_count < TROOP_PARTITION_LIMIT);
    struct troop *troop = NEW(struct troop);
    troop->site = site;
    troop->ledger = ledger;
    troop->regex = bytes_of(regex);
    troop->modern_percent = SITE_CHOOSE(site, 0, 30, 60, 100, 100);
    for (size_t i = 0; i < TROOP_SIZE; i++) {
        struct trooper *trooper = &troop->troopers[i];
        trooper->troop = troop;
        trooper->instance_id = i == 0 ? BYTES("static") : BYTES_NULL;
        liaison_init(&trooper->liaison, site, BYTES("troop"), act, trooper);
        trooper_restart(trooper);
    }
    return troop;
}

void troop_close(struct troop **troop)
{
    for (size_t i = 0; i < TROOP_SIZE; i++) {
        liaison_deinit(&(*troop)->troopers[i].liaison);
        end_life(&(*troop)->troopers[i].life);
    }
    memory_free(*troop);
    *troop = NULL;
}

void troop_finish(struct troop *troop)
{
    troop->finish_tick = ++troop->tick;
}

bool troop_is_settled(const struct troop *troop)
{
    for (int32_t partition = 0; partition < troop->ledger->partition_count; partition++) {
        size_t owner_count = 0;
        bool is_proved = false;
        for (size_t i = 0; i < TROOP_SIZE; i++) {
            const struct life *life = &troop->troopers[i].life;
            owner_count += life->owned >> partition & 1;
            is_proved |= life->tenures[partition].proved > troop->finish_tick;
        }
        if (owner_count != 1 || !is_proved) {
            return false;
        }
    }
    return true;
}
