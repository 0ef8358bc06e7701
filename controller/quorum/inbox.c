#include "controller/quorum/inbox.h"

#include "common/memory.h"

#define MAX_MESSAGES 1024
#define MAX_BYTES (64 * MIB)

struct letter {
    struct list_node node;
    struct raft_message message;
};

void inbox_push(struct inbox *inbox, const struct raft_message *message)
{
    struct letter *letter = NEW(struct letter);
    letter->message = *message;
    if (inbox->messages.count >= MAX_MESSAGES || inbox->size >= MAX_BYTES) {
        libraft_message_deinit(&letter->message);
        memory_free(letter);
        return;
    }
    inbox->size += libraft_message_size(message);
    list_append(&inbox->messages, &letter->node);
}

bool inbox_pop(struct inbox *inbox, struct raft_message *message)
{
    struct letter *letter = LIST_POP(&inbox->messages, struct letter, node);
    if (letter == NULL) {
        return false;
    }
    *message = letter->message;
    inbox->size -= libraft_message_size(message);
    memory_free(letter);
    return true;
}

void inbox_deinit(struct inbox *inbox)
{
    for (struct raft_message message; inbox_pop(inbox, &message);) {
        libraft_message_deinit(&message);
    }
}
