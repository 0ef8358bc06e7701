#include "controller/office/chronicle.h"

/* With every page full, this is about 25 MiB. */
enum {
    PAGES_MAX = 16384,
    ENTRIES_MAX = 8,
};

static void drop_oldest_page(struct chronicle *chronicle)
{
    struct chronicle_page *page = LIST_POP(&chronicle->by_age, struct chronicle_page, node);
    map_remove(&chronicle->pages, KEY_BYTES(page->partition));
    EACH (entry, *page) {
        string_deinit(&entry->text);
    }
    string_deinit(&page->election_reason);
    memory_free(page->items);
    memory_free(page);
}

static struct chronicle_page *turn_to(struct chronicle *chronicle, struct key partition)
{
    struct chronicle_page *page = map_get(&chronicle->pages, KEY_BYTES(partition));
    if (page == NULL) {
        if (chronicle->pages.count == PAGES_MAX) {
            drop_oldest_page(chronicle);
        }
        page = NEW(struct chronicle_page);
        page->partition = partition;
        map_put(&chronicle->pages, KEY_BYTES(partition), page);
    }
    list_remove(&page->node);
    list_append(&chronicle->by_age, &page->node);
    return page;
}

void chronicle_add(struct chronicle *chronicle, const struct batch_change *change,
                   struct instant now)
{
    struct chronicle_page *page = turn_to(chronicle, change->partition);
    if (page->count == ENTRIES_MAX) {
        string_deinit(&page->items[0].text);
        ARRAY_REMOVE(*page, 0, 1);
    }
    ARRAY_PUSH(*page, (struct chronicle_entry){now, string_copy(change->line)});
    if (!bytes_is_null(change->election_reason)) {
        string_set(&page->election_reason, change->election_reason);
    }
}

const struct chronicle_page *chronicle_find(const struct chronicle *chronicle, struct key partition)
{
    return map_get(&chronicle->pages, KEY_BYTES(partition));
}

void chronicle_deinit(struct chronicle *chronicle)
{
    while (!list_is_empty(&chronicle->by_age)) {
        drop_oldest_page(chronicle);
    }
}
