#include "bench/bare/replicas.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/rand.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "tests/client/topics.h"

#define BLOCK_SIZE ((size_t)(4 * KIB))
#define ROUND_MAX ((size_t)(2 * MIB)) /* One huge page. */
#define RECYCLED_SIZE ((off_t)(32 * MIB))

struct replica {
    pthread_t thread;
    enum write_mode mode;
    int file;
    off_t position;
    uint8_t *round;
    int64_t written;
    int to_leader;
    int to_follower; /* The leader's end of that connection. */
};

struct replicas {
    struct replicas_plan plan;
    struct replica each[BROKER_COUNT]; /* The leader comes first. */
    struct pollfd *clients;
    size_t *unanswered; /* Bytes, by client. */
    size_t turn;        /* The client that is read next, so that full rounds starve none. */
};

void require(bool holds, const char *doing)
{
    if (!holds) {
        perror(doing);
        _Exit(EXIT_FAILURE);
    }
}

static void connect_pair(int *near, int *far)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    const int on = 1;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    *near = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && *near >= 0, "opening a socket");
    require(bind(listener, name, size) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, name, &size) == 0 && connect(*near, name, size) == 0,
            "connecting");
    *far = accept(listener, NULL, NULL);
    require(*far >= 0 && setsockopt(*near, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                setsockopt(*far, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0,
            "accepting");
    close(listener);
}

static void send_all(int socket, const void *data, size_t size, int flags)
{
    require(send(socket, data, size, flags) == (ssize_t)size, "sending");
}

static void receive_all(int socket, void *data, size_t size)
{
    require(recv(socket, data, size, MSG_WAITALL) == (ssize_t)size, "receiving");
}

static void write_round(struct replica *replica, size_t size)
{
    replica->written += (int64_t)size;
    if (replica->mode != WRITE_CACHED) {
        size = (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
        if (replica->position + (off_t)size > RECYCLED_SIZE) {
            replica->position = 0;
        }
    }
    require(pwrite(replica->file, replica->round, size, replica->position) == (ssize_t)size,
            "writing");
    replica->position += (off_t)size;
    require(replica->mode != WRITE_SYNCED || fdatasync(replica->file) == 0, "syncing");
}

static void replica_init(struct replica *replica, const struct replicas_plan *plan)
{
    replica->mode = plan->mode;
    const int direct = plan->mode == WRITE_CACHED ? 0 : O_DIRECT;
    replica->file = open(plan->folder, O_TMPFILE | O_WRONLY | direct, S_IRUSR | S_IWUSR);
    require(replica->file >= 0, plan->folder);

    replica->round = aligned_alloc(ROUND_MAX, ROUND_MAX);
    require(replica->round != NULL, "allocating");
    madvise(replica->round, ROUND_MAX, MADV_HUGEPAGE);
    require(RAND_bytes(replica->round, ROUND_MAX) == 1, "making random bytes");
    while (direct != 0 && replica->position < RECYCLED_SIZE) {
        write_round(replica, ROUND_MAX);
    }
    require(fsync(replica->file) == 0, "syncing");
    replica->written = 0;
}

/* The leader sends each round's size and then its bytes. A size of 0 ends it all. */
static void *follow(void *context)
{
    struct replica *replica = context;
    for (;;) {
        size_t size = 0;
        receive_all(replica->to_leader, &size, sizeof size);
        if (size == 0) {
            return NULL;
        }
        receive_all(replica->to_leader, replica->round, size);
        write_round(replica, size);
        send_all(replica->to_leader, "", 1, 0);
    }
}

/* Returns 0 once a client has hung up. */
static size_t gather_round(struct replicas *replicas)
{
    const size_t count = replicas->plan.client_count;
    require(poll(replicas->clients, count, -1) > 0, "polling");
    size_t size = 0;
    for (size_t tried = 0; tried < count && size < ROUND_MAX; tried++) {
        const size_t i = replicas->turn++ % count;
        if (replicas->clients[i].revents != 0) {
            const ssize_t got =
                recv(replicas->clients[i].fd, replicas->each->round + size, ROUND_MAX - size, 0);
            require(got >= 0, "receiving requests");
            size += (size_t)got;
            replicas->unanswered[i] += (size_t)got;
        }
    }
    return size;
}

static void answer_whole_requests(struct replicas *replicas)
{
    const size_t request_size = replicas->plan.request_size;
    for (size_t i = 0; i < replicas->plan.client_count; i++) {
        const size_t count = replicas->unanswered[i] / request_size;
        if (count > 0) {
            send_all(replicas->clients[i].fd, replicas->each->round, count, 0);
            replicas->unanswered[i] %= request_size;
        }
    }
}

static void *lead(void *context)
{
    struct replicas *replicas = context;
    struct replica *leader = replicas->each;
    for (;;) {
        const size_t size = gather_round(replicas);
        for (int i = 1; i < BROKER_COUNT; i++) {
            send_all(replicas->each[i].to_follower, &size, sizeof size, size > 0 ? MSG_MORE : 0);
            send_all(replicas->each[i].to_follower, leader->round, size, 0);
        }
        if (size == 0) {
            return NULL;
        }
        write_round(leader, size);
        for (int i = 1; i < BROKER_COUNT; i++) {
            uint8_t done = 0;
            receive_all(replicas->each[i].to_follower, &done, 1);
        }
        answer_whole_requests(replicas);
    }
}

struct replicas *replicas_open(const struct replicas_plan *plan, int *clients)
{
    struct replicas *replicas = NEW(struct replicas);
    replicas->plan = *plan;
    replicas->clients = memory_zeroed(plan->client_count, sizeof *replicas->clients);
    replicas->unanswered = memory_zeroed(plan->client_count, sizeof *replicas->unanswered);
    for (size_t i = 0; i < plan->client_count; i++) {
        replicas->clients[i].events = POLLIN;
        connect_pair(&clients[i], &replicas->clients[i].fd);
    }
    for (int i = 1; i < BROKER_COUNT; i++) {
        struct replica *follower = &replicas->each[i];
        replica_init(follower, plan);
        connect_pair(&follower->to_leader, &follower->to_follower);
        require(pthread_create(&follower->thread, NULL, follow, follower) == 0, "starting");
    }
    replica_init(replicas->each, plan);
    require(pthread_create(&replicas->each->thread, NULL, lead, replicas) == 0, "starting");
    return replicas;
}

int64_t replicas_close(struct replicas **replicas)
{
    int64_t written = INT64_MAX;
    for (int i = 0; i < BROKER_COUNT; i++) {
        struct replica *replica = &(*replicas)->each[i];
        pthread_join(replica->thread, NULL);
        written = MIN(written, replica->written);
        if (i > 0) {
            close(replica->to_leader);
            close(replica->to_follower);
        }
        close(replica->file);
        free(replica->round);
    }
    for (size_t i = 0; i < (*replicas)->plan.client_count; i++) {
        close((*replicas)->clients[i].fd);
    }
    memory_free((*replicas)->clients);
    memory_free((*replicas)->unanswered);
    memory_free(*replicas);
    *replicas = NULL;
    return written;
}
