"""Where Ballast answers otherwise on purpose. Any other difference is a fault."""

import re
from dataclasses import dataclass

from tests.differential.codec import ROOT
from tests.differential.comparison import ABSENT

ANY = object()

# The pages that list differences, and the heading from which each does so.
LISTINGS = {
    "docs/compatibility.md": "## What is not built",
    "docs/transactions.md": "## Differences from Kafka",
}


@dataclass(frozen=True)
class Difference:
    subject: str
    """The first cell of its row in one of LISTINGS."""
    check: str
    """As "API|API: LABEL", where the label is a regular expression."""
    path: str
    """A regular expression for the end of the field's path."""
    ballast: object = ANY
    kafka: object = ANY

    @property
    def apis(self):
        return set(self.check.partition(": ")[0].split("|"))

    def covers(self, discrepancy):
        api, _, label = discrepancy.check.partition(": ")
        return bool(
            api in self.apis
            and re.fullmatch(self.check.partition(": ")[2], label)
            and re.search(f"(?:{self.path})$", discrepancy.path)
            and self.ballast in (ANY, discrepancy.ballast)
            and self.kafka in (ANY, discrepancy.kafka)
        )


def unlisted_subjects():
    tables = "".join(
        (ROOT / page).read_text(encoding="utf-8").partition(heading)[2]
        for page, heading in LISTINGS.items()
    )
    listed = set(re.findall(r"^\| (.*?) \|", tables, re.MULTILINE))
    return sorted({each.subject for each in DIFFERENCES} - listed)


def absent_apis(subject, *keys):
    path = rf"api_keys\[({'|'.join(map(str, keys))})\]"
    return Difference(subject, "ApiVersions: the list", path, ABSENT)


def refused(subject, check, ballast, kafka):
    return Difference(subject, check, "error_code", ballast, kafka)


UNKNOWN_SERVER_ERROR = -1
NONE = 0
CORRUPT_MESSAGE = 2
UNKNOWN_TOPIC_OR_PARTITION = 3
NOT_LEADER_OR_FOLLOWER = 6
INVALID_TOPIC_EXCEPTION = 17
UNKNOWN_MEMBER_ID = 25
CLUSTER_AUTHORIZATION_FAILED = 31
INVALID_TIMESTAMP = 32
INVALID_CONFIG = 40
INVALID_REQUEST = 42
INVALID_TXN_STATE = 48
INVALID_RECORD = 87
UNSTABLE_OFFSET_COMMIT = 88
PRODUCER_FENCED = 90
DUPLICATE_RESOURCE = 92

ALTERING = "AlterConfigs|IncrementalAlterConfigs"
SHOWING_SETTINGS = "CreateTopics|DescribeConfigs: .*"
LOGGERS = "Settings of loggers and client metrics"
REPEATS = (
    "Mentions of one resource in DescribeConfigs, partition in DescribeProducers, "
    "or group in OffsetFetch"
)
ODD_BATCHES = (
    "A batch with bytes after it, gaps in its records' offsets, the `LogAppendTime` flag, "
    "or a producer id without an epoch"
)
READ_AT_START = (
    "Setting an unknown name on a running broker, or one that is "
    "[read only at start](settings.md#changing-settings-in-a-running-cluster)"
)
UNREADABLE = "A batch that cannot be decompressed, or whose format is above 2"
AT_FOLLOWER = "A consumer's Fetch at a follower"
BROKER_SETTINGS = "The settings that a broker is described with"
RANGES = "The ranges of `segment.bytes` and `retention.bytes`"

