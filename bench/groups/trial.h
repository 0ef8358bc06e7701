/* One measurement of consumer groups, on a cluster of Ballast or of Kafka. */
#pragma once

#include "tests/client/topics.h"

/* Two each for 51 members. */
#define TRIAL_PARTITIONS 102
#define TRIAL_MEMBERS 50

struct trial {
    const struct topic *topic;
    const char *group; /* A name that has not been used. */
    int64_t span_ms;
};

/* Each prints its figures with trial_report. */
bool trial_commits(const struct trial *trial, struct error *err);
bool trial_rejoin(const struct trial *trial, struct error *err);
bool trial_classic_crowd(const struct trial *trial, struct error *err);
bool trial_consumer_crowd(const struct trial *trial, struct error *err);
bool trial_resume(const struct trial *trial, struct error *err);

void trial_report(const char *name, double value);

/* Waits until the group has a coordinator that has loaded it. */
bool trial_find_coordinator(const struct trial *trial, const char *group, int32_t *broker,
                            struct error *err);
bool trial_connect(const struct trial *trial, const char *group, struct connection *connection,
                   struct error *err);

/* True if `code` is no error. */
bool trial_accepts(enum kafka_error code, const char *what, struct error *err);
