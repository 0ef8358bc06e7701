/* What changes of settings make of the records of a topic, its partitions, a broker and a group. */
#pragma once

#include "controller/decide/partition.h"
#include "protocol/internal/alter_configs.h"

/* `changes`, and the deletion of each override that they do not name. */
struct setting_change_array alteration_as_replacement(struct setting_change_array changes,
                                                      struct setting_array overrides,
                                                      struct arena *arena);

/*
 * These three change `record` to borrow from the arguments. After a failure it is of no use.
 * `defaults` are the values of a topic or broker that has none of its own.
 */
bool alter_topic(struct topic_record *record, struct setting_change_array changes,
                 struct setting_array defaults, struct arena *arena, struct error *err);
bool alter_broker(struct broker_overrides *record, struct setting_change_array changes,
                  struct setting_array defaults, struct arena *arena, struct error *err);
bool alter_group(struct group_overrides *record, struct setting_change_array changes,
                 struct arena *arena, struct error *err);

/*
 * A topic's record holds its min.insync.replicas and unclean.leader.election.enable, so a default
 * of all brokers must be written into it. Does that for those of the two that `defaults` has and
 * the topic does not. Returns whether the record changed.
 */
bool topic_inherit(struct topic_record *record, struct setting_array defaults);

/* The `defaults` that topics must inherit when the overrides of all brokers become `next`. */
struct setting_array alteration_bequest(struct setting_array old, struct setting_array next,
                                        struct setting_array file_defaults, struct arena *arena);

/* Brings a partition's min_isr and durability in line with those of `topic`. */
struct partition_change alter_partition(const struct partition_facts *facts,
                                        const struct topic_record *topic, struct arena *arena);

/* For the operator: "retention.ms=1000, segment.ms deleted". */
struct bytes alteration_describe(struct setting_change_array changes, struct setting_array outcome,
                                 struct arena *arena);
