/* What changes of settings make of the records of a topic, of its partitions, and of a broker. */
#pragma once

#include "controller/decide/partition.h"
#include "protocol/internal/alter_configs.h"

/* These two change `record` to borrow from the arguments. After a failure it is of no use. */
bool alter_topic(struct topic_record *record, struct setting_change_array changes,
                 struct arena *arena, struct error *err);
bool alter_broker(struct broker_overrides *record, struct setting_change_array changes,
                  struct arena *arena, struct error *err);

/* Brings a partition's min_isr and durability in line with those of `topic`. */
struct partition_change alter_partition(const struct partition_facts *facts,
                                        const struct topic_record *topic, struct arena *arena);

/* For the operator: "retention.ms=1000, segment.ms deleted". */
struct bytes alteration_describe(struct setting_change_array changes, struct setting_array outcome,
                                 struct arena *arena);
