#include "common/settings/budget.h"

#include "common/assert.h"
#include "common/settings/value.h"

/* From this budget on, sockets' buffers are left to grow with their traffic. */
#define AMPLE_FOR_SOCKETS (2048 * MIB)

#define FETCH_SESSIONS_BYTES_MAX (128 * MIB)
#define METERS_BYTES_MAX (64 * MIB)

/* What one of each is reckoned to take. */
enum {
    REPLICA_BYTES = 5 * 1024,
    PRODUCER_BYTES = 512,
    REQUEST_ITEM_BYTES = 512,
    STRANGER_BYTES = 80 * 1024,
};

/* A setting whose default is lowered to a part of the budget. */
struct share {
    const char *name;
    size_t divisor;
    size_t copies; /* How many times over that much can be in use. */
    size_t unit_bytes;
};

static const struct share shares[] = {
    {"queued.max.request.bytes", 32, 2, 1}, /* Frames, and the spare room for them. */
    {"socket.request.max.bytes", 32, 1, 1}, /* One frame may pass that limit. */
    {"decompressed.max.bytes", 32, 1, 1},
    {"log.memory.bytes", 32, 2, 1}, /* The tail, and what readers share. */
    {"log.cleaner.dedupe.buffer.size", 64, 1, 1},
    {"group.memory.bytes", 16, 1, 1},
    {"transaction.memory.bytes", 32, 1, 1},
    {"broker.max.replicas", 8, 1, REPLICA_BYTES},
};

static const struct setting *setting_of(const struct share *share)
{
    struct error unused;
    return setting_find(bytes_of(share->name), &unused);
}

static bool is_given(const struct settings *settings, const struct share *share)
{
    int64_t unit = 1;
    return setting_given_in(setting_of(share), &settings->file, &unit) != NULL;
}

/* -1 is no limit. */
static size_t value_of(const struct setting *setting, const struct settings *settings)
{
    const void *field = (const char *)settings + setting->offset;
    const int64_t value =
        setting->type == SETTING_LONG ? *(const int64_t *)field : *(const int32_t *)field;
    return MIN((size_t)value, BUDGET_UNLIMITED);
}

static void set_default(struct settings *settings, const struct setting *setting, size_t most)
{
    int64_t preset = 0;
    const bool is_number = bytes_to_int64(bytes_of(setting->preset), &preset);
    ASSERT(is_number);
    const size_t value = MIN((size_t)preset, most);
    void *field = (char *)settings + setting->offset;
    if (setting->type == SETTING_LONG) {
        *(int64_t *)field = (int64_t)value;
    } else {
        *(int32_t *)field = (int32_t)value;
    }
}

static void set_defaults(struct settings *settings, size_t bytes)
{
    for (const struct share *share = shares; share < shares + COUNT_OF(shares); share++) {
        if (!is_given(settings, share)) {
            set_default(settings, setting_of(share), bytes / share->divisor / share->unit_bytes);
        }
    }
}

static bool serves_tls(const struct settings *settings)
{
    EACH (listener, settings->listeners) {
        if (security_has(&listener->security, LAYER_TLS)) {
            return true;
        }
    }
    return false;
}

void budget_divide(struct settings *settings, size_t bytes)
{
    bytes = MIN(MAX(bytes, BUDGET_MIN), BUDGET_UNLIMITED);

    /* A connection with TLS takes over twice as much, which the other shares make up for. */
    const bool has_tls = serves_tls(settings);
    const size_t base = has_tls ? bytes / 16 * 11 : bytes;
    set_defaults(settings, BUDGET_UNLIMITED);
    const size_t stored_decompressed_bytes = (size_t)settings->decompressed_max_bytes;
    set_defaults(settings, base);

    /* Fetch answers shrink at queued.max.request.bytes, and need room to work in beyond it. */
    const size_t queued = MIN((size_t)settings->queued_request_max_bytes, BUDGET_UNLIMITED);
    settings->budget = (struct budget){
        .bytes = bytes,
        .connections_bytes = bytes / (has_tls ? 2 : 4),
        .strangers_max = bytes / 4 / STRANGER_BYTES,
        .request_items_max = base / 16 / REQUEST_ITEM_BYTES,
        .parked_bytes = base / 16,
        .replies_bytes = MAX(base / 16, 2 * queued),
        .sockets_bytes = base / 8,
        .socket_buffer_bytes = bytes < AMPLE_FOR_SOCKETS ? bytes / 2048 : 0,
        .screening_bytes = base / 512,
        .fetch_sessions_bytes = MIN(base / 64, FETCH_SESSIONS_BYTES_MAX),
        .meters_bytes = MIN(base / 128, METERS_BYTES_MAX),
        .producers_max = base / 32 / PRODUCER_BYTES,
        .stored_decompressed_bytes = stored_decompressed_bytes,
    };
}

static size_t sum_of_shares(const struct settings *settings)
{
    const struct budget *budget = &settings->budget;
    size_t sum = budget->connections_bytes + budget->parked_bytes + budget->replies_bytes +
                 budget->sockets_bytes + budget->fetch_sessions_bytes + budget->meters_bytes +
                 budget->producers_max * PRODUCER_BYTES;
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        sum += value_of(setting_of(&shares[i]), settings) * shares[i].copies * shares[i].unit_bytes;
    }
    return sum;
}

void budget_report(const struct settings *settings, size_t memory_bytes, struct diag *diag)
{
    const size_t bytes = settings->budget.bytes;
    diag_info(diag, "the memory budget is %zu MiB", bytes / MIB);
    if (bytes > memory_bytes) {
        diag_warn(diag, "the memory budget is more than the %zu MiB that this process has",
                  memory_bytes / MIB);
    }
    if (sum_of_shares(settings) <= bytes) {
        return;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        if (is_given(settings, &shares[i])) {
            buffer_format(&names, "%s%s", names.size > 0 ? ", " : "", shares[i].name);
        }
    }
    diag_warn(diag, "with %.*s as set, clients can make this broker pass memory.budget.bytes",
              BYTES_ARG(buffer_bytes(&names)));
    buffer_deinit(&names);
}
