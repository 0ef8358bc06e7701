/* Every node loses power at once, and with it all that it had not synced. */
#include "tests/sim/clients/committer.h"
#include "tests/sim/drills/stage.h"

static struct stage open_stage(int seed, const char *settings, const char *spec)
{
    return stage_open(
        (struct drill_shape){.seed = (uint64_t)seed, .controllers = 3, .settings = settings}, spec);
}

/* Also KAFKA-3968: with segments this small, every cut comes just after a roll. */
START_TEST(no_acknowledged_record_is_lost)
{
    struct stage stage = open_stage(_i, NULL, "on=1,2,3 segment.bytes=1024");
    struct load load = load_start(&stage);
    for (int cut = 0; cut < 3; cut++) {
        stage_blackout(&stage, NULL);
        load_await_flow(&load);
    }
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(nor_if_the_leaders_disk_does_not_come_back)
{
    struct stage stage = open_stage(_i, NULL, "on=1,2,3");
    struct load load = load_start(&stage);
    stage_blackout(&stage, stage.a);
    load_finish(&load);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(on_a_relaxed_topic_the_checks_see_a_loss)
{
    struct stage stage = open_stage(_i, NULL, "on=1,2,3 durability=relaxed");
    struct ledger *ledger = &stage.orders->ledger;
    ledger->is_waived = true;

    /* A checkpoint may sync the records just before a cut. */
    for (int cut = 0; cut < 10 && ledger->waived_count == 0; cut++) {
        drill_produce(stage.orders, ACKS_ALL, 10);
        stage_blackout(&stage, NULL);
        drill_consume_all(stage.orders);
    }
    ck_assert_uint_gt(ledger->waived_count, 0);
    drill_close(&stage.drill);
}
END_TEST

static bool has_committed(void *drill)
{
    return ((const struct drill *)drill)->site.counts.offsets_committed >= 5;
}

static bool has_verified(void *committer)
{
    return committer_is_done(committer);
}

START_TEST(committed_offsets_survive_even_where_relaxed_is_the_default)
{
    struct stage stage = open_stage(_i, "durability=relaxed", "on=1,2,3 durability=sync");
    struct committer *committer = committer_open(&stage.drill->site, "readers", "orders");
    drill_await(stage.drill, "some commits", has_committed, stage.drill, DRILL_PATIENCE_MS);
    committer_finish(committer);
    stage_blackout(&stage, NULL);
    drill_await(stage.drill, "the offsets to be read back", has_verified, committer,
                DRILL_PATIENCE_MS);
    committer_close(&committer);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(power_cut, no_acknowledged_record_is_lost, nor_if_the_leaders_disk_does_not_come_back,
            on_a_relaxed_topic_the_checks_see_a_loss,
            committed_offsets_survive_even_where_relaxed_is_the_default)
