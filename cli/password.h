/* A user's password, as a command is given it. It is never an argument, which others could see. */
#pragma once

#include "cli/command.h"

#define PASSWORD_HELP                                                                              \
    "The password is the one line of --password-file, or of standard input. At a terminal it is\n" \
    "asked for, unseen.\n"

/* Adds the password of `name` to `password`. Call password_forget even if it fails. */
bool password_read(struct invocation *invocation, struct bytes name, struct buffer *password,
                   struct error *err);

void password_forget(struct buffer *password);

/* A new one, in the invocation's arena. */
struct bytes password_new_salt(struct invocation *invocation);
