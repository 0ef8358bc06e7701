/* The settings that a consumer group can have of its own. */
#pragma once

#include "common/settings/settings.h"
#include "metadata/image.h"

/* A broker's default for a group's setting has the same name, after this. */
#define GROUP_SETTING_PREFIX "group."

/* These keep all groups' settings within one push. The bytes count a group's id and its values. */
#define GROUP_MAX_SETTINGS_BYTES KIB
#define CLUSTER_MAX_GROUPS_WITH_SETTINGS 20000

struct group_settings {
    int32_t session_timeout_ms;
    int32_t heartbeat_interval_ms;
    int32_t assignment_interval_ms;
};

bool group_setting_exists(struct bytes name);

/* Fails, naming the cause, on an unknown name and on a value outside this broker's bounds. */
bool group_setting_check(const struct settings *settings, struct setting override,
                         struct error *err);

/*
 * The group's own values, or else this broker's. Another broker may have accepted them, so they are
 * brought within this one's bounds. The interval is at most half the timeout.
 */
struct group_settings group_effective_settings(const struct image *image, struct bytes group_id,
                                               const struct settings *settings);
