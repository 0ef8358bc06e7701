/* Rival instances ask at random, lose answers and repeat old asks, while the clock jumps. */
#include "broker/txn/rules.h"
#include "tests/sim/sim.h"
#include "tests/unit/harness.h"

#define STEPS 5000
#define INSTANCES 3
#define ECHOES 8

struct walk {
    struct sim *sim;
    struct txn_state state;
    int64_t next_producer_id;

    struct txn_producer instances[INSTANCES];
    struct txn_ask echoes[ECHOES]; /* Earlier asks, which may come again. */

    struct txn_producer opener;   /* Of the latest transaction. */
    struct txn_producer replaced; /* The highest that a new instance has fenced. */
    size_t commits;
    size_t new_ids;
};

static size_t below(struct walk *walk, size_t bound)
{
    return (size_t)sim_random_below(walk->sim, bound);
}

/* Producer ids only rise here. */
static int64_t rank(struct txn_producer producer)
{
    return producer.id * (INT16_MAX + 1) + producer.epoch;
}

static struct txn_facts draw_facts(struct walk *walk)
{
    return (struct txn_facts){
        .wall_ms = (int64_t)below(walk, 1000),
        .spare_producer_id = below(walk, 4) > 0 ? walk->next_producer_id++ : -1,
        .has_partitions = below(walk, 2) == 0,
    };
}

/* `ask` is NULL if the time was up. */
static void check_change(struct walk *walk, const struct txn_ask *ask, const struct txn_state *next)
{
    const struct txn_state *state = &walk->state;
    ck_assert(!txn_is_decided(state));
    ck_assert(next->phase == TXN_DEAD || rank(next->producer) >= rank(state->producer));
    if (state->phase != TXN_ONGOING) {
        ck_assert(!txn_is_decided(next) && next->phase != TXN_COMPLETE_COMMIT);
        walk->opener = next->phase == TXN_ONGOING ? ask->producer : walk->opener;
    } else if (next->phase == TXN_ONGOING) {
        ck_assert(rank(ask->producer) == rank(walk->opener));
        ck_assert(next->started_ms == state->started_ms);
    } else {
        ck_assert(txn_is_decided(next) && next->decision_ms > state->decision_ms);
        const bool is_by_opener =
            ask != NULL && (ask->verb == TXN_COMMIT || ask->verb == TXN_ABORT);
        ck_assert(!is_by_opener || rank(ask->producer) == rank(walk->opener));
        ck_assert((next->phase == TXN_PREPARE_COMMIT) == (is_by_opener && ask->verb == TXN_COMMIT));

        /* The markers must name the producer that wrote, and fence it unless it is to go on. */
        ck_assert(next->producer.id == walk->opener.id);
        ck_assert(next->producer.epoch ==
                  walk->opener.epoch + (!is_by_opener || ask->wants_new_epoch));
        walk->commits += next->phase == TXN_PREPARE_COMMIT;
        walk->new_ids += next->next_producer_id != -1;
    }
}

static void follow(struct walk *walk, const struct txn_ask *ask, const struct txn_ruling *ruling)
{
    if (ruling->action == TXN_STORE_AND_ANSWER || ruling->action == TXN_STORE_AND_HOLD) {
        check_change(walk, ask, &ruling->next);
        if (ask != NULL && ask->verb == TXN_INIT && ask->producer.id == -1) {
            walk->replaced = walk->state.producer;
        }
        walk->state = ruling->next;
    }
    ck_assert(ruling->action != TXN_HOLD || txn_is_decided(&walk->state));
}

/* Gives the producer that the asker should be from now on. */
static struct txn_producer put(struct walk *walk, const struct txn_ask *ask)
{
    const bool is_new_id = walk->state.phase == TXN_DEAD;
    const struct txn_ruling ruling = txn_judge(&walk->state, ask, draw_facts(walk));
    follow(walk, ask, &ruling);
    if (is_new_id) {
        walk->replaced = TXN_NO_PRODUCER; /* An id that has expired has forgotten its zombies. */
    }
    const bool is_answered = ruling.action <= TXN_STORE_AND_ANSWER;
    if (!is_answered || ruling.answer.error != KAFKA_NONE || ask->verb == TXN_RENOUNCE) {
        return ask->producer;
    }
    ck_assert(ask->producer.id == -1 || rank(ask->producer) > rank(walk->replaced));
    ck_assert(ruling.answer.producer.epoch >= 0 && ruling.answer.producer.epoch <= TXN_LAST_EPOCH);
    ck_assert(ask->verb != TXN_COMMIT || walk->state.phase == TXN_PREPARE_COMMIT ||
              walk->state.phase == TXN_COMPLETE_COMMIT);
    return ruling.answer.producer;
}

static void let_an_instance_ask(struct walk *walk)
{
    struct txn_producer *instance = &walk->instances[below(walk, INSTANCES)];
    const bool restarts = below(walk, 30) == 0;
    const struct txn_ask ask = {
        .verb = restarts ? TXN_INIT : (enum txn_verb)below(walk, TXN_RENOUNCE + 1),
        .producer = restarts ? TXN_NO_PRODUCER : *instance,
        .wants_new_epoch = below(walk, 2) == 0,
    };
    walk->echoes[below(walk, ECHOES)] = ask;
    const struct txn_producer told = put(walk, &ask);
    if (below(walk, 5) > 0) {
        *instance = told;
    }
}

static void take_a_step(struct walk *walk)
{
    const size_t choice = below(walk, 100);
    if (choice < 2 && walk->state.phase != TXN_DEAD) {
        const struct txn_ruling ruling = txn_judge_overdue(&walk->state, draw_facts(walk));
        follow(walk, NULL, &ruling);
    } else if (choice < 10 && walk->state.phase == TXN_EMPTY && walk->state.producer.epoch < 100) {
        walk->state.producer.epoch = TXN_LAST_EPOCH - 2; /* Much time has passed. */
        walk->state.previous = TXN_NO_PRODUCER;
        walk->instances[0] = walk->state.producer;
    } else if (choice < 30 && txn_is_decided(&walk->state)) {
        walk->state = txn_completed(&walk->state);
    } else if (choice < 40) {
        (void)put(walk, &walk->echoes[below(walk, ECHOES)]);
    } else {
        let_an_instance_ask(walk);
    }
}

START_TEST(only_its_opener_commits_a_transaction_and_the_fenced_stay_fenced)
{
    struct walk walk = {.sim = sim_open((uint64_t)_i), .state = TXN_STATE_DEAD};
    for (int step = 0; step < STEPS; step++) {
        take_a_step(&walk);
    }
    ck_assert_uint_gt(walk.commits, 0);
    ck_assert_uint_gt(walk.new_ids, 0);
    sim_close(&walk.sim);
}
END_TEST

LOOP_SUITE(txn_walk, 5, only_its_opener_commits_a_transaction_and_the_fenced_stay_fenced)
