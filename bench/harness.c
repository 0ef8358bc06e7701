#include "bench/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

bool harness_run(const struct arguments *arguments, int32_t partition_count, load_fn *load,
                 void *context, struct error *err)
{
    struct string name = string_format("loadgen-%d", getpid());
    const struct topic topic = {name.data, partition_count, arguments->port, arguments->is_alone};
    int64_t *end_offsets = memory_zeroed((size_t)partition_count, sizeof *end_offsets);

    /* A follower that had dropped out would have made the run look faster than it is. */
    const bool is_sound =
        topic_create(&topic, arguments->settings.items, err) &&
        load(&topic, end_offsets, context, err) && topic_check_whole(&topic, err) &&
        topic_check_end_offsets(&topic, end_offsets, err) && topic_delete(&topic, err);
    memory_free(end_offsets);
    string_deinit(&name);
    return is_sound;
}

void harness_begin_timing(void)
{
    puts("timing");
    fflush(stdout);
}

void harness_end_timing(struct load_totals totals)
{
    printf("{\"requests\": %" PRId64 ", \"records\": %" PRId64 ", \"bytes\": %" PRId64
           ", \"seconds\": %.6f, \"MB/s\": %.1f}\n",
           totals.requests, totals.records, totals.bytes, (double)totals.elapsed_us / 1e6,
           (double)totals.bytes / (double)totals.elapsed_us);
    fflush(stdout);
}
