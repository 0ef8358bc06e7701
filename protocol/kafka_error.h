/* Kafka's error codes. The enum, the names and the texts all come from this one table. */
#pragma once

#define KAFKA_ERRORS(X)                                                                            \
    X(UNKNOWN_SERVER_ERROR, -1, "the server met an unexpected fault")                              \
    X(NONE, 0, "no error")                                                                         \
    X(OFFSET_OUT_OF_RANGE, 1, "the offset is outside the log")                                     \
    X(CORRUPT_MESSAGE, 2, "a record batch is damaged")                                             \
    X(UNKNOWN_TOPIC_OR_PARTITION, 3, "no such topic or partition")                                 \
    X(INVALID_FETCH_SIZE, 4, "the fetch size is invalid")                                          \
    X(LEADER_NOT_AVAILABLE, 5, "the partition has no leader at present")                           \
    X(NOT_LEADER_OR_FOLLOWER, 6, "this broker cannot serve the partition")                         \
    X(REQUEST_TIMED_OUT, 7, "the request timed out")                                               \
    X(BROKER_NOT_AVAILABLE, 8, "the broker is not available")                                      \
    X(REPLICA_NOT_AVAILABLE, 9, "the replica is not available")                                    \
    X(MESSAGE_TOO_LARGE, 10, "a record batch is over the size limit")                              \
    X(STALE_CONTROLLER_EPOCH, 11, "a newer controller has taken office")                           \
    X(OFFSET_METADATA_TOO_LARGE, 12, "the offset's metadata is too large")                         \
    X(NETWORK_EXCEPTION, 13, "the connection closed before the answer")                            \
    X(COORDINATOR_LOAD_IN_PROGRESS, 14, "the coordinator is still loading")                        \
    X(COORDINATOR_NOT_AVAILABLE, 15, "there is no coordinator at present")                         \
    X(NOT_COORDINATOR, 16, "this broker is not the coordinator")                                   \
    X(INVALID_TOPIC_EXCEPTION, 17, "the topic is invalid for this request")                        \
    X(RECORD_LIST_TOO_LARGE, 18, "a record batch is larger than a segment")                        \
    X(NOT_ENOUGH_REPLICAS, 19, "too few replicas are in sync")                                     \
    X(NOT_ENOUGH_REPLICAS_AFTER_APPEND, 20, "appended, but too few replicas in sync")              \
    X(INVALID_REQUIRED_ACKS, 21, "acks must be -1, 0 or 1")                                        \
    X(ILLEGAL_GENERATION, 22, "the group is in another generation")                                \
    X(INCONSISTENT_GROUP_PROTOCOL, 23, "the members share no protocol")                            \
    X(INVALID_GROUP_ID, 24, "the group id is invalid")                                             \
    X(UNKNOWN_MEMBER_ID, 25, "the group has no such member")                                       \
    X(INVALID_SESSION_TIMEOUT, 26, "the session timeout is out of range")                          \
    X(REBALANCE_IN_PROGRESS, 27, "the group is rebalancing")                                       \
    X(INVALID_COMMIT_OFFSET_SIZE, 28, "the offset commit is too large")                            \
    X(TOPIC_AUTHORIZATION_FAILED, 29, "access to the topic is denied")                             \
    X(GROUP_AUTHORIZATION_FAILED, 30, "access to the group is denied")                             \
    X(CLUSTER_AUTHORIZATION_FAILED, 31, "access to the cluster is denied")                         \
    X(INVALID_TIMESTAMP, 32, "a timestamp is out of range")                                        \
    X(UNSUPPORTED_SASL_MECHANISM, 33, "the SASL mechanism is not supported")                       \
    X(ILLEGAL_SASL_STATE, 34, "the request does not fit the login's state")                        \
    X(UNSUPPORTED_VERSION, 35, "the request's version is not supported")                           \
    X(TOPIC_ALREADY_EXISTS, 36, "the topic already exists")                                        \
    X(INVALID_PARTITIONS, 37, "the number of partitions is invalid")                               \
    X(INVALID_REPLICATION_FACTOR, 38, "the replication factor is invalid")                         \
    X(INVALID_REPLICA_ASSIGNMENT, 39, "the replica assignment is invalid")                         \
    X(INVALID_CONFIG, 40, "a setting is invalid")                                                  \
    X(NOT_CONTROLLER, 41, "this is not the active controller")                                     \
    X(INVALID_REQUEST, 42, "the request is invalid")                                               \
    X(UNSUPPORTED_FOR_MESSAGE_FORMAT, 43, "the message format is not supported")                   \
    X(POLICY_VIOLATION, 44, "the request breaks a policy")                                         \
    X(OUT_OF_ORDER_SEQUENCE_NUMBER, 45, "the producer's sequence has a gap")                       \
    X(DUPLICATE_SEQUENCE_NUMBER, 46, "the producer repeated a sequence")                           \
    X(INVALID_PRODUCER_EPOCH, 47, "the producer's epoch is old")                                   \
    X(INVALID_TXN_STATE, 48, "the transaction's state forbids this")                               \
    X(INVALID_PRODUCER_ID_MAPPING, 49, "the producer id is not this transaction's")                \
    X(INVALID_TRANSACTION_TIMEOUT, 50, "the transaction timeout is too long")                      \
    X(CONCURRENT_TRANSACTIONS, 51, "the transaction is being updated")                             \
    X(TRANSACTION_COORDINATOR_FENCED, 52, "there is a newer coordinator")                          \
    X(TRANSACTIONAL_ID_AUTHORIZATION_FAILED, 53, "the transactional id is denied")                 \
    X(SECURITY_DISABLED, 54, "security is turned off")                                             \
    X(OPERATION_NOT_ATTEMPTED, 55, "the operation was not attempted")                              \
    X(STORAGE_ERROR, 56, "the log's disk has failed")                                              \
    X(LOG_DIR_NOT_FOUND, 57, "no such data folder")                                                \
    X(SASL_AUTHENTICATION_FAILED, 58, "authentication failed")                                     \
    X(UNKNOWN_PRODUCER_ID, 59, "the producer is not known")                                        \
    X(REASSIGNMENT_IN_PROGRESS, 60, "the partition is being reassigned")                           \
    X(NON_EMPTY_GROUP, 68, "the group still has members")                                          \
    X(GROUP_ID_NOT_FOUND, 69, "no such group")                                                     \
    X(FETCH_SESSION_ID_NOT_FOUND, 70, "no such fetch session")                                     \
    X(INVALID_FETCH_SESSION_EPOCH, 71, "the fetch session is at another epoch")                    \
    X(LISTENER_NOT_FOUND, 72, "the leader has no such listener")                                   \
    X(TOPIC_DELETION_DISABLED, 73, "deleting topics is turned off")                                \
    X(FENCED_LEADER_EPOCH, 74, "the request's leader epoch is old")                                \
    X(UNKNOWN_LEADER_EPOCH, 75, "the leader epoch is newer than the broker's")                     \
    X(UNSUPPORTED_COMPRESSION_TYPE, 76, "the compression type is not supported")                   \
    X(STALE_BROKER_EPOCH, 77, "the broker has registered again since")                             \
    X(OFFSET_NOT_AVAILABLE, 78, "the new leader's offsets are not settled")                        \
    X(MEMBER_ID_REQUIRED, 79, "join again with the given member id")                               \
    X(PREFERRED_LEADER_NOT_AVAILABLE, 80, "the preferred leader cannot lead")                      \
    X(GROUP_MAX_SIZE_REACHED, 81, "the group is full")                                             \
    X(FENCED_INSTANCE_ID, 82, "another member has this instance id")                               \
    X(ELIGIBLE_LEADERS_NOT_AVAILABLE, 83, "no replica is fit to lead")                             \
    X(ELECTION_NOT_NEEDED, 84, "the partition needs no election")                                  \
    X(NO_REASSIGNMENT_IN_PROGRESS, 85, "the partition is not being reassigned")                    \
    X(GROUP_SUBSCRIBED_TO_TOPIC, 86, "the group is consuming the topic")                           \
    X(INVALID_RECORD, 87, "a record failed validation")                                            \
    X(UNSTABLE_OFFSET_COMMIT, 88, "an offset commit is still pending")                             \
    X(THROTTLING_QUOTA_EXCEEDED, 89, "a quota is used up")                                         \
    X(PRODUCER_FENCED, 90, "a newer producer has this transactional id")                           \
    X(RESOURCE_NOT_FOUND, 91, "no such resource")                                                  \
    X(DUPLICATE_RESOURCE, 92, "a resource is named twice")                                         \
    X(UNACCEPTABLE_CREDENTIAL, 93, "the credential is not acceptable")                             \
    X(INCONSISTENT_VOTER_SET, 94, "the controllers disagree on the voters")                        \
    X(INVALID_UPDATE_VERSION, 95, "the update was based on an old version")                        \
    X(UNKNOWN_TOPIC_ID, 100, "no topic has this id")                                               \
    X(DUPLICATE_BROKER_REGISTRATION, 101, "another broker is using this id")                       \
    X(BROKER_ID_NOT_REGISTERED, 102, "the broker is not registered")                               \
    X(INCONSISTENT_TOPIC_ID, 103, "the topic's id is not the log's")                               \
    X(INCONSISTENT_CLUSTER_ID, 104, "the peer belongs to another cluster")                         \
    X(TRANSACTIONAL_ID_NOT_FOUND, 105, "no such transactional id")                                 \
    X(FETCH_SESSION_TOPIC_ID_ERROR, 106, "the fetch session's topic ids changed")                  \
    X(INELIGIBLE_REPLICA, 107, "a replica may not join the in-sync set")                           \
    X(NEW_LEADER_ELECTED, 108, "the update also moved the leadership")                             \
    X(FENCED_MEMBER_EPOCH, 110, "the member must give up its partitions and rejoin")               \
    X(UNRELEASED_INSTANCE_ID, 111, "a member is still using this instance id")                     \
    X(UNSUPPORTED_ASSIGNOR, 112, "the group has no such assignor")                                 \
    X(STALE_MEMBER_EPOCH, 113, "the member's epoch is old")                                        \
    X(MISMATCHED_ENDPOINT_TYPE, 114, "this endpoint is of another type")                           \
    X(UNSUPPORTED_ENDPOINT_TYPE, 115, "the endpoint type is not supported")                        \
    X(UNKNOWN_CONTROLLER_ID, 116, "no such controller")                                            \
    X(INVALID_REGISTRATION, 119, "the registration is invalid")                                    \
    X(TRANSACTION_ABORTABLE, 120, "the transaction can only be aborted")                           \
    X(INVALID_REGULAR_EXPRESSION, 128, "the regular expression is invalid")                        \
    X(REBOOTSTRAP_REQUIRED, 129, "another broker has this address now")

/* A decoded value may be any 16-bit number, listed or not. */
enum kafka_error {
#define KAFKA_ERROR_ENUMERATOR(name, code, text) KAFKA_##name = (code),
    KAFKA_ERRORS(KAFKA_ERROR_ENUMERATOR)
#undef KAFKA_ERROR_ENUMERATOR
};

/* As Kafka's tools print it, such as "NOT_CONTROLLER". Static text, for unlisted codes too. */
const char *kafka_error_name(enum kafka_error error);

/* What it means, in a few lower-case words. */
const char *kafka_error_text(enum kafka_error error);
