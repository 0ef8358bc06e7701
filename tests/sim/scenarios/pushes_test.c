/* A broker is sent metadata that it cannot read. */
#include "metadata/partition_pack.h"
#include "tests/sim/chaos/wrap.h"
#include "tests/sim/drill.h"
#include "tests/unit/harness.h"

static int packs_to_damage;

WRAP(partition_pack_unload);

size_t wrap_partition_pack_unload(struct bytes packed, struct image *image)
{
    if (packs_to_damage > 0 && packed.size > 0) {
        packs_to_damage--;
        packed.size--;
    }
    return real_partition_pack_unload(packed, image);
}

START_TEST(a_broker_keeps_its_logs_and_asks_again_for_metadata_that_it_cannot_read)
{
    struct drill *drill = drill_open((struct drill_shape){.brokers = 1});
    struct drill_topic *orders = drill_topic(drill, "orders", "replicas=1");
    drill_produce(orders, ACKS_ALL, 10);
    drill_stop(drill_broker(drill, 1));

    packs_to_damage = 3;
    drill_restart(drill_broker(drill, 1));
    ck_assert_int_eq(drill_consume_all(orders), 10);
    ck_assert_int_eq(packs_to_damage, 0);
    drill_close(&drill);
}
END_TEST

SUITE(pushes, a_broker_keeps_its_logs_and_asks_again_for_metadata_that_it_cannot_read)
