#include "common/settings/table.h"

#include "common/settings/replica_set.h"

#define FIELD(member) .offset = offsetof(struct settings, member)

/* A number's type is that of its field, so the two cannot disagree. */
#define NUMBER(member, least, most)                                                                \
    FIELD(member),                                                                                 \
        .type = _Generic(((struct settings *)0)->member, int32_t                                   \
                         : SETTING_INT, int64_t                                                    \
                         : SETTING_LONG),                                                          \
        .min = (least), .max = (most)
#define BOOLEAN(member) FIELD(member), .type = SETTING_BOOLEAN
#define DYNAMIC_RATE .is_dynamic = true, .preset = NEVER
#define REPLICAS(meaning) .type = SETTING_REPLICAS, .preset = "", .doc = (meaning)

#define JOINT(form, meaning) .type = SETTING_JOINT, .choices = (form), .doc = (meaning)

#define BROKER(text) .name = (text), .roles = FOR_BROKERS
#define CONTROLLER(text) .name = (text), .roles = FOR_CONTROLLERS
#define NODE(text) .name = (text), .roles = FOR_ALL_NODES
#define TOPIC(for_topic, for_broker)                                                               \
    BROKER(for_broker), .topic_name = (for_topic), .is_dynamic = true

/* A topic's record holds its value, default included, since all replicas must agree on it. */
#define RECORDED(text) BROKER(text), .topic_name = (text)

#define INERT(kind, value, reason)                                                                 \
    .effect = SETTING_INERT, .type = SETTING_##kind, .preset = (value), .doc = (reason)
#define FIXED(kind, value, reason)                                                                 \
    .effect = SETTING_FIXED, .type = SETTING_##kind, .preset = (value), .doc = (reason)

#define MINUTE_MS 60000
#define HOUR_MS 3600000
#define NEVER "9223372036854775807"

#define NO_BUFFERS "Buffers are sized by the kernel and by the traffic."
#define NO_CLEANER "Each data folder has one cleaner, which sizes its own buffers."
#define NO_FETCHERS "Followers stream from their leaders, with nothing to tune."
#define NO_FLUSH "`durability` decides when data is synced."
#define NO_FLUSH_LIMIT "`durability=sync` syncs every record. With `relaxed`, a limit is refused."
#define NO_METRICS "Ballast has none of Kafka's metrics."
#define NO_PURGATORY "A waiting request is freed as soon as it ends."
#define NO_RETRIES "Nodes retry their calls to each other for as long as it takes."
#define NO_WINDOWS "A throttle is smoothed over a fifth of a second."
#define NO_HOSTS "Write the address in `listeners` and `advertised.listeners`."
#define NO_LOGINS "It matters only with TLS, SASL or an authorizer, each of which is refused."
#define NO_METADATA_LOG "The controllers keep their log by `metadata.snapshot.interval.entries`."
#define NO_PACING "The controllers' other times follow from their election timeout."
#define NO_QUOTAS "Clients' quotas are not built."
#define NO_ZOOKEEPER "Ballast has its own controllers, and uses no ZooKeeper."
#define NO_JAVA "Ballast loads no Java classes."
#define NO_LAYOUT "It tunes how Kafka manages its own files."
#define NO_SECURITY "TLS, SASL and access control are not built."
#define NO_THREADS "Ballast runs one event loop and its own set of workers."
#define NO_TIERS "Tiered storage is not built."
#define NO_TRANSACTIONS "Transactions are not built."
#define NO_SHARES "Share groups are not built."
#define NO_CONVERSION "Only record format 2 is stored and served."

