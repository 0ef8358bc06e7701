/* Transactions whose coordinator, leaders or power fail, and requests that come too late. */
#include "metadata/topic.h"
#include "tests/sim/api/txn_client.h"
#include "tests/sim/drill/transactions.h"
#include "tests/sim/drills/stage.h"

#define SETTINGS "transaction.state.log.num.partitions=1 leader.imbalance.check.interval.seconds=1"

enum {
    BROKER_COUNT = 4,
    COUNT = 5, /* Records in a batch. */
};

/* Each transaction writes to both topics. */
struct bank {
    struct stage stage;
    struct drill *drill;
    struct txn_client client;
    struct drill_node *first_coordinator;
    struct drill_node *outsider; /* It has no replica of the coordinator's log. */
    struct drill_topic *debits;  /* Led by the outsider. */
    struct drill_topic *credits; /* Led by the first coordinator. */
};

/* The variant picks the protocol. */
static struct bank bank_open(int variant, size_t debit_replicas, const char *spec)
{
    struct drill *drill = drill_open((struct drill_shape){
        .seed = (uint64_t)variant, .brokers = BROKER_COUNT, .settings = SETTINGS});
    struct bank bank = {.stage = {.drill = drill, .sim = drill_sim(drill)}, .drill = drill};
    const struct int32_array ids =
        survey_topic(survey_await_health(drill, DRILL_PATIENCE_MS), TRANSACTIONS_TOPIC_NAME)
            ->partitions.items[0]
            .replica_nodes;
    EACH (broker, drill->brokers) {
        bank.outsider = ids_contain(ids, broker->id) ? bank.outsider : broker;
    }
    ck_assert_ptr_nonnull(bank.outsider);
    const struct bytes others =
        debit_replicas == 1 ? BYTES("")
                            : arena_format(&drill->arena, ",%d,%d", ids.items[1], ids.items[2]);
    const struct bytes of_debits =
        arena_format(&drill->arena, "on=%d%.*s %s", bank.outsider->id, BYTES_ARG(others), spec);
    const struct bytes of_credits = arena_format(&drill->arena, "on=%d,%d,%d %s", ids.items[0],
                                                 ids.items[1], ids.items[2], spec);
    bank.debits = drill_topic(drill, "debits", (const char *)of_debits.data);
    bank.credits = drill_topic(drill, "credits", (const char *)of_credits.data);
    bank.client = txn_client_of(drill, "teller", variant % 2 == 0 ? TXN_V1 : TXN_V2);
    bank.first_coordinator = bank.client.coordinator;
    return bank;
}

static struct ask at_leader(struct drill_topic *topic)
{
    return (struct ask){topic->drill, drill_leader(topic), string_bytes(topic->ledger.name),
                        .topic_id = topic->ledger.topic_id};
}

struct write_wait {
    struct txn_client *client;
    struct drill_topic *topic;
};

/* A new leader refuses for a moment. */
static bool is_written(void *context)
{
    const struct write_wait *wait = context;
    const struct ask ask = at_leader(wait->topic);
    return (wait->client->protocol == TXN_V2 || txn_add(wait->client, ask) == KAFKA_NONE) &&
           txn_produce(wait->client, ask, COUNT)->error_code == KAFKA_NONE;
}

static void write_to(struct bank *bank, struct drill_topic *topic)
{
    drill_await(bank->drill, "a transactional write", is_written,
                &(struct write_wait){&bank->client, topic}, DRILL_PATIENCE_MS);
}

static void transfer(struct bank *bank)
{
    write_to(bank, bank->debits);
    write_to(bank, bank->credits);
}

struct coordinator_wait {
    struct txn_client *client;
    const struct drill_node *broker;
    bool is_that_broker;
    const char *state;
};

static bool has_coordinator(void *context)
{
    const struct coordinator_wait *wait = context;
    EACH (broker, wait->client->drill->brokers) {
        if (node_is_awake(broker) && (broker == wait->broker) == wait->is_that_broker) {
            wait->client->coordinator = broker;
            const struct describe_transactions_response_state *seen = txn_describe(wait->client);
            if (seen->error_code == KAFKA_NONE &&
                bytes_equal(seen->transaction_state, bytes_of(wait->state))) {
                return true;
            }
        }
    }
    return false;
}

/* Until the first coordinator, or else any other, has the transaction in that state. */
static void await_coordinator(struct bank *bank, bool is_first, const char *state)
{
    struct coordinator_wait wait = {&bank->client, bank->first_coordinator, is_first, state};
    drill_await(bank->drill, "a coordinator that has the transaction", has_coordinator, &wait,
                DRILL_PATIENCE_MS);
}

/* Heals all, and returns how many transfers have committed. Fails if one is torn, or hangs. */
static int64_t bank_close(struct bank *bank)
{
    audit_restore(bank->drill);
    survey_await_health(bank->drill, DRILL_PATIENCE_MS);
    drill_await_no_transactions(bank->drill);
    const int64_t count = drill_consume_committed(bank->debits);
    ck_assert_int_eq(drill_consume_committed(bank->credits), count);
    ck_assert_int_eq(count % COUNT, 0);
    drill_close(&bank->drill);
    return count / COUNT;
}

