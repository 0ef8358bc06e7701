#include "net/refusal_log.h"

#include "common/diag.h"
#include "common/memory.h"

enum {
    PERIOD_MS = 30000,
    LINES_PER_PRINCIPAL = 10,
    PRINCIPALS_PER_PERIOD = 50,
};

struct share {
    uint32_t marks[LINES_PER_PRINCIPAL];
    size_t count;
};

static void end_period(void *context)
{
    struct refusal_log *log = context;
    if (log->withheld > 0) {
        diag_warn(loop_diag(log->loop), "%zu more %s of clients were not logged", log->withheld,
                  log->subject);
    }
    MAP_EACH (entry, &log->shares) {
        memory_free(entry->value);
    }
    map_deinit(&log->shares);
    log->withheld = 0;
}

void refusal_log_init(struct refusal_log *log, struct loop *loop, const char *subject)
{
    *log = (struct refusal_log){.loop = loop, .subject = subject};
    timer_init(&log->period, loop, end_period, log);
}

void refusal_log_deinit(struct refusal_log *log)
{
    timer_stop(&log->period);
    end_period(log);
}

static bool take_line(struct share *share, uint32_t mark)
{
    for (size_t i = 0; i < share->count; i++) {
        if (share->marks[i] == mark) {
            return false;
        }
    }
    if (share->count == LINES_PER_PRINCIPAL) {
        return false;
    }
    share->marks[share->count++] = mark;
    return true;
}

bool refusal_log_admits(struct refusal_log *log, struct bytes principal, uint32_t mark)
{
    if (!timer_is_running(&log->period)) {
        timer_start(&log->period, PERIOD_MS);
    }
    struct share *share = map_get(&log->shares, principal);
    if (share == NULL && log->shares.count < PRINCIPALS_PER_PERIOD) {
        share = NEW(struct share);
        map_put(&log->shares, principal, share);
    }
    const bool is_admitted = share != NULL && take_line(share, mark);
    log->withheld += !is_admitted;
    return is_admitted;
}
