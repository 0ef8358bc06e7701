/* The two settings that turn ACLs on. A broker's file can have them, and so can all brokers. */
#pragma once

#include "common/bytes.h"
#include "common/error.h"

#define AUTHORIZER_SETTING "authorizer.class.name"
#define SUPER_USERS_SETTING "super.users"
#define STANDARD_AUTHORIZER "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

/* Borrowed. Either may be null. */
struct access_settings {
    struct bytes authorizer;
    struct bytes super_users;
};

bool access_setting_is_named(struct bytes name);

/* Takes the next principal off the rest of `super.users`. False if there is none left. */
bool super_users_take(struct bytes *rest, struct bytes *principal);

/* Fails on a bad value, and on enforcement with no super user. */
bool access_settings_check(struct access_settings settings, struct error *err);
