/* A controller's files are damaged. The brokers' logs must outlive that. */
#include "tests/sim/drills/stage.h"

enum {
    FLIP_INTERVAL_BYTES = 997,
    SMALLEST_DATABASE = 4096, /* The folder's identity is smaller, and is left alone. */
};

static size_t flip_bits(struct dir *data, const char *name)
{
    struct error err;
    struct buffer content = {0};
    ck_assert_msg(file_load(data, name, SIZE_MAX / 2, &content, &err), "%s", err.message);
    size_t count = 0;
    for (size_t at = SMALLEST_DATABASE; at < content.size; at += FLIP_INTERVAL_BYTES) {
        content.data[at] ^= (uint8_t)(1U << count++ % 8);
    }
    ck_assert_msg(file_replace(data, name, buffer_bytes(&content), FILE_PRIVATE, &err), "%s",
                  err.message);
    buffer_deinit(&content);
    return count;
}

/* NATS #7556. */
START_TEST(flipped_bits_in_one_controller_of_three_delete_no_topic)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3}, "on=1,2,3");
    EACH (controller, stage.drill->controllers) {
        drill_stop(controller);
    }
    struct dir *data = node_open_data(stage.controller);
    struct dir_listing listing;
    struct error err;
    ck_assert_msg(dir_list(data, &listing, &err), "%s", err.message);
    size_t flips = 0;
    EACH (entry, listing) {
        flips += entry->is_dir ? 0 : flip_bits(data, entry->name.data);
    }
    ck_assert_uint_gt(flips, 0);
    dir_listing_deinit(&listing);
    node_close_data(stage.controller, &data);

    /* It may refuse to start. */
    EACH (controller, stage.drill->controllers) {
        node_prepare(controller);
        controller->has_faulty_disk = controller == stage.controller;
        node_run(controller);
    }
    drill_kill(stage.a);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 10);
    drill_abandon(&stage.drill);
}
END_TEST

DRILL_SUITE(lost_metadata, flipped_bits_in_one_controller_of_three_delete_no_topic)