/* clang-format off */
static const struct setting rows[] = {
    /* Every node. */
    {NODE("process.roles"), .preset = "broker", JOINT("broker|controller|both, with a comma",
     "Which program the file is for. With both, run `brokerd` and `controllerd` on it.")},
    {NODE("node.id"), .aliases = {{"broker.id"}}, NUMBER(node_id, 0, INT32_MAX),
     .doc = "The node's number. Brokers and controllers are numbered apart."},
    {NODE("log.dirs"), .aliases = {{"log.dir"}}, FIELD(data_path), .derived = "none: required",
     .type = SETTING_FOLDER, .doc = "The node's [data folders](data-folders.md), prepared by `ballast format`."},
    {CONTROLLER("metadata.log.dir"), FIELD(data_path), .type = SETTING_FOLDER,
     .derived = "`log.dirs`; with both roles, `" CONTROLLER_SUBFOLDER "` within the first",
     .doc = "The controller's one data folder."},
    {NODE("controller.quorum.bootstrap.servers"), .preset = "", JOINT("HOST:PORT,...",
     "The controllers, if the next is not set. That serves any broker, and a single controller.")},
    {NODE("controller.quorum.voters"), FIELD(voters), .type = SETTING_VOTERS, .preset = "",
     .doc = "The controllers. A controller listens at its own entry. All of a new cluster's must name the same ids; later voters are added by `ballast controller add`."},

    /* Connections. */
    {NODE("listeners"), .preset = "PLAINTEXT://:9092", JOINT("NAME://HOST:PORT,...",
     "Where clients connect, with no authentication. An empty host is [loopback](#listeners).")},
    {NODE("controller.listener.names"), .preset = "", JOINT("NAME,...",
     "Those of `listeners` that are the controller's, and not for clients.")},
    {NODE("listener.security.protocol.map"), .derived = "each protocol under its own name",
     .kafka_type = CONFIG_STRING,
     JOINT("NAME:PROTOCOL,...", "Each listener that is used must have the protocol PLAINTEXT.")},
    {BROKER("advertised.listeners"), .derived = "`listeners`", JOINT("NAME://HOST:PORT,...",
     "The addresses that clients are told. Required for a listener on every interface.")},
    {BROKER("inter.broker.listener.name"), .derived = "PLAINTEXT, or else the first",
     .kafka_type = CONFIG_STRING, JOINT("NAME",
     "The listener that `ballast status` shows, and from which the next is derived.")},
    {BROKER("internal.listener"), FIELD(internal_listener), .type = SETTING_ADDRESS,
     .derived = "loopback, 20 ports above that listener",
     .doc = "Where other nodes connect. It must be a loopback address."},
    {BROKER("max.connections"), NUMBER(dynamic.connections_max, 1, INT32_MAX), .is_dynamic = true,
     .preset = "2147483647", .doc = "While clients have this many connections, a new one is closed."},
    {BROKER("max.connections.per.ip"), NUMBER(dynamic.connections_per_host_max, 1, INT32_MAX),
     .is_dynamic = true, .preset = "2147483647", .doc = "Likewise for those from one address."},
    {BROKER("broker.rack"), FIELD(rack), .type = SETTING_TEXT, .preset = "",
     .doc = "The broker's rack. A partition's replicas are spread over racks."},
    {BROKER("socket.request.max.bytes"), NUMBER(request_max_bytes, 1024, INT32_MAX),
     .preset = "104857600", .doc = "A client that sends a larger request is disconnected."},
    {BROKER("queued.max.request.bytes"), NUMBER(queued_request_max_bytes, 1 << 20, INT64_MAX),
     .allows_minus_one = true, .preset = "268435456",
     .doc = "Memory for clients' requests. Past it, large ones wait to be read. -1: no limit."},
    {BROKER("connections.max.idle.ms"), NUMBER(connection_max_idle_ms, 1, INT64_MAX),
     .allows_minus_one = true, .preset = "600000",
     .doc = "A client's connection is closed after this long without traffic. -1: never."},
    {BROKER("num.network.threads"), NUMBER(dynamic.network_threads, 0, 1024), .is_dynamic = true,
     .allows_minus_one = true, .preset = "-1",
     .doc = "The most [threads](architecture.md#network-threads) that read, validate and write for "
            "a busy loop. -1: one for each core, up to 16, and none on a single core."},
    {BROKER("network.handover.load.percent"), NUMBER(dynamic.handover_load_percent, 0, 100),
     .is_dynamic = true, .preset = "60",
     .doc = "The share of a core from which the loop hands large or compressed traffic to those "
            "threads. 0: all traffic, always."},

    /* Membership and replication. */
    {BROKER("broker.session.timeout.ms"), NUMBER(session_timeout_ms, 50, HOUR_MS), .preset = "1000",
     .doc = "A broker that is silent for this long is fenced, and others take its partitions."},
    {BROKER("broker.heartbeat.interval.ms"), NUMBER(heartbeat_interval_ms, 1, HOUR_MS),
     .derived = "a tenth of the session",
     .doc = "The time between heartbeats. It must be below `broker.session.timeout.ms`."},
    {BROKER("replica.lag.time.max.ms"), NUMBER(replica_lag_max_ms, 50, INT32_MAX), .preset = "3000",
     .kafka_type = CONFIG_LONG,
     .doc = "A follower that has not caught up for this long leaves the in-sync replicas."},
    {BROKER("controlled.shutdown.enable"), BOOLEAN(controlled_shutdown), .preset = "true",
     .doc = "Whether a broker hands over its leaderships before it stops."},
    {BROKER("leader.replication.throttled.rate"),
     NUMBER(dynamic.leader_throttle_rate, 0, INT64_MAX), DYNAMIC_RATE,
     .doc = "The bytes a second that a broker sends, in all, from its throttled leaders to "
            "followers that are not in sync."},
    {BROKER("follower.replication.throttled.rate"),
     NUMBER(dynamic.follower_throttle_rate, 0, INT64_MAX), DYNAMIC_RATE,
     .doc = "The bytes a second that a broker takes, in all, for its throttled followers that are "
            "not in sync."},
    {BROKER("replica.alter.log.dirs.io.max.bytes.per.second"),
     NUMBER(dynamic.move_rate, 0, INT64_MAX), DYNAMIC_RATE,
     .doc = "The bytes a second that a broker copies, in all, between its data folders."},

    /* Topics and logs. */
    {BROKER("auto.create.topics.enable"), BOOLEAN(auto_create_topics), .preset = "true",
     .doc = "Whether asking for a topic that does not exist creates it."},
    {BROKER("delete.topic.enable"), BOOLEAN(delete_topics), .preset = "true",
     .doc = "Whether clients may delete topics."},
    {BROKER("num.partitions"), NUMBER(default_partition_count, 1, 100000), .preset = "1",
     .doc = "The partitions of a topic that is created without a count."},
    {BROKER("default.replication.factor"), NUMBER(default_replication_factor, 1, INT16_MAX),
     .allows_minus_one = true, .preset = "-1",
     .doc = "The replicas of a topic that is created without a count. -1: 3, or the broker count "
            "given to `ballast format` if that is fewer."},
    {BROKER("log.retention.check.interval.ms"), NUMBER(retention_check_interval_ms, 1, INT64_MAX),
     .preset = "300000", .doc = "The time between searches for segments to delete."},
    {BROKER("log.cleaner.enable"), BOOLEAN(cleaner_enable), .preset = "true",
     .doc = "Whether this broker compacts its logs."},
    {BROKER("log.cleaner.backoff.ms"), NUMBER(cleaner_backoff_ms, 0, INT64_MAX), .preset = "15000",
     .doc = "The time between searches for logs to compact."},
    {BROKER("log.cleaner.dedupe.buffer.size"), NUMBER(cleaner_buffer_bytes, 1024, INT64_MAX),
     .preset = "134217728",
     .doc = "The most memory for the keys of one pass, at 32 bytes each. Data folders share it."},
    {BROKER("log.cleaner.io.max.bytes.per.second"), FIELD(cleaner_bytes_per_second),
     .type = SETTING_RATE, .preset = "1.7976931348623157E308",
     .doc = "How fast compaction reads and writes, in all, in each data folder."},
    {BROKER("log.memory.bytes"), NUMBER(log_memory_bytes, 1 << 20, INT64_MAX), .preset = "25165824",
     .doc = "Memory for the newest records of all logs, which caught-up readers are served from. Data folders share it equally."},
    {BROKER("log.catchup.bytes.per.second"), NUMBER(catchup_bytes_per_second, 1 << 20, INT64_MAX),
     .preset = "67108864",
     .doc = "How fast consumers and replicas that are behind gain on a data folder's logs, all together, "
            "while it takes appends."},
    {BROKER("log.reserve.bytes"), NUMBER(log_reserve_bytes, 1 << 20, INT64_MAX),
     .preset = "536870912",
     .doc = "Clients' writes are refused while a data folder's disk has less than this free, or a quarter of "
            "its size if that is less."},
    {BROKER("log.scrub.interval.ms"), NUMBER(scrub_interval_ms, 1, INT64_MAX), .preset = "86400000",
     .doc = "The time between the starts of two searches of all segments for bad batches."},
    {BROKER("log.scrub.bytes.per.second"), NUMBER(scrub_bytes_per_second, 0, INT64_MAX),
     .preset = "8388608", .doc = "How fast such a search reads. 0 turns it off."},
    {BROKER("decompressed.max.bytes"), NUMBER(decompressed_max_bytes, 1024, INT32_MAX),
     .preset = "268435456", .doc = "A compressed batch that expands to more than this is refused."},
    {BROKER("fetch.max.bytes"), NUMBER(fetch_max_bytes, 1024, INT32_MAX), .preset = "57671680",
     .doc = "The most record bytes in a reply to a consumer. Its first batch is always whole."},
    {BROKER("max.incremental.fetch.session.cache.slots"),
     NUMBER(fetch_session_slots, 0, INT32_MAX), .preset = "1000",
     .doc = "How many consumers can have a fetch session at once."},
    {BROKER("replica.selector.class"), FIELD(replica_selector), .type = SETTING_CHOICE,
     .choices = "|org.apache.kafka.common.replica.RackAwareReplicaSelector", .preset = "",
     .doc = "If set, a leader sends a consumer to an in-sync follower whose `broker.rack` is the "
            "consumer's `client.rack`."},
    {BROKER("producer.id.expiration.ms"), NUMBER(producer_id_expiration_ms, 1, INT32_MAX),
     .preset = "86400000", .doc = "How long a partition remembers an idle idempotent producer."},

    /* Consumer groups. */
    {BROKER("offsets.topic.num.partitions"), NUMBER(offsets_partition_count, 1, 1000),
     .preset = "50", .doc = "The partitions of `__consumer_offsets`, when it is created."},
    {BROKER("offsets.topic.replication.factor"), NUMBER(offsets_replication_factor, 1, INT16_MAX),
     .kafka_type = CONFIG_SHORT,
     .preset = "3", .doc = "The replicas of `__consumer_offsets`, or the broker count if fewer."},
    {BROKER("offsets.topic.segment.bytes"), NUMBER(offsets_segment_bytes, 1024, INT32_MAX),
     .preset = "104857600", .doc = "The `segment.bytes` of `__consumer_offsets`, when it is created."},
    {BROKER("offsets.commit.timeout.ms"), NUMBER(offsets_commit_timeout_ms, 1, INT32_MAX),
     .preset = "5000", .doc = "How long an offset commit waits for its replicas."},
    {BROKER("offsets.retention.minutes"), NUMBER(offsets_retention_minutes, 1, INT32_MAX),
     .preset = "10080", .doc = "How long a committed offset is kept once no member reads its topic."},
    {BROKER("offsets.retention.check.interval.ms"),
     NUMBER(offsets_retention_check_interval_ms, 1, INT64_MAX), .preset = "600000",
     .doc = "How often expired offsets, and groups with nothing left, are deleted."},
    {BROKER("offset.metadata.max.bytes"), NUMBER(offset_metadata_max_bytes, 0, INT16_MAX),
     .preset = "4096", .doc = "The longest metadata that a committed offset may carry."},
    {BROKER("group.initial.rebalance.delay.ms"),
     NUMBER(group_initial_rebalance_delay_ms, 0, INT32_MAX), .preset = "3000",
     .doc = "How long an empty group waits for more members after the latest one joined."},
    {BROKER("group.min.session.timeout.ms"), NUMBER(group_min_session_timeout_ms, 1, INT32_MAX),
     .preset = "6000", .doc = "The shortest session that a consumer may ask for."},
    {BROKER("group.max.session.timeout.ms"), NUMBER(group_max_session_timeout_ms, 1, INT32_MAX),
     .preset = "1800000", .doc = "The longest session that a consumer may ask for."},
    {BROKER("group.max.size"), NUMBER(group_max_size, 1, INT32_MAX), .preset = "2147483647",
     .doc = "The most members that a group may have."},
    {BROKER("group.consumer.session.timeout.ms"), NUMBER(consumer_session_timeout_ms, 1, INT32_MAX),
     .preset = "45000",
     .doc = "With `group.protocol=consumer`, a member that is silent for this long is removed. A "
            "group can have its own `consumer.session.timeout.ms`."},
    {BROKER("group.consumer.min.session.timeout.ms"),
     NUMBER(consumer_min_session_timeout_ms, 1, INT32_MAX), .preset = "45000",
     .doc = "The shortest `consumer.session.timeout.ms` that a group may have."},
    {BROKER("group.consumer.max.session.timeout.ms"),
     NUMBER(consumer_max_session_timeout_ms, 1, INT32_MAX), .preset = "60000",
     .doc = "The longest `consumer.session.timeout.ms` that a group may have."},
    {BROKER("group.consumer.heartbeat.interval.ms"),
     NUMBER(consumer_heartbeat_interval_ms, 1, INT32_MAX), .preset = "1000",
     .doc = "With `group.protocol=consumer`, the time between a member's heartbeats while its "
            "group is at rest. A group can have its own `consumer.heartbeat.interval.ms`."},
    {BROKER("group.consumer.min.heartbeat.interval.ms"),
     NUMBER(consumer_min_heartbeat_interval_ms, 1, INT32_MAX), .preset = "1000",
     .doc = "The shortest `consumer.heartbeat.interval.ms` that a group may have."},
    {BROKER("group.consumer.max.heartbeat.interval.ms"),
     NUMBER(consumer_max_heartbeat_interval_ms, 1, INT32_MAX), .preset = "15000",
     .doc = "The longest `consumer.heartbeat.interval.ms` that a group may have."},
    {BROKER("group.consumer.assignment.interval.ms"),
     NUMBER(consumer_assignment_interval_ms, 0, INT32_MAX), .preset = "0",
     .doc = "With `group.protocol=consumer`, the least time between two assignments. A large group "
            "waits longer by itself. A group can have its own `consumer.assignment.interval.ms`."},
    {BROKER("group.consumer.min.assignment.interval.ms"),
     NUMBER(consumer_min_assignment_interval_ms, 0, INT32_MAX), .preset = "0",
     .doc = "The shortest `consumer.assignment.interval.ms` that a group may have."},
    {BROKER("group.consumer.max.assignment.interval.ms"),
     NUMBER(consumer_max_assignment_interval_ms, 0, INT32_MAX), .preset = "15000",
     .doc = "The longest `consumer.assignment.interval.ms` that a group may have."},
    {BROKER("group.coordinator.rebalance.protocols"), FIELD(group_protocols), .type = SETTING_TEXT,
     .preset = "classic,consumer", .kafka_type = CONFIG_LIST,
     .doc = "Unless it lists `consumer`, members with `group.protocol=consumer` are refused. The "
            "classic protocol is always served, and no other is."},
    {BROKER("group.consumer.max.size"), NUMBER(consumer_max_size, 1, INT32_MAX),
     .preset = "2147483647", .doc = "The most members of a group with `group.protocol=consumer`."},
    {BROKER("group.consumer.assignors"), FIELD(group_assignors), .type = SETTING_CHOICE,
     .choices = "uniform,range|range,uniform|uniform|range", .preset = "uniform,range",
     .kafka_type = CONFIG_LIST,
     .doc = "The assignors that members may ask for. The first is the default."},
    {BROKER("group.consumer.migration.policy"), FIELD(group_migration_policy),
     .type = SETTING_CHOICE, .choices = "bidirectional|upgrade|downgrade|disabled",
     .preset = "bidirectional",
     .doc = "Whether a group with members may move up to `group.protocol=consumer`, and back."},
    {BROKER("group.memory.bytes"), NUMBER(group_memory_bytes, 1, INT64_MAX), .preset = "1073741824",
     .doc = "About the most that a broker's groups and offsets take. Past it, new ones are refused."},

    /* Controllers. */
    {CONTROLLER("controller.quorum.election.timeout.ms"), NUMBER(election_timeout_ms, 20, HOUR_MS),
     .preset = "300", .doc = "The silence from the active controller that starts an election."},
    {CONTROLLER("metadata.snapshot.interval.entries"),
     NUMBER(snapshot_interval_entries, 1, INT32_MAX), .preset = "1024",
     .doc = "The entries of the controllers' log between one snapshot and the next."},
    {CONTROLLER("disk.stall.max.ms"), NUMBER(disk_stall_max_ms, 100, INT32_MAX), .preset = "5000",
     .doc = "A broker is fenced once one operation on its disk has hung for this long."},
    {CONTROLLER("auto.leader.rebalance.enable"), BOOLEAN(auto_leader_rebalance), .preset = "true",
     .doc = "Whether leadership returns to a partition's first replica."},
    {CONTROLLER("leader.imbalance.check.interval.seconds"),
     NUMBER(leader_rebalance_delay_seconds, 0, 1000000), .preset = "30",
     .doc = "How long that replica must have been back in sync before it leads again."},

    /* What a topic can override. */
    {RECORDED("durability"), FIELD(topic_defaults.durability), .type = SETTING_CHOICE,
     .choices = "sync|relaxed", .preset = "sync",
     .doc = "sync: acks=all is answered, and consumers see a record, once every in-sync replica "
            "has it on disk. relaxed: once each has it in memory, as in Kafka."},
    {TOPIC("min.insync.replicas", "min.insync.replicas"),
     NUMBER(topic_defaults.min_isr, 1, INT16_MAX), .allows_minus_one = true, .preset = "-1",
     .doc = "The fewest in-sync replicas with which records are committed. -1: half the "
            "replication factor, rounded up."},
    {TOPIC("unclean.leader.election.enable", "unclean.leader.election.enable"),
     BOOLEAN(topic_defaults.unclean_election), .preset = "false",
     .doc = "Whether a replica that may lack committed records can be elected, losing them."},
    {TOPIC("cleanup.policy", "log.cleanup.policy"), FIELD(topic_defaults.cleanup_policy),
     .type = SETTING_FLAGS, .choices = "compact|delete", .preset = "delete",
     .doc = "compact: only the last record of each key is kept. delete: retention applies."},
    {TOPIC("min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio"),
     FIELD(topic_defaults.min_dirty_ratio), .type = SETTING_RATIO, .preset = "0.5",
     .doc = "A log is compacted when more than this share of its closed segments has never been."},
    {TOPIC("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms"),
     NUMBER(topic_defaults.min_compaction_lag_ms, 0, INT64_MAX), .preset = "0",
     .doc = "A segment is not compacted until its newest record is this old."},
    {TOPIC("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms"),
     NUMBER(topic_defaults.max_compaction_lag_ms, 1, INT64_MAX), .preset = NEVER,
     .doc = "A record that has waited this long is compacted, whatever the ratio."},
    {TOPIC("delete.retention.ms", "log.cleaner.delete.retention.ms"),
     NUMBER(topic_defaults.delete_retention_ms, 0, INT64_MAX), .preset = "86400000",
     .doc = "How long a tombstone is kept after it was first compacted."},
    {TOPIC("retention.ms", "log.retention.ms"),
     .aliases = {{"log.retention.minutes", MINUTE_MS}, {"log.retention.hours", HOUR_MS}},
     NUMBER(topic_defaults.retention_ms, 0, INT64_MAX), .allows_minus_one = true,
     .preset = "604800000",
     .doc = "A segment is deleted once its newest record is this old. -1: never."},
    {TOPIC("retention.bytes", "log.retention.bytes"),
     NUMBER(topic_defaults.retention_bytes, 0, INT64_MAX), .allows_minus_one = true, .preset = "-1",
     .doc = "A partition's oldest segments are deleted down to this size. -1: no limit."},
    {TOPIC("segment.bytes", "log.segment.bytes"),
     NUMBER(topic_defaults.segment_bytes, 1024, INT32_MAX), .preset = "1073741824",
     .doc = "The size at which a new segment is started."},
    {TOPIC("internal.segment.bytes", NULL), NUMBER(topic_defaults.test_segment_bytes, 1, INT32_MAX),
     .derived = "none", .doc = "Replaces `segment.bytes`. Kafka's tests use it for small segments."},
    {TOPIC("segment.ms", "log.roll.ms"), .aliases = {{"log.roll.hours", HOUR_MS}},
     NUMBER(topic_defaults.segment_ms, 1, INT64_MAX), .preset = "604800000",
     .doc = "The age at which a new segment is started."},
    {TOPIC("index.interval.bytes", "log.index.interval.bytes"),
     NUMBER(topic_defaults.index_interval_bytes, 0, INT32_MAX), .preset = "4096",
     .doc = "The bytes of log between two entries of a segment's indexes."},
    {TOPIC("max.message.bytes", "message.max.bytes"),
     NUMBER(topic_defaults.message_max_bytes, 0, INT32_MAX), .preset = "1048588",
     .doc = "The largest record batch that is accepted, both as it was sent and as it is stored."},
    {TOPIC("max.decompressed.message.bytes", "max.decompressed.message.bytes"),
     NUMBER(topic_defaults.decompressed_record_max_bytes, 1, 2147483639), .preset = "2147483639",
     .doc = "A compressed batch is refused if one of its records is larger."},
    {TOPIC("compression.type", "compression.type"), FIELD(topic_defaults.compression.type),
     .type = SETTING_CHOICE, .choices = "producer|uncompressed|gzip|snappy|lz4|zstd",
     .preset = "producer",
     .doc = "The codec of new batches. The leader compresses again those that come in another."},
    {TOPIC("compression.gzip.level", "compression.gzip.level"),
     NUMBER(topic_defaults.compression.gzip_level, 1, 9), .allows_minus_one = true, .preset = "-1",
     .doc = "The level at which a broker compresses with gzip. -1 is 6."},
    {TOPIC("compression.lz4.level", "compression.lz4.level"),
     NUMBER(topic_defaults.compression.lz4_level, 1, 17), .preset = "9",
     .doc = "Likewise for lz4. As in Kafka, 9 is the fast compressor, and all others are slower."},
    {TOPIC("compression.zstd.level", "compression.zstd.level"),
     NUMBER(topic_defaults.compression.zstd_level, -131072, 22), .preset = "3",
     .doc = "Likewise for zstd."},
    {TOPIC("message.timestamp.type", "log.message.timestamp.type"),
     FIELD(topic_defaults.timestamp_type), .type = SETTING_CHOICE,
     .choices = "CreateTime|LogAppendTime", .preset = "CreateTime",
     .doc = "Whose clock new records bear: the producer's, or the leader's. With the latter, the "
            "next two do not apply."},
    {TOPIC("message.timestamp.before.max.ms", "log.message.timestamp.before.max.ms"),
     NUMBER(topic_defaults.timestamp_before_max_ms, 0, INT64_MAX), .preset = NEVER,
     .doc = "A batch is refused if a record's timestamp is further behind the leader's clock."},
    {TOPIC("message.timestamp.after.max.ms", "log.message.timestamp.after.max.ms"),
     NUMBER(topic_defaults.timestamp_after_max_ms, 0, INT64_MAX), .preset = "3600000",
     .doc = "A batch is refused if a record's timestamp is further ahead of the leader's clock."},
    {TOPIC(LEADER_THROTTLED_REPLICAS, NULL),
     REPLICAS("The replicas that `leader.replication.throttled.rate` binds while they lead.")},
    {TOPIC(FOLLOWER_THROTTLED_REPLICAS, NULL),
     REPLICAS("The replicas that `follower.replication.throttled.rate` binds while they follow.")},

    /* Kafka's other topic settings. */
    {TOPIC("message.timestamp.difference.max.ms", "log.message.timestamp.difference.max.ms"),
     FIXED(LONG, NEVER, "Kafka 4 has a setting for each direction instead, and so has Ballast.")},
    {TOPIC("remote.storage.enable", NULL), FIXED(BOOLEAN, "false", NO_TIERS)},
    {TOPIC("remote.log.copy.disable", NULL), INERT(BOOLEAN, "false", NO_TIERS)},
    {TOPIC("remote.log.delete.on.disable", NULL), INERT(BOOLEAN, "false", NO_TIERS)},
    {TOPIC("local.retention.ms", "log.local.retention.ms"), INERT(LONG, "-2", NO_TIERS)},
    {TOPIC("local.retention.bytes", "log.local.retention.bytes"), INERT(LONG, "-2", NO_TIERS)},
    {TOPIC("remote.copy.lag.ms", "log.remote.copy.lag.ms"), INERT(LONG, "0", NO_TIERS)},
    {TOPIC("remote.copy.lag.bytes", "log.remote.copy.lag.bytes"), INERT(LONG, "-1", NO_TIERS)},
    {TOPIC("errors.deadletterqueue.group.enable", NULL), INERT(BOOLEAN, "false", NO_SHARES)},
    {TOPIC("flush.messages", "log.flush.interval.messages"), .asks_for_sync = true,
     INERT(LONG, NEVER, NO_FLUSH_LIMIT)},
    {TOPIC("flush.ms", "log.flush.interval.ms"), .asks_for_sync = true,
     INERT(LONG, NEVER, NO_FLUSH_LIMIT)},
    {TOPIC("file.delete.delay.ms", "log.segment.delete.delay.ms"), INERT(LONG, "60000", NO_LAYOUT)},
    {TOPIC("preallocate", "log.preallocate"), INERT(BOOLEAN, "false", NO_LAYOUT)},
    {TOPIC("segment.index.bytes", "log.index.size.max.bytes"), INERT(INT, "10485760", NO_LAYOUT)},
    {TOPIC("segment.jitter.ms", "log.roll.jitter.ms"), INERT(LONG, "0", NO_LAYOUT)},
    {TOPIC("message.format.version", "log.message.format.version"),
     INERT(TEXT, "3.0-IV1", NO_CONVERSION)},
    {TOPIC("message.downconversion.enable", "log.message.downconversion.enable"),
     INERT(BOOLEAN, "false", NO_CONVERSION)},

    /* Kafka's other settings, of 4.4 and of older releases. */
    {NODE("authorizer.class.name"), FIXED(TEXT, "", NO_SECURITY)},
    {NODE("security.inter.broker.protocol"), FIXED(TEXT, "PLAINTEXT", NO_SECURITY)},
    {NODE("listener.name.*"), FIXED(TEXT, "", "Listeners have no settings of their own.")},
    {NODE("metric.reporters"),
     FIXED(LIST, "org.apache.kafka.common.metrics.JmxReporter", NO_JAVA)},
    {NODE("kafka.metrics.reporters"), FIXED(LIST, "", NO_JAVA)},
    {NODE("create.topic.policy.class.name"), FIXED(TEXT, "", NO_JAVA)},
    {NODE("alter.config.policy.class.name"), FIXED(TEXT, "", NO_JAVA)},
    {NODE("client.quota.callback.class"), FIXED(TEXT, "", NO_JAVA)},
    {NODE("config.providers*"), FIXED(LIST, "", "Write each value in the file itself.")},
    {NODE("confluent.*"), FIXED(TEXT, "", "Ballast has none of Confluent Platform's additions.")},
    {NODE("controller.quorum.auto.join.enable"),
     FIXED(BOOLEAN, "false", "Add a controller with `ballast controller add`.")},
    {NODE("zookeeper.metadata.migration.enable"), FIXED(BOOLEAN, "false", NO_ZOOKEEPER)},
    {BROKER("host.name"), .aliases = {{"port"}}, FIXED(TEXT, "", NO_HOSTS)},
    {BROKER("advertised.host.name"), .aliases = {{"advertised.port"}}, FIXED(TEXT, "", NO_HOSTS)},
    {BROKER("quota.producer.default"), .aliases = {{"quota.consumer.default"}},
     FIXED(LONG, NEVER, NO_QUOTAS)},
    {BROKER("max.connections.per.ip.overrides"),
     FIXED(LIST, "", "`max.connections.per.ip` binds all addresses alike.")},
    {BROKER("max.connection.creation.rate"),
     FIXED(INT, "2147483647", "Limit their number instead, with `max.connections`.")},
    {BROKER("cordoned.log.dirs"), FIXED(LIST, "", "Every data folder takes new logs.")},
    {BROKER("offsets.commit.required.acks"),
     FIXED(INT, "-1", "A commit always waits for the in-sync replicas.")},
    {NODE("ssl.*"), INERT(TEXT, NULL, NO_LOGINS)},
    {NODE("sasl.kerberos.min.time.before.relogin"), .is_dynamic = true,
     INERT(LONG, "60000", NO_LOGINS)},
    {NODE("sasl.*"), INERT(TEXT, NULL, NO_LOGINS)},
    {NODE("super.users"), .aliases = {{"allow.everyone.if.no.acl.found"}},
     INERT(TEXT, NULL, NO_LOGINS)},
    {NODE("principal.builder.class"), .aliases = {{"security.providers"}, {"early.start.listeners"}},
     INERT(TEXT, NULL, NO_LOGINS)},
    {NODE("connection.failed.authentication.delay.ms"), .aliases = {{"connections.max.reauth.ms"}},
     INERT(LONG, NULL, NO_LOGINS)},
    {NODE("delegation.token.*"), INERT(TEXT, NULL, NO_LOGINS)},
    {NODE("password.encoder.*"), INERT(TEXT, NULL, NO_LOGINS)},
    {NODE("zookeeper.*"), INERT(TEXT, NULL, NO_ZOOKEEPER)},
    {NODE("broker.id.generation.enable"),
     .aliases = {{"reserved.broker.max.id"}, {"control.plane.listener.name"}},
     INERT(TEXT, NULL, NO_ZOOKEEPER)},
    {NODE("num.io.threads"), .is_dynamic = true, INERT(INT, "8", NO_THREADS)},
    {NODE("background.threads"), .is_dynamic = true, INERT(INT, "10", NO_THREADS)},
    {NODE("num.recovery.threads.per.data.dir"), .is_dynamic = true, INERT(INT, "2", NO_THREADS)},
    {BROKER("num.replica.fetchers"), .is_dynamic = true, INERT(INT, "1", NO_FETCHERS)},
    {BROKER("remote.log.storage.system.enable"), FIXED(BOOLEAN, "false", NO_TIERS)},
    {NODE("inter.broker.protocol.version"), INERT(TEXT, NULL, "Nodes speak their own protocol.")},
    {NODE("queued.max.requests"), INERT(INT, NULL, NO_THREADS)},
    {NODE("socket.send.buffer.bytes"), INERT(INT, NULL, NO_BUFFERS)},
    {NODE("socket.receive.buffer.bytes"), INERT(INT, NULL, NO_BUFFERS)},
    {NODE("socket.listen.backlog.size"), INERT(INT, NULL, NO_BUFFERS)},
    {BROKER("replica.fetch.*"), INERT(TEXT, NULL, NO_FETCHERS)},
    {BROKER("replica.socket.*"), INERT(TEXT, NULL, NO_FETCHERS)},
    {BROKER("num.replica.alter.log.dirs.threads"), INERT(INT, NULL, NO_THREADS)},
    {BROKER("replication.quota.window.*"), INERT(INT, NULL, NO_WINDOWS)},
    {BROKER("controlled.shutdown.max.retries"), INERT(INT, NULL, NO_RETRIES)},
    {BROKER("controlled.shutdown.retry.backoff.ms"), INERT(LONG, NULL, NO_RETRIES)},
    {NODE("controller.socket.timeout.ms"), INERT(INT, NULL, NO_RETRIES)},
    {NODE("request.timeout.ms"), INERT(INT, NULL, NO_RETRIES)},
    {BROKER("fetch.purgatory.purge.interval.requests"), INERT(INT, NULL, NO_PURGATORY)},
    {BROKER("producer.purgatory.purge.interval.requests"), INERT(INT, NULL, NO_PURGATORY)},
    {NODE("metrics.*"), INERT(TEXT, NULL, NO_METRICS)},
    {BROKER("replica.high.watermark.checkpoint.interval.ms"), INERT(LONG, NULL, NO_LAYOUT)},
    {BROKER("log.flush.scheduler.interval.ms"),
     .aliases = {{"log.flush.offset.checkpoint.interval.ms"},
                 {"log.flush.start.offset.checkpoint.interval.ms"}},
     INERT(TEXT, NULL, NO_FLUSH)},
    {BROKER("log.cleaner.threads"), .aliases = {{"log.cleaner.io.buffer.*"}},
     INERT(TEXT, NULL, NO_CLEANER)},
    {BROKER("offsets.load.buffer.size"), INERT(INT, NULL, NO_BUFFERS)},
    {BROKER("group.consumer.assignor.offload.enable"), INERT(BOOLEAN, NULL, NO_THREADS)},
    {BROKER("group.consumer.regex.refresh.interval.ms"),
     INERT(INT, NULL, "A regular expression is matched again whenever the topics change.")},
    {BROKER("transaction.*"), INERT(TEXT, NULL, NO_TRANSACTIONS)},
    {BROKER("transactional.id.expiration.ms"), INERT(INT, NULL, NO_TRANSACTIONS)},
    {BROKER("share.coordinator.*"), INERT(TEXT, NULL, NO_SHARES)},
    {BROKER("group.share.*"), INERT(TEXT, NULL, NO_SHARES)},
    {BROKER("share.fetch.*"), .aliases = {{"errors.deadletterqueue.*"}},
     INERT(TEXT, NULL, NO_SHARES)},
    {BROKER("group.streams.*"), INERT(TEXT, NULL, "Streams groups are not built.")},
    {BROKER("group.coordinator.*"), INERT(TEXT, NULL, NO_THREADS)},
    {BROKER("max.request.partition.size.limit"),
     INERT(INT, NULL, "It only sizes the pages of DescribeTopicPartitions.")},
    {BROKER("log.roll.jitter.hours"), INERT(INT, NULL, NO_LAYOUT)},
    {BROKER("offsets.topic.compression.codec"), INERT(INT, NULL, NO_LAYOUT)},
    {BROKER("add.partitions.to.txn.*"), INERT(INT, NULL, NO_TRANSACTIONS)},
    {BROKER("remote.*"), .aliases = {{"rsm.config.*"}, {"rlmm.config.*"}},
     INERT(TEXT, NULL, NO_TIERS)},
    {BROKER("follower.fetch.last.tiered.offset.enable"), INERT(BOOLEAN, NULL, NO_TIERS)},
    {BROKER("alter.log.dirs.replication.quota.window.*"), INERT(INT, NULL, NO_WINDOWS)},
    {NODE("quota.window.*"), .aliases = {{"controller.quota.window.*"}},
     INERT(INT, NULL, NO_QUOTAS)},
    {BROKER("delete.records.purgatory.purge.interval.requests"), INERT(INT, NULL, NO_PURGATORY)},
    {BROKER("log.initial.task.delay.ms"), .aliases = {{"producer.id.expiration.check.interval.ms"}},
     INERT(LONG, NULL, NO_LAYOUT)},
    {BROKER("log.dir.failure.timeout.ms"), INERT(LONG, NULL, "`disk.stall.max.ms` covers it.")},
    {NODE("initial.broker.registration.timeout.ms"),
     .aliases = {{"server.max.startup.time.ms"}, {"socket.connection.setup.*"}},
     INERT(LONG, NULL, NO_RETRIES)},
    {NODE("kafka.metrics.*"), .aliases = {{"auto.include.jmx.reporter"}, {"telemetry.max.bytes"}},
     INERT(TEXT, NULL, NO_METRICS)},
    {NODE("controller.performance.*"), INERT(LONG, NULL, NO_METRICS)},
    {NODE("metadata.log.max.*"), .aliases = {{"metadata.log.segment.*"}, {"metadata.max.*"}},
     INERT(LONG, NULL, NO_METADATA_LOG)},
    {NODE("internal.metadata.*"), INERT(LONG, NULL, NO_METADATA_LOG)},
    {NODE("unstable.*"), INERT(BOOLEAN, NULL, "Every version that is built is served.")},
    {NODE("unclean.leader.election.interval.ms"),
     INERT(LONG, NULL, "An election that is allowed is held at once.")},
    {NODE("controller.quorum.append.linger.ms"),
     .aliases = {{"controller.quorum.election.backoff.max.ms"}},
     INERT(INT, NULL, NO_PACING)},
    {NODE("controller.quorum.request.timeout.ms"),
     .aliases = {{"controller.quorum.retry.backoff.ms"}, {"controller.quorum.fetch.*"}},
     INERT(INT, NULL, NO_PACING)},
    {NODE("leader.imbalance.per.broker.percentage"),
     INERT(INT, NULL, "Each partition returns to its first replica by itself.")},
};
/* clang-format on */

struct setting_table setting_table(void)
{
    return (struct setting_table){rows, COUNT_OF(rows)};
}
