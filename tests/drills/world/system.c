#include "tests/drills/world/system.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/array.h"
#include "platform/linux/loop.h"

void system_require(bool succeeded, const char *doing)
{
    if (!succeeded) {
        fail_fatally(errno, doing);
    }
}

const char *system_folder(const char *variable)
{
    const char *folder = getenv(variable);
    if (folder == NULL) {
        fprintf(stderr, "%s is not set: run this program through scripts/drill\n", variable);
        _exit(EXIT_FAILURE);
    }
    return folder;
}

static pid_t spawn(const char *const *words, const posix_spawn_file_actions_t *actions)
{
    pid_t child = 0;
    errno = posix_spawnp(&child, words[0], actions, NULL, (char *const *)words, environ);
    system_require(errno == 0, words[0]);
    return child;
}

void system_run(const char *const *words)
{
    int status = 0;
    system_require(waitpid(spawn(words, NULL), &status, 0) > 0, words[0]);
    if (status != 0) {
        fprintf(stderr, "%s failed\n", words[0]);
        _exit(EXIT_FAILURE);
    }
}

static int open_own_network(void)
{
    const int network = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    system_require(network >= 0, "opening a network namespace");
    return network;
}

void network_enter(int network)
{
    system_require(setns(network, CLONE_NEWNET) == 0, "entering a network namespace");
}

pid_t system_start(const char *const *words, int network, int output)
{
    struct {
        ARRAY_OF(const char *);
    } command = {0};
    ARRAY_PUSH(command, "setpriv");
    ARRAY_PUSH(command, "--pdeathsig=KILL");
    do {
        ARRAY_PUSH(command, *words);
    } while (*words++ != NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

    /* posix_spawn returns before close-on-exec has acted, and a held descriptor fails an umount. */
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int home = open_own_network();
    network_enter(network);
    const pid_t child = spawn(command.items, &actions);
    network_enter(home);

    close(home);
    posix_spawn_file_actions_destroy(&actions);
    ARRAY_DEINIT(command);
    return child;
}

int network_create(void)
{
    const int home = open_own_network();
    system_require(unshare(CLONE_NEWNET) == 0, "making a network namespace");
    const int network = open_own_network();

    const int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    system_require(control >= 0 && ioctl(control, SIOCSIFFLAGS, &loopback) == 0,
                   "bringing up a loopback interface");
    close(control);

    network_enter(home);
    close(home);
    return network;
}
