#include "broker/api/distinct.h"

#include "common/map.h"

struct string_array distinct_names(struct request *request, struct string_array names)
{
    struct string_array distinct = {0};
    struct map seen = {0};
    EACH (name, names) {
        if (map_put(&seen, *name, name) == NULL) {
            *string_array_push(&distinct, request_arena(request)) = *name;
        }
    }
    map_deinit(&seen);
    return distinct;
}
