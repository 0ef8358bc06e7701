/* Machines, their daemons and the faults of their disks. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/drills/world/system.h"
#include "tests/drills/world/world.h"

/* A daemon that found the pipe full would stall while the drill is busy. */
#define PIPE_SIZE MIB
#define SIGNALLED_STATUS 128

struct sim_node *sim_add_node(struct sim *sim, const char *name)
{
    struct sim_node *node = NEW(struct sim_node);
    *node = (struct sim_node){
        .sim = sim,
        .name = string_copy(bytes_of(name)),
        .folder = string_format("%s/%s", sim->folder.data, name),
        .network = network_create(),
        .is_running = true,
        .exit_status = -1,
    };
    if (sim->nodes.count == 0) {
        network_enter(node->network);
    }
    system_require(mkdir(node->folder.data, S_IRWXU) == 0, node->folder.data);
    disk_init(&node->disk, node->folder.data);
    proxy_lock(sim->proxy);
    node->number = proxy_add_machine(sim->proxy, node->network);
    proxy_unlock(sim->proxy);
    ARRAY_PUSH(sim->nodes, node);
    return node;
}

const char *sim_node_name(const struct sim_node *node)
{
    return node->name.data;
}

struct loop *sim_node_loop(struct sim_node *node)
{
    return node->sim->loop;
}

bool sim_is_running(const struct sim_node *node)
{
    return node->is_running;
}

int sim_exit_status(const struct sim_node *node)
{
    return node->exit_status;
}

void sim_on_exit(struct sim_node *node, void (*close)(void *context), void *context)
{
    node->on_exit = close;
    node->on_exit_context = context;
}

static void set_presence(const struct sim_node *node, enum presence presence)
{
    proxy_lock(node->sim->proxy);
    proxy_set_presence(node->sim->proxy, node->number, presence);
    proxy_unlock(node->sim->proxy);
}

static void announce_end(struct sim_node *node)
{
    void (*on_exit)(void *context) = node->on_exit;
    node->on_exit = NULL;
    node->is_running = false;
    if (on_exit != NULL) {
        on_exit(node->on_exit_context);
    }
}

bool machine_read_output(struct sim_node *node)
{
    if (node->daemon.pid == 0) {
        return false;
    }
    struct buffer *line = &node->daemon.partial_line;
    uint8_t bytes[4 * KIB];
    ssize_t size;
    while ((size = read(node->daemon.output.fd, bytes, sizeof bytes)) > 0) {
        for (ssize_t i = 0; i < size; i++) {
            if (bytes[i] == '\n') {
                diagnostics_add(node, buffer_bytes(line));
                line->size = 0;
            } else {
                buffer_put(line, bytes_at(&bytes[i], 1));
            }
        }
    }
    return size < 0;
}

/* Waits for a daemon that is ending. Returns its status, or -1 if there is none. */
static int reap(struct sim_node *node)
{
    struct daemon_process *daemon = &node->daemon;
    if (daemon->pid == 0) {
        return -1;
    }
    int status = 0;
    system_require(waitpid(daemon->pid, &status, 0) == daemon->pid, "waiting for a daemon");
    machine_read_output(node);
    watch_close(&daemon->output);
    buffer_deinit(&daemon->partial_line);
    *daemon = (struct daemon_process){0};
    if (!node->is_running && WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL) {
        sim_fail(node->sim, "%s had died of signal %d", node->name.data, WTERMSIG(status));
    }
    return WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static void on_output(struct watch *watch, short events)
{
    (void)events;
    struct sim_node *node = CONTAINER_OF(watch, struct sim_node, daemon.output);
    if (!machine_read_output(node)) {
        const int status = reap(node);
        if (node->is_running) {
            node->exit_status = status;
            set_presence(node, PRESENCE_IDLE);
            announce_end(node);
        }
    }
    loop_stop(node->sim->loop, 0);
}

void machine_execute(struct sim_node *node, const char *const *words)
{
    ASSERT(node->is_running && node->daemon.pid == 0);
    int ends[2];
    system_require(pipe2(ends, O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 &&
                       fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE) >= 0,
                   "making a pipe");
    set_presence(node, PRESENCE_SERVING);
    node->daemon.pid = system_start(words, node->network, ends[1]);
    close(ends[1]);
    watch_init(&node->daemon.output, node->sim->loop, ends[0], on_output);
    watch_want(&node->daemon.output, EV_READ);
}

void machine_signal(const struct sim_node *node, int signal_number)
{
    if (node->is_running && node->daemon.pid != 0) {
        system_require(kill(node->daemon.pid, signal_number) == 0, "signalling a daemon");
    }
}

void sim_pause(struct sim_node *node)
{
    machine_signal(node, SIGSTOP);

    /* A thread that waits on a frozen disk does not stop until that thaws. */
    if (node->is_running && node->daemon.pid != 0 && !node->disk.is_frozen) {
        siginfo_t change;
        waitid(P_PID, (id_t)node->daemon.pid, &change, WSTOPPED | WEXITED | WNOWAIT);
    }
}

void sim_resume(struct sim_node *node)
{
    machine_signal(node, SIGCONT);
}

/* This and the next wait for nothing, so that several machines can fail at nearly one moment. */
void sim_crash(struct sim_node *node)
{
    if (node->is_running) {
        set_presence(node, PRESENCE_IDLE);
        machine_signal(node, SIGKILL);
        disk_thaw(&node->disk);
        announce_end(node);
    }
}

void sim_power_cut(struct sim_node *node)
{
    set_presence(node, PRESENCE_POWERLESS);
    machine_signal(node, SIGKILL);
    disk_cut_power(&node->disk);
    disk_thaw(&node->disk);
    announce_end(node);
}

void sim_set_power_loss(struct sim_node *node, enum sim_loss loss)
{
    /* What survives a real power cut is for the kernel to say: all that it happened to write. */
    (void)node;
    (void)loss;
}

void sim_restart(struct sim_node *node)
{
    ASSERT(!node->is_running);
    reap(node);
    disk_thaw(&node->disk);
    disk_restore_power(&node->disk);
    set_presence(node, PRESENCE_IDLE);
    node->is_running = true;
    node->exit_status = -1;
}

void sim_wipe_disk(struct sim_node *node)
{
    ASSERT(!node->is_running);
    reap(node);
    disk_replace(&node->disk);
}

void sim_limit_disk(struct sim_node *node, int64_t size)
{
    disk_limit(&node->disk, size);
}

void sim_fill_disk(struct sim_node *node, size_t room)
{
    disk_fill(&node->disk, room);
}

void sim_hang_lanes(struct sim_node *node, const char *prefix)
{
    if (*prefix != '\0') {
        sim_fail(node->sim, "a real disk hangs as a whole, not for the lanes %s*", prefix);
    }
    disk_freeze(&node->disk);
}

void sim_release_lanes(struct sim_node *node)
{
    disk_thaw(&node->disk);
}

void machine_free(struct sim_node *node)
{
    disk_thaw(&node->disk);
    reap(node);
    disk_deinit(&node->disk);
    close(node->network);
    string_deinit(&node->name);
    string_deinit(&node->folder);
    memory_free(node);
}
