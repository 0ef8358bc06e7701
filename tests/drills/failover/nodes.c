#include "tests/drills/failover/nodes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/assert.h"
#include "tests/client/clock.h"

#define EXIT_TIMEOUT_MS 60000

/* What a controller logs. */
#define TOOK_OFFICE "took office with controller epoch "
#define FENCED " fenced: broker "

struct words {
    ARRAY_OF(const char *);
};

static const char *text(struct bytes formatted)
{
    return (const char *)formatted.data;
}

static struct words begin_command(const struct nodes *nodes, const char *verb)
{
    struct words words = {0};
    ARRAY_PUSH(words, nodes->script);
    ARRAY_PUSH(words, verb);
    ARRAY_PUSH(words, "--dir");
    ARRAY_PUSH(words, nodes->folder);
    return words;
}

/* Takes `words`. */
static void run_command(const struct nodes *nodes, struct words words)
{
    ARRAY_PUSH(words, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    int status = 0;
    if (posix_spawn(&child, words.items[0], &actions, NULL, (char **)words.items, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0) {
        timeline_fail(nodes->timeline, "%s %s failed", words.items[0], words.items[1]);
    }
    posix_spawn_file_actions_destroy(&actions);
    ARRAY_DEINIT(words);
}

static FILE *open_file(const struct nodes *nodes, const struct node *node, const char *name)
{
    struct string path = string_format("%s/%s", node->folder, name);
    FILE *file = fopen(path.data, "re");
    if (file == NULL) {
        timeline_fail(nodes->timeline, "opening %s: %s", path.data, strerror(errno));
    }
    string_deinit(&path);
    return file;
}

static void read_pid(const struct nodes *nodes, struct node *node)
{
    FILE *file = open_file(nodes, node, "pid");
    char line[32];
    int64_t pid = 0;
    if (fgets(line, sizeof line, file) == NULL ||
        !bytes_to_int64(bytes_trim(bytes_of(line)), &pid) || pid <= 0) {
        timeline_fail(nodes->timeline, "%s/pid holds no process id", node->folder);
    }
    fclose(file);
    node->pid = (pid_t)pid;
}

static void adopt(struct nodes *nodes, struct node *node, const char *role, int32_t id)
{
    node->id = id;
    node->name = text(arena_format(&nodes->arena, "%s-%d", role, id));
    node->folder = text(arena_format(&nodes->arena, "%s/%s", nodes->folder, node->name));
    node->log = open_file(nodes, node, "log");
    read_pid(nodes, node);
}

void nodes_init(struct nodes *nodes, const char *script, const char *folder,
                const struct arguments *arguments, const struct timeline *timeline)
{
    *nodes = (struct nodes){.script = script, .folder = folder, .timeline = timeline};
    ASSERT(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    struct words words = begin_command(nodes, "up");
    ARRAY_PUSH(words, text(arena_format(&nodes->arena, "--port=%d", arguments->port)));
    for (const char *const *setting = arguments->settings.items; *setting != NULL; setting++) {
        ARRAY_PUSH(words, text(arena_format(&nodes->arena, "--set=%s", *setting)));
    }
    run_command(nodes, words);

    for (int32_t id = 1; id <= BROKER_COUNT; id++) {
        adopt(nodes, nodes_broker(nodes, id), "broker", id);
    }
    for (int32_t id = 1; id <= CONTROLLER_COUNT; id++) {
        adopt(nodes, nodes_controller(nodes, id), "controller", id);
    }
}

void nodes_deinit(struct nodes *nodes)
{
    for (size_t i = 0; i < COUNT_OF(nodes->all); i++) {
        fclose(nodes->all[i].log);
    }
    arena_deinit(&nodes->arena);
}

struct node *nodes_broker(struct nodes *nodes, int32_t id)
{
    ASSERT(id >= 1 && id <= BROKER_COUNT);
    return &nodes->all[id - 1];
}

struct node *nodes_controller(struct nodes *nodes, int32_t id)
{
    ASSERT(id >= 1 && id <= CONTROLLER_COUNT);
    return &nodes->all[BROKER_COUNT + id - 1];
}

static _Noreturn void fail_on_exit(const struct nodes *nodes, const struct node *node, int status)
{
    timeline_fail(nodes->timeline, "%s ended with %s %d; see %s/log", node->name,
                  WIFSIGNALED(status) ? "signal" : "status",
                  WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), node->folder);
}

static void take_log_line(struct nodes *nodes, struct node *controller, const char *line)
{
    const char *office = strstr(line, TOOK_OFFICE);
    const int64_t epoch = office != NULL ? strtoll(office + strlen(TOOK_OFFICE), NULL, 10) : 0;
    if (epoch > nodes->controller_epoch) {
        nodes->controller_epoch = epoch;
        nodes->active_controller = controller;
        timeline_note(nodes->timeline, "%s is in office, with epoch %" PRId64, controller->name,
                      epoch);
    }
    if (strstr(line, FENCED) != NULL) {
        nodes->fenced_count++;
    }
}

static void read_log(struct nodes *nodes, struct node *controller)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size;
    while ((size = getline(&line, &capacity, controller->log)) > 0) {
        if (line[size - 1] != '\n') {
            ASSERT(fseek(controller->log, -size, SEEK_CUR) == 0);
            break;
        }
        take_log_line(nodes, controller, line);
    }
    clearerr(controller->log);
    free(line);
}

void nodes_watch(struct nodes *nodes)
{
    for (size_t i = 0; i < COUNT_OF(nodes->all); i++) {
        const struct node *node = &nodes->all[i];
        int status = 0;
        if (node->pid != 0 && waitpid(node->pid, &status, WNOHANG) != 0) {
            fail_on_exit(nodes, node, status);
        }
    }
    for (int32_t id = 1; id <= CONTROLLER_COUNT; id++) {
        read_log(nodes, nodes_controller(nodes, id));
    }
}

/* Returns once the signal, which has been sent, has had the effect that it should. */
static void await_effect(const struct nodes *nodes, struct node *node, int signal_number)
{
    const struct instant deadline = instant_after(clock_now(), EXIT_TIMEOUT_MS);
    int status = 0;
    while (waitpid(node->pid, &status, WNOHANG | WUNTRACED) != node->pid) {
        if (!clock_pause_before(deadline, 1)) {
            timeline_fail(nodes->timeline, "%s ignores SIG%s", node->name,
                          sigabbrev_np(signal_number));
        }
    }
    if (signal_number == SIGSTOP && WIFSTOPPED(status)) {
        node->is_paused = true;
    } else if ((signal_number == SIGTERM && status == 0) ||
               (signal_number == SIGKILL && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)) {
        node->pid = 0;
    } else {
        fail_on_exit(nodes, node, status);
    }
}

static void send_signal(const struct node *node, int signal_number)
{
    ASSERT(node->pid > 0);
    ASSERT(kill(node->pid, signal_number) == 0);
}

void nodes_signal(struct nodes *nodes, struct node *const *victims, int signal_number)
{
    for (struct node *const *node = victims; *node != NULL; node++) {
        timeline_note(nodes->timeline, "SIG%s to %s", sigabbrev_np(signal_number), (*node)->name);
        send_signal(*node, signal_number);
    }
    for (struct node *const *node = victims; *node != NULL; node++) {
        await_effect(nodes, *node, signal_number);
    }
}

void nodes_revive(struct nodes *nodes, struct node *node)
{
    if (node->is_paused) {
        timeline_note(nodes->timeline, "SIGCONT to %s", node->name);
        send_signal(node, SIGCONT);
        node->is_paused = false;
    } else if (node->pid == 0) {
        timeline_note(nodes->timeline, "starting %s", node->name);
        struct words words = begin_command(nodes, "start");
        ARRAY_PUSH(words, node->name);
        run_command(nodes, words);
        read_pid(nodes, node);
    }
}

static void stop_together(struct nodes *nodes, struct node *first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        send_signal(&first[i], SIGTERM);
    }
    for (size_t i = 0; i < count; i++) {
        await_effect(nodes, &first[i], SIGTERM);
    }
}

void nodes_shut_down(struct nodes *nodes)
{
    /* Brokers go first, since they hand over their partitions through a controller. */
    stop_together(nodes, nodes_broker(nodes, 1), BROKER_COUNT);
    stop_together(nodes, nodes_controller(nodes, 1), CONTROLLER_COUNT);
}
