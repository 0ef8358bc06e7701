/* What a shell gives a command: its environment, and standard input and output, which may block. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform/process.h"

bool process_read_input(struct buffer *out, size_t most, struct error *err)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (size_t left = most; left > 0 && poll(&input, 1, left == most ? -1 : 0) != 0;) {
        const ssize_t got = read(STDIN_FILENO, buffer_extend(out, left), left);
        out->size -= left - (size_t)MAX(got, 0);
        if (got <= 0) {
            return got == 0 || error_set_errno(err, errno, "reading standard input");
        }
        left -= (size_t)got;
    }
    return true;
}

bool process_prints_to_terminal(void)
{
    return isatty(STDOUT_FILENO) == 1;
}

bool process_reads_from_terminal(void)
{
    return isatty(STDIN_FILENO) == 1;
}

const char *process_variable(const char *name)
{
    return getenv(name); /* NOLINT(concurrency-mt-unsafe): nothing changes the environment. */
}
