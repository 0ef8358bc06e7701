/* What only a real process has: signals, threads, a limit on descriptors, and standard error. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "platform/job.h"
#include "platform/name_lock.h"
#include "platform/process.h"
#include "tests/unit/platform/rig.h"
#include "tests/unit/platform/transfer.h"

START_TEST(sigterm_schedules_the_task)
{
    struct rig *rig = rig_open();
    struct task task;
    task_init(&task, rig->loop, rig_finish, rig);
    loop_on_terminate(rig->loop, &task);
    ck_assert_int_eq(raise(SIGTERM), 0);
    rig_run(rig);
    rig_close(&rig);
}
END_TEST

START_TEST(a_diagnostic_is_one_line_with_the_time_and_the_level)
{
    struct rig *rig = rig_open();
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const int original = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    diag_warn(loop_diag(rig->loop), "disk %d\nis slow", 7);
    dup2(original, STDERR_FILENO);

    char line[100] = "";
    ck_assert_int_gt(read(ends[0], line, sizeof line - 1), 0);
    ck_assert_msg(fnmatch("2*-*-*T*:*:[0-9][0-9].[0-9][0-9][0-9]Z WARN  disk 7\\x0ais slow\n", line,
                          FNM_NOESCAPE) == 0,
                  "%s", line);
    rig_close(&rig);
}
END_TEST

static void restore_limit(void *limit)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, limit), 0);
}

START_TEST(accepting_waits_while_only_the_reserve_of_descriptors_is_left)
{
    struct rig *rig = rig_open();
    struct transfer transfer = {.ended = rig_finish, .context = rig};
    transfer_listen(&transfer, rig->loop, &rig->address);
    transfer_send(&transfer, rig->loop, &rig->address, BYTES("patience"));

    struct rlimit plenty;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &plenty), 0);
    const int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    restore_limit(
        &(struct rlimit){.rlim_cur = 2 * (rlim_t)lowest_free, .rlim_max = plenty.rlim_max});
    struct timer relief;
    timer_init(&relief, rig->loop, restore_limit, &plenty);
    timer_start(&relief, 20);
    rig_run(rig);
    ck_assert(!timer_is_running(&relief));
    ck_assert_bytes_eq(buffer_bytes(&transfer.received), BYTES("patience"));
    transfer_deinit(&transfer);
    rig_close(&rig);
}
END_TEST

enum {
    CROWD_SIZE = 150
};

struct crowd {
    struct rig *rig;
    struct socket *clients[CROWD_SIZE];
    struct member {
        struct socket *server;
        struct crowd *crowd;
    } members[CROWD_SIZE];
    size_t accepted;
    size_t heard;
    size_t heard_by_deadline;
};

static void hear(void *context, unsigned events)
{
    (void)events;
    struct member *member = context;
    member->crowd->heard++;
    socket_close(&member->server);
}

static void admit(void *context, struct socket *socket)
{
    struct crowd *crowd = context;
    struct member *member = &crowd->members[crowd->accepted++];
    *member = (struct member){socket, crowd};
    socket_watch(socket, SOCKET_READABLE, hear, member);
    if (crowd->accepted == CROWD_SIZE) {
        rig_finish(crowd->rig);
    }
}

static void count_heads(void *context)
{
    struct crowd *crowd = context;
    crowd->heard_by_deadline = crowd->heard;
    rig_finish(crowd->rig);
}

START_TEST(all_that_arrived_while_the_loop_stood_still_is_heard_before_any_timer)
{
    struct crowd crowd = {.rig = rig_open()};
    struct error err;
    struct loop *loop = crowd.rig->loop;
    struct acceptor *acceptor = acceptor_open(loop, &crowd.rig->address, admit, &crowd, &err);
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        crowd.clients[i] = socket_connect(loop, &crowd.rig->address);
    }
    rig_run(crowd.rig);

    struct timer deadline;
    timer_init(&deadline, loop, count_heads, &crowd);
    timer_start(&deadline, 0);
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        socket_close(&crowd.clients[i]);
    }
    rig_run(crowd.rig);
    ck_assert_uint_eq(crowd.heard_by_deadline, CROWD_SIZE);
    acceptor_close(&acceptor);
    rig_close(&crowd.rig);
}
END_TEST

enum {
    TURNS = 20
};

struct tally {
    struct rig *rig;
    struct name_locks *locks;
    int count;
    int jobs_left;
};

static void count_under_lock(void *context)
{
    struct tally *tally = context;
    for (int turn = 0; turn < TURNS; turn++) {
        struct name_lock lock = {.name = "tally"};
        name_lock_take(tally->locks, &lock);
        const int before = tally->count;
        sched_yield();
        tally->count = before + 1;
        name_lock_release(tally->locks, &lock);
    }
}

static void on_counted(void *context)
{
    struct tally *tally = context;
    if (--tally->jobs_left == 0) {
        rig_finish(tally->rig);
    }
}

START_TEST(a_name_lock_excludes_only_those_who_want_that_name)
{
    struct tally tally = {.rig = rig_open(), .locks = name_locks_open(), .jobs_left = 2};
    struct name_lock other = {.name = "other"};
    name_lock_take(tally.locks, &other);
    struct lane *lanes[2];
    struct job jobs[2];
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        lanes[i] = lane_open(tally.rig->loop, "count");
        jobs[i] = (struct job){.work = count_under_lock, .done = on_counted, .context = &tally};
        lane_submit(lanes[i], &jobs[i]);
    }
    rig_run(tally.rig);
    ck_assert_int_eq(tally.count, TURNS + TURNS);
    lane_close(&lanes[0]);
    lane_close(&lanes[1]);
    name_lock_release(tally.locks, &other);
    name_locks_close(&tally.locks);
    rig_close(&tally.rig);
}
END_TEST

SUITE(process, a_name_lock_excludes_only_those_who_want_that_name, sigterm_schedules_the_task,
      a_diagnostic_is_one_line_with_the_time_and_the_level,
      accepting_waits_while_only_the_reserve_of_descriptors_is_left,
      all_that_arrived_while_the_loop_stood_still_is_heard_before_any_timer)
