/* NATS #7556: bits flip in what one node of three keeps beside the records. No topic may suffer. */
#include "tests/sim/drills/stage.h"

enum {
    FLIP_INTERVAL_BYTES = 997
};

/* Without its identity a node does not even start. The spare is never read, and segments have a
 * drill of their own. */
static bool is_left_alone(const char *name)
{
    return strcmp(name, "meta.properties") == 0 || strcmp(name, "cluster.secret") == 0 ||
           strcmp(name, "spare") == 0 || strstr(name, ".log") != NULL;
}

static void flip_in_file(struct dir *folder, const char *name)
{
    struct error err;
    struct buffer content = {0};
    ck_assert_msg(file_load(folder, name, SIZE_MAX / 2, &content, &err), "%s", err.message);
    for (size_t at = MIN(content.size / 2, FLIP_INTERVAL_BYTES); at < content.size;
         at += FLIP_INTERVAL_BYTES) {
        content.data[at] ^= (uint8_t)(1U << at % 8);
    }
    ck_assert_msg(file_replace(folder, name, buffer_bytes(&content), FILE_PRIVATE, &err), "%s",
                  err.message);
    buffer_deinit(&content);
}

static void flip_in_folder(struct dir *folder)
{
    struct error err;
    struct dir_listing listing;
    ck_assert_msg(dir_list(folder, &listing, &err), "%s", err.message);
    size_t count = 0;
    EACH (entry, listing) {
        if (!entry->is_dir && !is_left_alone(entry->name.data)) {
            flip_in_file(folder, entry->name.data);
            count++;
        }
    }
    ck_assert_uint_gt(count, 0);
    dir_listing_deinit(&listing);
}

START_TEST(flipped_bits_in_one_controller_of_three_delete_no_topic)
{
    struct stage stage =
        stage_open((struct drill_shape){.seed = (uint64_t)_i, .controllers = 3}, "on=1,2,3");
    EACH (controller, stage.drill->controllers) {
        drill_stop(controller);
    }
    struct dir *data = node_open_data(stage.controller);
    flip_in_folder(data);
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
    drill_replace_controller(stage.controller);
    drill_close(&stage.drill);
}
END_TEST

START_TEST(nor_do_those_in_the_broker_that_was_last_in_sync)
{
    struct stage stage = stage_open((struct drill_shape){.seed = (uint64_t)_i}, "on=1,2,3");
    stage_leave_a_alone(&stage);
    drill_stop(stage.a);
    struct error err;
    struct dir *data = node_open_data(stage.a);
    struct dir *log = dir_open_child(data, "orders-0", &err);
    ck_assert_msg(log != NULL, "%s", err.message);
    flip_in_folder(data);
    flip_in_folder(log);
    dir_close(&log);
    node_close_data(stage.a, &data);

    drill_restart(stage.a);
    sim_run_for(stage.sim, STAGE_LULL_MS);
    audit_restore(stage.drill);
    drill_produce(stage.orders, ACKS_ALL, 10);
    ck_assert_int_eq(drill_consume_all(stage.orders), STAGE_RECORDS + 10);
    drill_close(&stage.drill);
}
END_TEST

DRILL_SUITE(corrupt_metadata, flipped_bits_in_one_controller_of_three_delete_no_topic,
            nor_do_those_in_the_broker_that_was_last_in_sync)
