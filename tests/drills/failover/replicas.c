#include "tests/drills/failover/replicas.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "protocol/record.h"

#define READ_SIZE MIB

static int is_segment(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix != NULL && strcmp(suffix, ".log") == 0;
}

static bool append_file(const char *folder, const char *name, struct buffer *out, struct error *err)
{
    struct string path = string_format("%s/%s", folder, name);
    FILE *file = fopen(path.data, "re");
    size_t size = READ_SIZE;
    while (file != NULL && size == READ_SIZE) {
        size = fread(buffer_extend(out, READ_SIZE), 1, READ_SIZE, file);
        out->size -= READ_SIZE - size;
    }
    const bool is_read =
        (file != NULL && !ferror(file)) || error_set_errno(err, errno, "reading %s", path.data);
    if (file != NULL) {
        fclose(file);
    }
    string_deinit(&path);
    return is_read;
}

/* The segments' names are their first offsets, padded with zeros, so they sort as text. */
static bool read_replica(const struct node *broker, const struct topic *topic, int32_t partition,
                         struct buffer *out, struct error *err)
{
    struct string folder = string_format("%s/data/%s-%d", broker->folder, topic->name, partition);
    struct dirent **entries = NULL;
    const int count = scandir(folder.data, &entries, is_segment, alphasort);
    bool is_read = count >= 0 || error_set_errno(err, errno, "listing %s", folder.data);
    for (int i = 0; i < count; i++) {
        is_read = is_read && append_file(folder.data, entries[i]->d_name, out, err);
        free(entries[i]);
    }
    free(entries);
    string_deinit(&folder);
    return is_read;
}

static bool check_partition(struct nodes *nodes, const struct topic *topic, int32_t partition,
                            struct error *err)
{
    struct buffer first = {0};
    bool agree = read_replica(nodes_broker(nodes, 1), topic, partition, &first, err);
    for (int32_t id = 2; agree && id <= BROKER_COUNT; id++) {
        struct buffer other = {0};
        agree =
            read_replica(nodes_broker(nodes, id), topic, partition, &other, err) &&
            (bytes_equal(buffer_bytes(&first), buffer_bytes(&other)) ||
             error_set(err, "the replicas of %s-%d on brokers 1 and %d differ: %zu and %zu bytes",
                       topic->name, partition, id, first.size, other.size));
        buffer_deinit(&other);
    }
    buffer_deinit(&first);
    return agree;
}

bool replicas_check_identical(struct nodes *nodes, const struct topic *topic, struct error *err)
{
    bool agree = true;
    for (int32_t partition = 0; agree && partition < topic->partition_count; partition++) {
        agree = check_partition(nodes, topic, partition, err);
    }
    return agree;
}

static bool check_next_batch(struct bytes *rest, struct inflater *inflater, int64_t *expected,
                             struct error *err)
{
    struct batch batch;
    struct record_reader reader;
    if (batch_take(rest, &batch) != BATCH_OK || !batch_crc_holds(&batch) ||
        record_reader_init(&reader, &batch, inflater) != KAFKA_NONE) {
        return error_set(err, "the batch at offset %" PRId64 " is damaged", *expected);
    }
    struct record record;
    while (record_reader_next(&reader, &record)) {
        int64_t number = -1;
        if (!bytes_to_int64(record.value, &number) || number != *expected ||
            record.offset != *expected) {
            return error_set(err, "record %.*s lies at offset %" PRId64 ", in place of %" PRId64,
                             BYTES_ARG(record.value), record.offset, *expected);
        }
        ++*expected;
    }
    return true;
}

bool replicas_check_numbers(struct nodes *nodes, const struct topic *topic, int32_t partition,
                            int64_t count, struct error *err)
{
    struct buffer replica = {0};
    struct inflater *inflater = inflater_open(MIB);
    bool is_sound = read_replica(nodes_broker(nodes, 1), topic, partition, &replica, err);
    struct bytes rest = buffer_bytes(&replica);
    int64_t stored = 0;
    while (is_sound && rest.size > 0) {
        is_sound = check_next_batch(&rest, inflater, &stored, err);
    }
    inflater_close(&inflater);
    buffer_deinit(&replica);
    if (is_sound && stored != count) {
        is_sound = error_set(err, "%" PRId64 " records are stored, of %" PRId64 " acknowledged",
                             stored, count);
    }
    return is_sound || error_wrap(err, "%s-%d", topic->name, partition);
}
