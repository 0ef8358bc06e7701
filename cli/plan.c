#include "cli/plan.h"

#include "metadata/topic.h"

bool plan_add(struct plan *plan, struct bytes topic, int64_t index, struct int32_array replicas,
              struct error *err)
{
    if (!topic_name_check(topic, err)) {
        return false;
    }
    if (index < 0 || index >= TOPIC_MAX_PARTITIONS) {
        return error_set(err, "a partition's number is from 0 to %d", TOPIC_MAX_PARTITIONS - 1);
    }
    const struct bytes name = arena_format(plan->arena, "%.*s-%d", BYTES_ARG(topic), (int)index);
    if (map_put(&plan->seen, name, plan) != NULL) {
        return error_set(err, "%.*s is named twice", BYTES_ARG(name));
    }
    if (plan->topics.count == 0 || !bytes_equal(ARRAY_LAST(plan->topics).name, topic)) {
        alter_partition_reassignments_request_topic_array_push(&plan->topics, plan->arena)->name =
            arena_copy(plan->arena, topic);
    }
    *alter_partition_reassignments_request_partition_array_push(
        &ARRAY_LAST(plan->topics).partitions, plan->arena) =
        (struct alter_partition_reassignments_request_partition){(int32_t)index, replicas};
    return true;
}

/* With or without the brackets that the other commands print. */
static bool parse_brokers(struct bytes list, struct int32_array *brokers, struct arena *arena)
{
    if (bytes_start_with(list, BYTES("[")) && list.data[list.size - 1] == ']') {
        list = bytes_range(list, 1, list.size - 1);
    }
    while (!bytes_is_null(list)) {
        int64_t id = 0;
        if (!bytes_to_int64(bytes_trim(bytes_split(&list, ',')), &id) || id < 0 || id > INT32_MAX) {
            return false;
        }
        *int32_array_push(brokers, arena) = (int32_t)id;
    }
    return brokers->count > 0;
}

bool plan_add_operand(struct plan *plan, const char *operand, bool has_replicas, struct error *err)
{
    struct bytes list = bytes_of(operand);
    const struct bytes name = bytes_split(&list, '=');
    size_t digits = name.size;
    while (digits > 0 && name.data[digits - 1] != '-') {
        digits--;
    }
    int64_t index = 0;
    struct int32_array replicas = {0};
    if (digits == 0 || !bytes_to_int64(bytes_range(name, digits, name.size), &index) ||
        !(has_replicas ? parse_brokers(list, &replicas, plan->arena) : bytes_is_null(list))) {
        return error_set(err, "\"%.300s\" is not of the form orders-0%s", operand,
                         has_replicas ? "=4,5,6" : "");
    }
    return plan_add(plan, bytes_range(name, 0, digits - 1), index, replicas, err) ||
           error_wrap(err, "\"%.300s\"", operand);
}

void plan_deinit(struct plan *plan)
{
    map_deinit(&plan->seen);
}
