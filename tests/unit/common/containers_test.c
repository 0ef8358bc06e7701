#include "common/arena.h"
#include "common/chain.h"
#include "common/endian.h"
#include "common/list.h"
#include "common/map.h"
#include "tests/unit/harness.h"

enum {
    KEYS = 300
};

static uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

static int checked_height(const struct map_entry *tree)
{
    if (tree == NULL) {
        return 0;
    }
    const int left = checked_height(tree->child[0]);
    const int right = checked_height(tree->child[1]);
    ck_assert(left - right < 2 && right - left < 2);
    return 1 + MAX(left, right);
}

static void expect_map_equals(const struct map *map, void *const *model)
{
    const struct map_entry *entry = map->first;
    size_t count = 0;
    for (int i = 0; i < KEYS; i++) {
        uint8_t key[2];
        store_int16(key, (int16_t)i);
        ck_assert(map_get(map, bytes_at(key, sizeof key)) == model[i] &&
                  map_seek(map, bytes_at(key, sizeof key)) == entry);
        if (model[i] != NULL) {
            entry = entry->next;
            count++;
        }
    }
    ck_assert(entry == NULL && map->count == count);
    checked_height(map->root);
}

START_TEST(a_map_agrees_with_an_array_and_stays_balanced)
{
    struct map map = {0};
    void *model[KEYS] = {0};
    char values[7];
    uint32_t state = 1;
    for (int step = 0; step < 10000; step++) {
        const uint32_t index = step < KEYS ? (uint32_t)step : next_random(&state) % KEYS;
        void *value = step < KEYS || next_random(&state) % 2 ? &values[step % 7] : NULL;
        uint8_t raw[2];
        store_int16(raw, (int16_t)index);
        const struct bytes key = bytes_at(raw, sizeof raw);
        ck_assert_ptr_eq(value != NULL ? map_put(&map, key, value) : map_remove(&map, key),
                         model[index]);
        model[index] = value;
        if (step % 100 == 0) {
            expect_map_equals(&map, model);
        }
    }
    MAP_EACH (entry, &map) {
        map_remove(&map, entry->key);
    }
    ck_assert(map.count == 0 && map.root == NULL);
}
END_TEST

struct letter {
    char value;
    struct list_node node;
};

static void expect_spelling(const struct list *list, const char *word)
{
    size_t at = 0;
    const struct list_node *previous = NULL;
    LIST_EACH (letter, list, struct letter, node) {
        ck_assert(letter->value == word[at++] && letter->node.previous == previous);
        previous = &letter->node;
    }
    ck_assert(word[at] == '\0' && list->count == at && list->last == previous);
}

START_TEST(a_list_keeps_its_links_through_changes_at_both_ends_and_between)
{
    struct letter a = {.value = 'a'};
    struct letter b = {.value = 'b'};
    struct letter c = {.value = 'c'};
    struct list list = {0};
    list_append(&list, &c.node);
    list_insert_after(&list, NULL, &a.node);
    list_insert_after(&list, &a.node, &b.node);
    list_include(&list, &a.node);
    expect_spelling(&list, "abc");
    list_remove(&b.node);
    list_remove(&b.node);
    expect_spelling(&list, "ac");
    ck_assert_ptr_eq(LIST_POP(&list, struct letter, node), &a);
    list_remove(&c.node);
    expect_spelling(&list, "");
    ck_assert_ptr_null(LIST_POP(&list, struct letter, node));
}
END_TEST

START_TEST(a_chain_joins_neighbours_and_lets_go_of_what_it_drops)
{
    struct blob *blob = blob_open(8);
    const struct bytes all = bytes_at(memcpy(blob->data, "01234567", 8), 8);
    struct chain chain = {0};
    struct chain tail = {0};
    chain_add(&chain, (struct slice){blob, bytes_range(all, 0, 2)});
    chain_add(&chain, (struct slice){blob, bytes_range(all, 2, 4)});
    chain_add(&tail, (struct slice){blob, bytes_range(all, 5, 8)});
    chain_take(&chain, &tail);
    ck_assert(chain.count == 2 && chain.size == 7 && tail.size == 0 && blob->references == 3);

    uint8_t out[8];
    chain_drop(&chain, 1);
    chain_copy_out(&chain, out);
    ck_assert_bytes_eq(bytes_at(out, chain.size), BYTES("123567"));
    chain_drop(&chain, 4);
    ck_assert(chain.count == 1 && blob->references == 2);
    chain_deinit(&chain);
    ck_assert(blob->references == 1);
    blob_release(&blob);
}
END_TEST

START_TEST(an_array_keeps_its_order_through_growth_and_removal)
{
    struct {
        ARRAY_OF(int);
    } numbers = {0};
    for (int i = 0; i < 100; i++) {
        ARRAY_PUSH(numbers, i);
    }
    ARRAY_REMOVE(numbers, 1, 98);
    ck_assert(numbers.count == 3 && numbers.items[0] == 0 && numbers.items[1] == 98);
    ck_assert_int_eq(ARRAY_LAST(numbers), 99);
    ARRAY_DEINIT(numbers);
}
END_TEST

START_TEST(an_arena_hands_out_zeroed_aligned_memory_and_keeps_null_null)
{
    struct arena arena = {0};
    for (size_t size = 1; size < 100000; size *= 3) {
        uint8_t *memory = arena_alloc(&arena, size, 1);
        ck_assert((uintptr_t)memory % _Alignof(max_align_t) == 0 && memory[size - 1] == 0);
        memset(memory, 0xff, size);
    }
    ck_assert(bytes_is_null(arena_copy(&arena, BYTES_NULL)));
    ck_assert_str_eq((const char *)arena_format(&arena, "%s-%d", "orders", 3).data, "orders-3");
    arena_deinit(&arena);
}
END_TEST

SUITE(containers, a_map_agrees_with_an_array_and_stays_balanced,
      a_list_keeps_its_links_through_changes_at_both_ends_and_between,
      a_chain_joins_neighbours_and_lets_go_of_what_it_drops,
      an_array_keeps_its_order_through_growth_and_removal,
      an_arena_hands_out_zeroed_aligned_memory_and_keeps_null_null)
