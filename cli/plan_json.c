/* Kafka's plan file. */
#include <jansson.h>

#include "cli/plan.h"
#include "common/settings/properties.h"

#define PROPOSAL_HEADING BYTES("Proposed partition reassignment configuration")

/* All that matters in a plan is ASCII, so other characters of UTF-16 need only be told from it. */
static struct bytes without_encoding(struct bytes text, struct arena *arena)
{
    const bool is_big_endian = bytes_start_with(text, BYTES("\xfe\xff"));
    if (!is_big_endian && !bytes_start_with(text, BYTES("\xff\xfe"))) {
        return properties_without_mark(text);
    }
    const size_t size = text.size / 2 - 1;
    uint8_t *narrow = arena_alloc(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        const uint8_t *unit = &text.data[2 * (i + 1)];
        const uint8_t low = unit[is_big_endian];
        narrow[i] = unit[!is_big_endian] == 0 && low <= INT8_MAX ? low : '?';
    }
    return bytes_at(narrow, size);
}

/* The rest of `text` from the first line that begins with `start`, or null. Counts the others. */
static struct bytes find_line(struct bytes text, struct bytes start, int *skipped_count)
{
    for (int count = 0; !bytes_is_null(text); count++) {
        const struct bytes rest = text;
        if (bytes_start_with(bytes_trim(bytes_split(&text, '\n')), start)) {
            *skipped_count += count;
            return rest;
        }
    }
    return BYTES_NULL;
}

static json_t *load_document(struct bytes text, struct error *err)
{
    int line = 0;
    const struct bytes proposal = find_line(text, PROPOSAL_HEADING, &line);
    const struct bytes json =
        find_line(bytes_is_null(proposal) ? text : proposal, BYTES("{"), &line);
    if (bytes_is_null(json)) {
        error_set(err, "it holds no JSON object");
        return NULL;
    }
    json_error_t fault;
    json_t *document = json_loadb((const char *)json.data, json.size,
                                  JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
    if (document == NULL) {
        error_set(err, "line %d: %s", line + fault.line, fault.text);
        return NULL;
    }
    if (memchr(json.data + fault.position, '{', json.size - (size_t)fault.position) != NULL) {
        error_set(err, "more JSON follows the plan, and nothing says which part is meant");
        json_decref(document);
        return NULL;
    }
    return document;
}

static bool take_replicas(const json_t *list, struct int32_array *replicas, struct arena *arena)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *id = json_array_get(list, i);
        if (!json_is_integer(id) || json_integer_value(id) < 0 ||
            json_integer_value(id) > INT32_MAX) {
            return false;
        }
        *int32_array_push(replicas, arena) = (int32_t)json_integer_value(id);
    }
    return replicas->count > 0;
}

static struct bytes text_of(const json_t *value)
{
    return bytes_of(json_string_value(value));
}

static bool add_entry(struct plan *plan, const json_t *entry, struct error *err)
{
    const json_t *topic = json_object_get(entry, "topic");
    const json_t *index = json_object_get(entry, "partition");
    if (!json_is_string(topic) || !json_is_integer(index)) {
        return error_set(err, "it needs a name as \"topic\" and a number as \"partition\"");
    }
    struct int32_array replicas = {0};
    if (!take_replicas(json_object_get(entry, "replicas"), &replicas, plan->arena)) {
        return error_set(err, "it needs a list of brokers' ids as \"replicas\"");
    }
    const json_t *folders = json_object_get(entry, "log_dirs");
    for (size_t i = 0; i < json_array_size(folders); i++) {
        if (!bytes_equal(text_of(json_array_get(folders, i)), BYTES("any"))) {
            return error_set(err, "\"log_dirs\" can only say \"any\" here: "
                                  "kafka-reassign-partitions.sh moves a replica to a data folder");
        }
    }
    return plan_add(plan, text_of(topic), json_integer_value(index), replicas, err);
}

static bool add_document(struct plan *plan, const json_t *document, struct error *err)
{
    const json_t *version = json_object_get(document, "version");
    const json_t *entries = json_object_get(document, "partitions");
    if (version != NULL && json_integer_value(version) != 1) {
        return error_set(err, "its \"version\" is not 1");
    }
    if (entries == NULL && json_object_get(document, "topics") != NULL) {
        return error_set(err, "it lists topics to make a plan for, and is not a plan");
    }
    if (json_array_size(entries) == 0) {
        return error_set(err, "it lists no \"partitions\"");
    }
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!add_entry(plan, json_array_get(entries, i), err)) {
            return error_wrap(err, "entry %zu of \"partitions\"", i + 1);
        }
    }
    return true;
}

bool plan_add_json(struct plan *plan, struct bytes text, struct error *err)
{
    json_t *document = load_document(without_encoding(text, plan->arena), err);
    const bool is_added = document != NULL && add_document(plan, document, err);
    json_decref(document);
    return is_added;
}
