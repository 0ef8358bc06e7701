#include "platform/linux/loop.h"

#include <errno.h>
#include <openssl/rand.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "common/buffer.h"
#include "platform/process.h"

enum {
    US_PER_SECOND = 1000000,
    NS_PER_US = 1000,
    NS_PER_MS = 1000000,
    LONG_TURN_MS = 20,
    FIRST_POLL_BATCH = 32, /* libevent's; it doubles the batch whenever a poll fills it. */
};

void fail_fatally(int code, const char *doing)
{
    (void)fprintf(stderr, "%s: %s\n", doing, strerrordesc_np(code));
    _exit(EXIT_FAILURE);
}

static struct timespec read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now;
}

int64_t clock_read_us(clockid_t clock)
{
    const struct timespec now = read_clock(clock);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / NS_PER_US;
}

struct instant loop_now(const struct loop *loop)
{
    (void)loop;
    return (struct instant){clock_read_us(CLOCK_MONOTONIC)};
}

bool loop_turn_is_long(const struct loop *loop)
{
    return instant_ms_between(loop->turn_began, loop_now(loop)) >= LONG_TURN_MS;
}

int64_t loop_wall_ms(const struct loop *loop)
{
    (void)loop;
    const struct timespec now = read_clock(CLOCK_REALTIME);
    return now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS;
}

size_t loop_descriptor_limit(const struct loop *loop)
{
    (void)loop;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

void loop_random(struct loop *loop, void *out, size_t size)
{
    (void)loop;
    if (RAND_bytes_ex(NULL, out, size, 0) != 1) {
        fail_fatally(EIO, "drawing random bytes");
    }
}

static void write_diagnostic(struct diag *diag, enum diag_level level, struct bytes text)
{
    const int64_t wall_ms = loop_wall_ms(CONTAINER_OF(diag, struct loop, diag));
    const time_t seconds = wall_ms / 1000;
    struct tm calendar;
    char stamp[64];
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &calendar));

    struct buffer line = {0};
    buffer_format(&line, "%s.%03dZ %-5s %.*s\n", stamp, (int)(wall_ms % 1000),
                  diag_level_name(level), BYTES_ARG(text));
    /* There is nowhere to report that a report failed. */
    (void)!write(STDERR_FILENO, line.data, line.size);
    buffer_deinit(&line);
}

struct diag *loop_diag(struct loop *loop)
{
    return &loop->diag;
}

struct agenda *loop_agenda(struct loop *loop)
{
    return &loop->agenda;
}

static void on_wake_up(evutil_socket_t fd, short events, void *context)
{
    (void)events;
    struct loop *loop = context;
    loop->polled++;
    if (fd == loop->alarm_fd) {
        loop->alarm_due = AGENDA_NEVER;
    }
}

/* Edge-triggered, so that the descriptor never needs to be read. */
static int add_waker(struct loop *loop, struct event *event, int fd)
{
    if (fd < 0 ||
        event_assign(event, loop->base, fd, EV_READ | EV_ET | EV_PERSIST, on_wake_up, loop) != 0 ||
        event_add(event, NULL) != 0) {
        fail_fatally(errno, "setting up the event loop");
    }
    return fd;
}

static struct event_base *open_base(void)
{
    struct event_config *config = event_config_new();
    ASSERT(config != NULL);
    event_config_require_features(config, EV_FEATURE_ET);
    /*
     * No change list: it tells the kernel of a closed descriptor when a lane may have its number.
     */
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *base = event_base_new_with_config(config);
    if (base == NULL) {
        fail_fatally(errno, "setting up the event loop");
    }
    event_config_free(config);
    return base;
}

struct loop *loop_open(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }

    struct loop *loop = NEW(struct loop);
    loop->diag.write = write_diagnostic;
    loop->base = open_base();
    pthread_mutex_init(&loop->mailbox.mutex, NULL);
    loop->mailbox.bell_fd = add_waker(loop, &loop->bell, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    loop->alarm_fd = add_waker(loop, &loop->alarm, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    loop->alarm_due = AGENDA_NEVER;
    heap_keeper_init(&loop->heap_keeper, loop);
    return loop;
}

static void on_signal(evutil_socket_t number, short events, void *context)
{
    (void)number;
    (void)events;
    struct loop *loop = context;
    loop->polled++;
    task_schedule(loop->on_terminate);
}

void loop_on_terminate(struct loop *loop, struct task *task)
{
    static const int numbers[] = {SIGTERM, SIGINT};
    for (size_t i = 0; loop->on_terminate == NULL && i < COUNT_OF(numbers); i++) {
        if (evsignal_assign(&loop->signals[i], loop->base, numbers[i], on_signal, loop) != 0 ||
            evsignal_add(&loop->signals[i], NULL) != 0) {
            fail_fatally(errno, "catching signals");
        }
    }
    loop->on_terminate = task;
}

/* Most timers are stopped long before they are due, so an alarm that is too early is left set. */
static void wake_up_by(struct loop *loop, struct instant due)
{
    if (instant_before(due, loop->alarm_due)) {
        const struct itimerspec setting = {
            .it_value = {due.us / US_PER_SECOND, due.us % US_PER_SECOND * NS_PER_US}};
        if (timerfd_settime(loop->alarm_fd, TFD_TIMER_ABSTIME, &setting, NULL) != 0) {
            fail_fatally(errno, "setting a timer");
        }
        loop->alarm_due = due;
    }
}

/* Returns false if the poll may have left ready sockets unreported. */
static bool poll_descriptors(struct loop *loop, struct instant now)
{
    watches_register(loop);
    const struct instant due = agenda_next_due(&loop->agenda);
    const bool sleeps = !loop->stopping && list_is_empty(&loop->agenda.tasks) &&
                        instant_before(now, due) && mailbox_allow_sleep(&loop->mailbox);
    if (sleeps) {
        wake_up_by(loop, due);
    }
    if (event_base_loop(loop->base, sleeps ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK) < 0) {
        fail_fatally(errno, "polling");
    }
    const bool complete = loop->polled < FIRST_POLL_BATCH || loop->polled <= loop->most_polled;
    loop->most_polled = MAX(loop->most_polled, loop->polled);
    loop->polled = 0;
    return complete;
}

static void take_turn(struct loop *loop)
{
    /* Read before the poll: however long the process is stopped, and wherever, a timer then fires
     * only after the sockets have been read at a time past its deadline. */
    const struct horizon horizon = agenda_horizon(&loop->agenda, loop_now(loop));
    const bool heard_everyone = poll_descriptors(loop, horizon.now);
    mailbox_note_awake(&loop->mailbox);
    loop->turn_began = loop_now(loop);

    watches_dispatch(loop);
    mailbox_deliver(&loop->mailbox);
    while (heard_everyone && agenda_fire_timer(&loop->agenda, horizon)) {
    }
    while (agenda_run_task(&loop->agenda)) {
    }
}

int loop_run(struct loop *loop)
{
    do {
        take_turn(loop);
    } while (!loop->stopping);
    loop->stopping = false;
    return loop->status;
}

void loop_stop(struct loop *loop, int status)
{
    loop->stopping = true;
    loop->status = status;
}

void loop_close(struct loop **loop)
{
    struct loop *closing = *loop;
    *loop = NULL;
    heap_keeper_deinit(&closing->heap_keeper);
    event_base_free(closing->base);
    close(closing->alarm_fd);
    close(closing->mailbox.bell_fd);
    pthread_mutex_destroy(&closing->mailbox.mutex);
    agenda_deinit(&closing->agenda);
    memory_free(closing);
}