DIFFERENCES = [
    # What is not built.
    absent_apis("Delegation tokens", *range(38, 42)),
    absent_apis("Share groups, streams groups", *range(76, 80), *range(83, 95)),
    absent_apis("Changes to KRaft's features, voters and brokers", 57, 64, 80, 81),
    Difference("Record formats 0 and 1", "Produce: a version for the old.*", "connection", ABSENT),
    # Users.
    refused(
        "Both mechanisms of a user in one AlterUserScramCredentials",
        "AlterUserScramCredentials: both mechanisms",
        NONE,
        DUPLICATE_RESOURCE,
    ),
    # The cluster.
    Difference(
        "Versions that Kafka 4 has dropped",
        "ApiVersions: the list",
        r"api_keys\[(2|8|19|20|29|30|31|32|35)\]\.min_version",
    ),
    Difference("Features in ApiVersions", "ApiVersions: the list", r"_features\[.*"),
    refused(
        "A client's software name or version with odd characters, in ApiVersions",
        "ApiVersions: an odd name",
        NONE,
        INVALID_REQUEST,
    ),
    refused(
        "Metadata that creates a topic",
        "Metadata: a topic to create",
        NONE,
        UNKNOWN_TOPIC_OR_PARTITION,
    ),
    Difference("A topic id in Metadata 10 and 11", "Metadata: .* id, before version 12", ".*"),
    refused(
        "Adding partitions to `__consumer_offsets` or `__transaction_state`",
        "CreatePartitions: an internal topic",
        INVALID_REQUEST,
        NONE,
    ),
    refused(
        "An empty name in DescribeTopicPartitions",
        "DescribeTopicPartitions: an empty name",
        INVALID_TOPIC_EXCEPTION,
        UNKNOWN_SERVER_ERROR,
    ),
    refused(
        REPEATS, "DescribeConfigs|DescribeProducers|OffsetFetch: a repeat", INVALID_REQUEST, NONE
    ),
    # Groups.
    refused(
        "A heartbeat at epoch 0 with neither a rebalance timeout nor owned partitions",
        "ConsumerGroupHeartbeat: a partial join",
        UNKNOWN_MEMBER_ID,
        INVALID_REQUEST,
    ),
    Difference(
        "Mentions of one group in DescribeGroups or ConsumerGroupDescribe",
        "DescribeGroups|ConsumerGroupDescribe: a repeat",
        "'",
        ABSENT,
    ),
    Difference(
        "The heartbeat interval with `group.protocol=consumer`",
        "ConsumerGroupHeartbeat|DescribeConfigs: .*",
        r"heartbeat_interval_ms|\[consumer.heartbeat.interval.ms\].value",
    ),
    Difference(
        "Default `group.consumer.assignment.interval.ms`",
        "DescribeConfigs: all of a group",
        r"\[consumer.assignment.interval.ms\].value",
        "0",
    ),
    # Records.
    refused(
        ODD_BATCHES, "Produce: bytes after the batch|gaps in plain offsets", INVALID_RECORD, NONE
    ),
    refused(ODD_BATCHES, "Produce: gaps in compressed.*", INVALID_RECORD, UNKNOWN_SERVER_ERROR),
    refused(ODD_BATCHES, "Produce: the LogAppendTime flag", INVALID_TIMESTAMP, NONE),
    refused(UNREADABLE, "Produce: bad gzip|an unknown codec", INVALID_RECORD, UNKNOWN_SERVER_ERROR),
    refused(UNREADABLE, "Produce: an unknown magic", INVALID_RECORD, CORRUPT_MESSAGE),
    Difference(
        "The log's start, in the refusal of an invalid batch",
        "Produce: .*(records|count|control batch|without a sequence|far ahead|compaction)",
        "log_start_offset",
        -1,
    ),
    Difference(
        "A timestamp out of the topic's bounds",
        "Produce: a time far ahead",
        r"record_errors\[1\]",
        ABSENT,
    ),
    refused(AT_FOLLOWER, "Fetch: a follower", NOT_LEADER_OR_FOLLOWER, NONE),
    Difference(AT_FOLLOWER, "Fetch: a follower", r"node_endpoints\[2\]", kafka=ABSENT),
    Difference("A partition named twice in ListOffsets", "ListOffsets: a repeat", "error_code|'"),
    Difference("A Fetch with a replica id", "Fetch: a replica's id", "connection", "closed"),
    refused(
        "A Fetch with a replica id", "Fetch: a replica's id", CLUSTER_AUTHORIZATION_FAILED, NONE
    ),
    # Transactions.
    Difference(
        "AddPartitionsToTxn 4 and 5", "ApiVersions: the list", r"api_keys\[24\]\.max_version", 3
    ),
    refused(
        "A stable OffsetFetch, when a plain commit has followed a pending one",
        "OffsetFetch: a plain commit after a pending one",
        NONE,
        UNSTABLE_OFFSET_COMMIT,
    ),
    refused(
        "A version 2 commit from the epoch before an abort, as after a timeout",
        "EndTxn: an abort, and then the opposite|a commit after the timeout",
        PRODUCER_FENCED,
        INVALID_TXN_STATE,
    ),
    Difference(
        "The log's start, in the refusal of a batch that is in no open transaction",
        "Produce: a transactional batch|in a transaction: .*",
        "log_start_offset",
        kafka=-1,
    ),
    # Settings.
    Difference(
        "Default `min.insync.replicas`",
        SHOWING_SETTINGS,
        r"configs\[min.insync.replicas\]\.(value|config_source|synonyms\[[345]\].*)",
    ),
    Difference(
        "The settings that a topic is described with",
        SHOWING_SETTINGS,
        r"configs\[(durability|message\.(format.version|downconversion.enable|timestamp.diff.*))\]",
        kafka=ABSENT,
    ),
    Difference(BROKER_SETTINGS, "DescribeConfigs: the types", ".*", ABSENT),
    Difference(BROKER_SETTINGS, "DescribeConfigs: the types", ".*", kafka=ABSENT),
    Difference(
        "The default among a setting's synonyms",
        "DescribeConfigs|IncrementalAlterConfigs: synonyms|the value of a broker",
        r"configs\[((retention|segment|segment.jitter|flush).ms|replica.alter.*)\]\.synonyms\[5\]",
        kafka=ABSENT,
    ),
    refused(RANGES, f"{ALTERING}: segment.bytes=2000", NONE, INVALID_CONFIG),
    refused(RANGES, f"{ALTERING}: retention.bytes=-2", INVALID_CONFIG, NONE),
    refused(READ_AT_START, f"{ALTERING}: a broker's unknown setting", INVALID_REQUEST, NONE),
    refused(
        "An unknown operation in IncrementalAlterConfigs",
        "IncrementalAlterConfigs: an unknown operation",
        INVALID_REQUEST,
        UNKNOWN_SERVER_ERROR,
    ),
    refused(LOGGERS, "DescribeConfigs: a logger|client metrics", INVALID_REQUEST, NONE),
    Difference(LOGGERS, "ListConfigResources: loggers", r"config_resources\[\d\]", ABSENT),
    refused("Settings of groups", f"{ALTERING}: a share group's setting", INVALID_CONFIG, NONE),
    Difference(
        "Settings of groups",
        "DescribeConfigs: all of a group",
        r"configs\[(share|streams|errors)\..*\]",
        ABSENT,
    ),
]
