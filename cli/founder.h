/* The --user of `ballast format`. */
#pragma once

#include "cli/command.h"
#include "common/first_user.h"

/* Whether the options of the first user make sense together. */
bool founder_check_options(const struct arguments *arguments, struct error *err);

/* Reads the password and salts it. Does nothing without --user. */
bool founder_make(struct invocation *invocation, struct first_user *user, struct error *err);

/* With --user, fails unless `user` has that name and password: a cluster is founded once. */
bool founder_confirm(struct invocation *invocation, const struct first_user *user,
                     struct error *err);
