/* What a command of `ballast` is, and what it is run with. */
#pragma once

#include <errno.h>

#include "cli/arguments.h"
#include "cli/profile.h"
#include "common/arena.h"
#include "net/console.h"
#include "platform/loop.h"
#include "protocol/kafka_error.h"

struct invocation {
    const struct command *command;
    struct arguments arguments; /* Without the command's name. */
    struct loop *loop;
    struct profile profile; /* Loaded for a command that calls brokers. */
    struct arena arena;
    struct buffer output; /* Printed when the command returns, whatever its status. */
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_ONE,
    OPERANDS_ANY,
    OPERANDS_ONE_OR_MORE,
};

struct command {
    const char *group; /* The first word of a name that has two. */
    const char *name;
    const char *synopsis;
    const char *summary;
    const char *help; /* Paragraphs, and then examples. */
    uint64_t options;
    const char *wording[OPTION_COUNT]; /* For an option whose usual line of help does not fit. */
    enum operands operands;
    enum exit_status (*run)(struct invocation *invocation);
};

extern const struct command acl_allow_command;
extern const struct command acl_deny_command;
extern const struct command acl_list_command;
extern const struct command acl_remove_command;
extern const struct command config_delete_command;
extern const struct command config_get_command;
extern const struct command config_set_command;
extern const struct command consume_command;
extern const struct command controller_add_command;
extern const struct command controller_remove_command;
extern const struct command format_command;
extern const struct command group_delete_command;
extern const struct command group_describe_command;
extern const struct command group_list_command;
extern const struct command group_reset_command;
extern const struct command metadata_dump_command;
extern const struct command log_salvage_command;
extern const struct command partition_explain_command;
extern const struct command partition_recover_command;
extern const struct command produce_command;
extern const struct command quota_delete_command;
extern const struct command quota_list_command;
extern const struct command quota_set_command;
extern const struct command reassign_cancel_command;
extern const struct command reassign_list_command;
extern const struct command reassign_start_command;
extern const struct command secret_install_command;
extern const struct command secret_rotate_command;
extern const struct command secret_status_command;
extern const struct command settings_command;
extern const struct command status_command;
extern const struct command topic_alter_command;
extern const struct command topic_create_command;
extern const struct command topic_delete_command;
extern const struct command topic_describe_command;
extern const struct command topic_list_command;
extern const struct command txn_abort_command;
extern const struct command txn_describe_command;
extern const struct command txn_list_command;
extern const struct command user_create_command;
extern const struct command user_delete_command;
extern const struct command user_list_command;
extern const struct command user_password_command;

/* "topic list", say. */
struct bytes command_name(const struct command *command, struct arena *arena);

/* Adds a line to the output. Control characters in it are escaped. */
void command_say(struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2);

/* Prints the output so far. False if that fails, which it has then said. */
bool command_flush(struct invocation *invocation);

/* Shows the output so far and, unless --yes was given, asks whether to go ahead. */
bool command_confirm(struct invocation *invocation, struct error *err);

/*
 * The `code` of an error that is about a login, a certificate, the security protocol or rights.
 * Waiting does not mend those.
 */
#define ERROR_DENIED EKEYREJECTED

/* Explains a failure on standard error. Returns `status`, or for a denial EXIT_FAILED. */
enum exit_status command_fail(struct invocation *invocation, enum exit_status status,
                              const struct error *err);

/* Explains why the cluster would not do `act`. `message` is the broker's, if it sent one. */
enum exit_status command_refused(struct invocation *invocation, struct bytes act,
                                 enum kafka_error code, struct bytes message);

/* Sets `err` to the broker's `message` or, with none, the meaning of `code`; and then its name. */
void command_word_refusal(struct error *err, enum kafka_error code, struct bytes message);
