#include <errno.h>

#include "tests/unit/platform/rig.h"

static void expect_content(struct dir *dir, const char *name, struct bytes expected)
{
    struct error err;
    struct buffer content = {0};
    ck_assert_msg(file_load(dir, name, expected.size, &content, &err), "%s", err.message);
    ck_assert_bytes_eq(buffer_bytes(&content), expected);
    buffer_deinit(&content);
}

START_TEST(a_write_takes_any_number_of_parts)
{
    struct rig *rig = rig_open();
    struct error err;
    struct bytes parts[3000];
    struct buffer expected = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i] = bytes_range(BYTES("abcdefghijklmnopq"), 0, i % 17);
        buffer_put(&expected, parts[i]);
    }
    struct file *file = file_open(rig->dir, "many", FILE_CREATE, &err);
    ck_assert(file_write(file, 0, parts, COUNT_OF(parts), &err));
    ck_assert(file_write(file, 0, NULL, 0, &err));
    ck_assert(file_sync(file, &err));
    file_drop_cache(file, 0, (int64_t)expected.size);
    expect_content(rig->dir, "many", buffer_bytes(&expected));
    file_close(&file);
    buffer_deinit(&expected);
    rig_close(&rig);
}
END_TEST

START_TEST(holes_and_truncated_bytes_read_as_zeroes)
{
    struct rig *rig = rig_open();
    struct error err;
    struct file *file = file_open(rig->dir, "sparse", FILE_CREATE, &err);
    ck_assert(file_write(file, 1, &BYTES("abcd"), 1, &err));
    ck_assert(file_truncate(file, 3, &err));
    ck_assert(file_write(file, 6, &BYTES("z"), 1, &err));
    expect_content(rig->dir, "sparse", BYTES("\0ab\0\0\0z"));

    int64_t size = 0;
    char out[8];
    size_t got = 0;
    ck_assert(file_size(file, &size, &err) && size == 7);
    ck_assert(file_read(file, 5, out, sizeof out, &got, &err) && got == 2);
    ck_assert(file_read(file, 99, out, sizeof out, &got, &err) && got == 0);
    file_close(&file);

    file = file_open(rig->dir, "sparse", FILE_WRITE | FILE_EMPTY, &err);
    expect_content(rig->dir, "sparse", BYTES(""));
    file_close(&file);
    rig_close(&rig);
}
END_TEST

START_TEST(a_direct_read_stops_at_an_end_inside_a_block)
{
    struct rig *rig = rig_open();
    struct error err;
    uint8_t *blocks =
        memset(memory_aligned(FILE_BLOCK_SIZE, 3 * FILE_BLOCK_SIZE), 'x', 3 * FILE_BLOCK_SIZE);
    struct file *file =
        file_open(rig->dir, "direct", FILE_CREATE | FILE_DIRECT | FILE_SYNCED, &err);
    ck_assert(file_write(file, 0, &(struct bytes){blocks, 2 * FILE_BLOCK_SIZE}, 1, &err));
    ck_assert(file_truncate(file, FILE_BLOCK_SIZE + 5, &err));
    size_t got = 0;
    ck_assert(file_read(file, 0, blocks, 3 * FILE_BLOCK_SIZE, &got, &err));
    ck_assert_uint_eq(got, FILE_BLOCK_SIZE + 5);
    file_close(&file);
    memory_free(blocks);
    rig_close(&rig);
}
END_TEST

START_TEST(replacing_leaves_no_draft_and_a_listing_is_sorted)
{
    struct rig *rig = rig_open();
    struct error err;
    ck_assert(dir_make(rig->dir, "b", &err));
    ck_assert(file_replace(rig->dir, "c", BYTES("a long first content"), FILE_PRIVATE, &err));
    ck_assert(file_replace(rig->dir, "c", BYTES("second"), FILE_PRIVATE, &err));
    ck_assert(file_replace(rig->dir, "b/inner", BYTES("moved"), 0, &err));
    ck_assert(dir_rename(rig->dir, "b/inner", "a", &err));
    ck_assert(dir_sync_everything(rig->dir, &err));
    expect_content(rig->dir, "c", BYTES("second"));
    expect_content(rig->dir, "a", BYTES("moved"));

    struct dir_listing listing;
    ck_assert(dir_list(rig->dir, &listing, &err));
    ck_assert_uint_eq(listing.count, 3);
    for (size_t i = 0; i < listing.count; i++) {
        ck_assert_int_eq(listing.items[i].name.data[0], "abc"[i]);
        ck_assert(listing.items[i].is_dir == (i == 1));
    }
    dir_listing_deinit(&listing);
    rig_close(&rig);
}
END_TEST

START_TEST(errors_carry_errno_and_name_the_path)
{
    struct rig *rig = rig_open();
    struct error err;
    struct buffer content = {0};
    ck_assert(dir_make(rig->dir, "full", &err));
    ck_assert(file_replace(rig->dir, "full/file", BYTES("12345"), 0, &err));

    ck_assert(file_open(rig->dir, "absent", FILE_WRITE, &err) == NULL && err.code == ENOENT);
    ck_assert(strstr(err.message, dir_path(rig->dir)) && strstr(err.message, "/absent"));
    ck_assert(file_open(rig->dir, "absent/file", FILE_CREATE, &err) == NULL && err.code == ENOENT);
    ck_assert(dir_open_child(rig->dir, "full/file", &err) == NULL && err.code == ENOTDIR);
    ck_assert(!dir_make(rig->dir, "full", &err) && err.code == EEXIST);
    ck_assert(!dir_remove(rig->dir, "full", &err) && err.code == ENOTEMPTY);
    ck_assert(!dir_rename(rig->dir, "absent", "other", &err) && err.code == ENOENT);
    ck_assert(!file_load(rig->dir, "full/file", 4, &content, &err) && err.code == EFBIG);
    ck_assert_uint_eq(content.size, 0);

    ck_assert(dir_remove(rig->dir, "full/file", &err) && dir_remove(rig->dir, "full", &err));
    ck_assert(!dir_remove(rig->dir, "full", &err) && err.code == ENOENT);
    buffer_deinit(&content);
    rig_close(&rig);
}
END_TEST

START_TEST(a_lock_lasts_until_its_folder_is_closed)
{
    struct rig *rig = rig_open();
    struct error err;
    struct string path = string_format("%s/made/on/demand/", dir_path(rig->dir));
    ck_assert(dir_open(rig->loop, path.data, false, &err) == NULL && err.code == ENOENT);
    struct dir *holder = dir_open(rig->loop, path.data, true, &err);
    struct dir *rival = dir_open(rig->loop, path.data, true, &err);
    ck_assert(dir_lock(holder, &err));
    ck_assert(!dir_lock(rival, &err) && err.code == EWOULDBLOCK);
    dir_close(&holder);
    ck_assert(dir_lock(rival, &err));
    dir_close(&rival);
    string_deinit(&path);
    rig_close(&rig);
}
END_TEST

SUITE(file, a_write_takes_any_number_of_parts, holes_and_truncated_bytes_read_as_zeroes,
      a_direct_read_stops_at_an_end_inside_a_block,
      replacing_leaves_no_draft_and_a_listing_is_sorted, errors_carry_errno_and_name_the_path,
      a_lock_lasts_until_its_folder_is_closed)
