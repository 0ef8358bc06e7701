/* What must hold of an election in every state that a partition of three replicas can be in. */
#include "controller/decide/election.h"
#include "tests/unit/controller/decide/scene.h"

static const char *const sets[] = {"", "1", "2", "12", "3", "13", "23", "123"};

enum {
    SET_COUNT = COUNT_OF(sets),
    FATE_COUNT = 5, /* Live, silent, leaving, gone, crashed. */
};

/* Reads the next digit of a number that counts through every combination. */
static unsigned take(unsigned *number, unsigned base)
{
    const unsigned digit = *number % base;
    *number /= base;
    return digit;
}

/* False for a record that cannot arise. */
static bool choose_record(unsigned number, struct scene *scene)
{
    const unsigned isr = take(&number, SET_COUNT);
    const unsigned witnesses = take(&number, SET_COUNT);
    const unsigned suspects = take(&number, SET_COUNT);
    *scene =
        (struct scene){.isr = sets[isr], .witnesses = sets[witnesses], .suspects = sets[suspects]};
    scene->leader = (int32_t)take(&number, 1 + SCENE_BROKERS);
    scene->min_isr = 1 + (int32_t)take(&number, SCENE_BROKERS);

    const bool is_led_by_a_member =
        scene->leader == 0 ? isr == 0 : (isr >> (scene->leader - 1) & 1) != 0;
    const bool is_short = (int32_t)strlen(scene->isr) < scene->min_isr;
    return is_led_by_a_member && witnesses != 0 && (isr & ~witnesses) == 0 &&
           (suspects & ~(witnesses & ~isr)) == 0 && (is_short || isr == witnesses);
}

static struct partition_facts with_fates(struct scene scene, unsigned number)
{
    unsigned having[FATE_COUNT] = {0};
    for (unsigned broker = 0; broker < SCENE_BROKERS; broker++) {
        having[take(&number, FATE_COUNT)] |= 1U << broker;
    }
    scene.silent = sets[having[1]];
    scene.leaving = sets[having[2]];
    scene.gone = sets[having[3]];
    scene.crashed = sets[having[4]];
    return scene_facts(scene);
}

/* NULL if the record that follows from `facts` keeps every rule. */
static const char *broken_rule(const struct partition_facts *facts,
                               const struct partition_record *next)
{
    const struct partition_record *old = facts->record;
    EACH (replica, facts->replicas) {
        const int32_t id = replica->broker_id;
        const bool was_trusted =
            brokers_contain(old->witnesses, id) && !brokers_contain(old->suspects, id);
        const bool is_trusted =
            brokers_contain(next->witnesses, id) && !brokers_contain(next->suspects, id);
        const bool is_seated = brokers_contain(next->isr, id);
        if (id == next->leader &&
            (!is_seated || (id != old->leader && replica->standing != STANDING_LIVE))) {
            return "a leader is in the ISR, and was live when it was elected";
        }
        if (is_seated && (!is_trusted || replica->standing == STANDING_GONE ||
                          replica->standing == STANDING_LEAVING)) {
            return "the ISR holds only trusted witnesses that have not left";
        }
        if (is_trusted && (!was_trusted || replica->may_have_lost_data)) {
            return "without reports nobody gains trust, and a crash ends it";
        }
        if (partition_is_below_min_isr(next) &&
            brokers_contain(old->witnesses, id) != brokers_contain(next->witnesses, id)) {
            return "a short ISR keeps the witnesses";
        }
    }
    struct partition_facts afterwards = *facts;
    afterwards.record = next;
    return decide_leadership(&afterwards, scene_arena()).is_needed ? "one decision is enough"
                                                                   : NULL;
}

START_TEST(every_election_keeps_the_rules)
{
    size_t change_count = 0;
    for (unsigned record = 0; record < SET_COUNT * SET_COUNT * SET_COUNT * 4 * 3; record++) {
        struct scene scene;
        if (!choose_record(record, &scene)) {
            continue;
        }
        for (unsigned fates = 0; fates < FATE_COUNT * FATE_COUNT * FATE_COUNT; fates++) {
            const struct partition_facts facts = with_fates(scene, fates);
            const struct partition_change change = decide_leadership(&facts, scene_arena());
            const char *rule = broken_rule(&facts, change.is_needed ? &change.next : facts.record);
            if (rule != NULL) {
                ck_abort_msg("%s: record %u with fates %u gives %s", rule, record, fates,
                             scene_outcome(change));
            }
            if (fates == 0 && partition_is_at_rest(facts.record)) {
                ck_assert(!change.is_needed && !preferred_leader_is_ready(&facts));
            }
            change_count += change.is_needed;
            arena_deinit(scene_arena());
        }
    }
    ck_assert_uint_gt(change_count, 10000);
}
END_TEST

SUITE(every_state, every_election_keeps_the_rules)
