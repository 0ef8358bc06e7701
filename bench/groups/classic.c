/* librdkafka's consumers, on default settings, and so with the classic protocol. */

#include "bench/groups/crowd.h"
#include "tests/client/clock.h"
#include "tests/client/standard.h"

enum {
    PATIENCE_MS = 90000,
    WATCH_MS = 2000,
};

static void *open_member(const struct trial *trial, struct error *err)
{
    return standard_consumer_open(trial->topic, NULL, trial->group, err);
}

static bool step(void *member, size_t *owned, struct error *err)
{
    rd_kafka_message_t *event = rd_kafka_consumer_poll(member, 0);
    if (event != NULL) {
        rd_kafka_message_destroy(event);
    }
    rd_kafka_topic_partition_list_t *partitions = NULL;
    const rd_kafka_resp_err_t code = rd_kafka_assignment(member, &partitions);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return error_set(err, "librdkafka: %s", rd_kafka_err2str(code));
    }
    *owned = (size_t)partitions->cnt;
    rd_kafka_topic_partition_list_destroy(partitions);
    return true;
}

static void close_member(void *member)
{
    rd_kafka_destroy_flags(member, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

bool trial_classic_crowd(const struct trial *trial, struct error *err)
{
    static const struct member_kind kind = {"classic-start", "classic-join", open_member, step,
                                            close_member};
    return crowd_run(trial, &kind, err);
}

static bool commit(const struct trial *trial, rd_kafka_t *member)
{
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(offsets, trial->topic->name, 0)->offset = 0;
    const rd_kafka_resp_err_t code = rd_kafka_commit(member, offsets, 0);
    rd_kafka_topic_partition_list_destroy(offsets);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* The longest wait between two commits that succeed. */
static bool time_outage(const struct trial *trial, rd_kafka_t *member, struct error *err)
{
    const struct instant deadline = instant_after(clock_now(), PATIENCE_MS);
    struct instant last = clock_now();
    struct instant end = instant_after(last, WATCH_MS);
    int64_t longest_ms = 0;
    while (instant_before(last, end)) {
        size_t owned = 0;
        if (!step(member, &owned, err)) {
            return false;
        }
        if (commit(trial, member)) {
            longest_ms = MAX(longest_ms, instant_ms_between(last, clock_now()));
            last = clock_now();
        }
        if (!clock_pause_before(deadline, 2)) {
            return error_set(err, "the group did not resume");
        }
    }
    trial_report("resume", (double)longest_ms);
    return true;
}

/* The caller kills the broker that this names. */
bool trial_resume(const struct trial *trial, struct error *err)
{
    int32_t coordinator = 0;
    rd_kafka_t *member = open_member(trial, err);
    if (member == NULL) {
        return false;
    }
    bool ok = trial_find_coordinator(trial, trial->group, &coordinator, err);
    const struct instant deadline = instant_after(clock_now(), PATIENCE_MS);
    for (size_t owned = 0; ok && (owned == 0 || !commit(trial, member));) {
        ok = step(member, &owned, err) &&
             (clock_pause_before(deadline, 10) || error_set(err, "the member did not join"));
    }
    if (ok) {
        clock_sleep_ms(WATCH_MS / 2); /* It connects to the other brokers meanwhile. */
        trial_report("coordinator", coordinator);
        ok = time_outage(trial, member, err);
    }
    close_member(member);
    return ok;
}
