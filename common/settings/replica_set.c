#include "common/settings/replica_set.h"

#include <stdlib.h>

static int64_t pack(int64_t index, int64_t broker_id)
{
    return index * ((int64_t)INT32_MAX + 1) + broker_id;
}

static int compare(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static bool read_id(struct bytes text, int64_t *id)
{
    return bytes_to_int64(text, id) && *id >= 0 && *id <= INT32_MAX;
}

static bool add(struct replica_set *set, struct bytes entry)
{
    int64_t index = 0;
    int64_t broker_id = 0;
    if (!read_id(bytes_split(&entry, ':'), &index) || !read_id(entry, &broker_id)) {
        return false;
    }
    ARRAY_PUSH(*set, pack(index, broker_id));
    return true;
}

bool replica_set_parse(struct replica_set *set, struct bytes text)
{
    replica_set_deinit(set);
    set->has_all = bytes_equal(bytes_trim(text), BYTES("*"));
    while (!set->has_all && !bytes_is_null(text)) {
        const struct bytes entry = bytes_trim(bytes_split(&text, ','));
        if (entry.size > 0 && !add(set, entry)) {
            replica_set_deinit(set);
            return false;
        }
    }
    if (set->count > 0) {
        qsort(set->items, set->count, sizeof *set->items, compare);
    }
    return true;
}

bool replica_set_contains(const struct replica_set *set, int32_t index, int32_t broker_id)
{
    const int64_t wanted = pack(index, broker_id);
    return set->has_all || (set->count > 0 && bsearch(&wanted, set->items, set->count,
                                                      sizeof wanted, compare) != NULL);
}

void replica_set_deinit(struct replica_set *set)
{
    ARRAY_DEINIT(*set);
}