/* KAFKA-16352. */
START_TEST(a_coordinator_that_is_away_and_back_delivers_the_pending_markers)
{
    struct bank bank = bank_open(_i, 1, "");
    transfer(&bank);
    drill_kill(bank.outsider);
    ck_assert_error(txn_end(&bank.client, true), NONE);

    drill_isolate_from_peers(bank.first_coordinator);
    await_coordinator(&bank, false, "PrepareCommit");
    drill_heal(bank.drill);
    stage_await_line(&bank.stage, "is the preferred leader");
    await_coordinator(&bank, true, "PrepareCommit");

    drill_restart(bank.outsider);
    await_coordinator(&bank, true, "CompleteCommit");
    ck_assert_int_eq(bank_close(&bank), 1);
}
END_TEST

/* KAFKA-9749. */
START_TEST(a_marker_that_meets_a_failed_disk_goes_to_the_next_leader)
{
    struct bank bank = bank_open(_i, 3, "");
    transfer(&bank);
    node_fail_disk(bank.outsider);
    ck_assert_error(txn_end(&bank.client, true), NONE);
    await_coordinator(&bank, true, "CompleteCommit");
    drill_await_leader_other_than(bank.debits, bank.outsider);
    ck_assert_int_eq(drill_consume_committed(bank.debits), COUNT);
    ck_assert_int_eq(bank_close(&bank), 1);
}
END_TEST

static enum kafka_error send_late(struct bank *bank, const struct produce_request *request)
{
    return produce_answer(drill_request(drill_leader(bank->debits), &produce_api,
                                        txn_produce_version(&bank->client), request))
        ->error_code;
}

/* KAFKA-14402. Its sequence is the next one, so only the transaction's end can refuse it. */
START_TEST(a_write_that_is_held_until_the_abort_opens_no_transaction)
{
    struct bank bank = bank_open(_i, 3, "");
    transfer(&bank);
    const struct produce_request *held =
        txn_produce_request(&bank.client, at_leader(bank.debits), COUNT);
    txn_finish(&bank.client, false);
    ck_assert_int_ne(send_late(&bank, held), KAFKA_NONE);
    ck_assert_int_eq(ask_end_offset(at_leader(bank.debits)), COUNT + 1);
    ck_assert_int_eq(bank_close(&bank), 0);
}
END_TEST

/* KIP-890's second version. The variant picks whether the held EndTxn commits. */
START_TEST(with_an_epoch_for_each_transaction_held_requests_leave_the_next_alone)
{
    const bool commits = _i % 2 == 0;
    struct bank bank = bank_open(2 * _i + 1, 3, "");
    transfer(&bank);
    const struct produce_request *held_write =
        txn_produce_request(&bank.client, at_leader(bank.debits), COUNT);
    const struct end_txn_request *held_end = txn_end_request(&bank.client, commits);
    txn_finish(&bank.client, commits);

    write_to(&bank, bank.debits);
    ck_assert_error(send_late(&bank, held_write), INVALID_PRODUCER_EPOCH);
    const struct end_txn_response *ended =
        drill_request(bank.client.coordinator, &end_txn_api, end_txn_api.max_version, held_end);
    ck_assert_error(ended->error_code, PRODUCER_FENCED);
    write_to(&bank, bank.credits);
    txn_finish(&bank.client, !commits);
    ck_assert_int_eq(bank_close(&bank), 1);
}
END_TEST

/* Redpanda #6018. */
START_TEST(a_transaction_outlives_its_coordinator_and_its_leaders)
{
    struct bank bank = bank_open(_i, 3, "");
    transfer(&bank);
    drill_kill(bank.first_coordinator);
    drill_kill(bank.outsider);
    await_coordinator(&bank, false, "Ongoing");
    transfer(&bank);
    ck_assert_int_eq(drill_consume_committed(bank.debits), 0);
    ck_assert_error(txn_end(&bank.client, true), NONE);
    ck_assert_int_eq(bank_close(&bank), 2);
}
END_TEST

START_TEST(a_commit_outlives_its_coordinator_and_a_leader_that_lacks_the_marker)
{
    struct bank bank = bank_open(_i, 3, "");
    transfer(&bank);
    drill_pause(bank.outsider);
    ck_assert_error(txn_end(&bank.client, true), NONE);
    drill_kill(bank.first_coordinator);
    drill_kill(bank.outsider);
    await_coordinator(&bank, false, "CompleteCommit");
    ck_assert_int_eq(bank_close(&bank), 1);
}
END_TEST

/* The second transaction makes the coordinator forget the first, whose markers must then last. */
START_TEST(relaxed_topics_keep_transactions_through_a_power_cut_of_every_node)
{
    struct bank bank = bank_open(_i, 3, "durability=relaxed");
    struct drill_topic *notes = drill_topic(bank.drill, "notes", "replicas=3 durability=relaxed");
    transfer(&bank);
    txn_finish(&bank.client, true);
    write_to(&bank, notes);
    ck_assert_error(txn_end(&bank.client, true), NONE);
    stage_blackout(&bank.stage, NULL);

    survey_await_health(bank.drill, DRILL_PATIENCE_MS);
    drill_await_no_transactions(bank.drill);
    ck_assert_int_eq(drill_consume_committed(notes), COUNT);
    ck_assert_int_eq(bank_close(&bank), 1);
}
END_TEST

LOOP_SUITE(transaction_faults, 2, a_coordinator_that_is_away_and_back_delivers_the_pending_markers,
           a_marker_that_meets_a_failed_disk_goes_to_the_next_leader,
           a_write_that_is_held_until_the_abort_opens_no_transaction,
           with_an_epoch_for_each_transaction_held_requests_leave_the_next_alone,
           a_transaction_outlives_its_coordinator_and_its_leaders,
           a_commit_outlives_its_coordinator_and_a_leader_that_lacks_the_marker,
           relaxed_topics_keep_transactions_through_a_power_cut_of_every_node)
