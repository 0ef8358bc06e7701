/* A node's file: what it may look like, and what is said when it is wrong. */
#include "tests/unit/common/settings/parsing.h"

START_TEST(the_defaults_are_the_safe_ones)
{
    struct settings settings = parse(BROKER);
    ck_assert_uint_eq(settings.listeners.count, 1);
    ck_assert(address_is_loopback(&settings.listeners.items[0].address));
    ck_assert_int_eq(settings.topic_defaults.durability, DURABILITY_SYNC);
    ck_assert(!settings.topic_defaults.unclean_election);
    ck_assert_int_eq(settings.session_timeout_ms, 1000);
    ck_assert_ptr_null(settings.rack.data);
    settings_deinit(&settings);
}
END_TEST

START_TEST(heartbeats_follow_the_session_timeout)
{
    struct settings settings = parse(BROKER "broker.session.timeout.ms=300");
    ck_assert_int_eq(settings.heartbeat_interval_ms, 30);
    settings_deinit(&settings);
}
END_TEST

START_TEST(of_several_names_the_finest_unit_counts)
{
    const char *const texts[] = {
        BROKER "log.retention.hours=2",
        BROKER "log.retention.hours=9\nlog.retention.minutes=120",
        BROKER "log.retention.ms=7200000\nlog.retention.minutes=9",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct settings settings = parse(texts[i]);
        ck_assert_int_eq(settings.topic_defaults.retention_ms, 7200000);
        settings_deinit(&settings);
    }
    struct settings settings = parse(BROKER "log.retention.hours=-1");
    ck_assert_int_eq(settings.topic_defaults.retention_ms, -1);
    settings_deinit(&settings);
}
END_TEST

START_TEST(escapes_are_those_of_java)
{
    struct settings settings = parse(BROKER "broker.rack=a\\\\b\\:\\u00e9\\ud83d\\ude00=é");
    ck_assert_str_eq(settings.rack.data, "a\\b:é😀=é");
    settings_deinit(&settings);
}
END_TEST

START_TEST(utf16_is_refused_by_name)
{
    struct settings settings;
    struct error err;
    ck_assert(!settings_parse(&settings, "file", BYTES("\xff\xfen\0o\0"), &err));
    ck_assert_ptr_nonnull(strstr(err.message, "save it as UTF-8"));
    settings_deinit(&settings);
}
END_TEST

START_TEST(settings_without_effect_are_named)
{
    struct settings settings =
        parse(CONTROLLER "num.io.threads=8\nnum.partitions=3\ndisk.stall.max.ms=900\nlog.dir=/old");
    struct string report = report_of(&settings);
    ck_assert_str_eq(report.data, "these settings in file have no effect on this controller: "
                                  "num.io.threads, num.partitions, log.dir");
    string_deinit(&report);
    settings_deinit(&settings);
}
END_TEST

SUITE(settings, the_defaults_are_the_safe_ones, heartbeats_follow_the_session_timeout,
      of_several_names_the_finest_unit_counts, escapes_are_those_of_java, utf16_is_refused_by_name,
      settings_without_effect_are_named)

static const char *const spellings[] = {
    BROKER "num.partitions=12",
    "\xef\xbb\xbfnum.partitions=12\n" BROKER,
    "\xef\xbb\xbf# A comment.\r\n\r\nnum.partitions=12\r\n" BROKER,
    "num.partitions=12\r" BROKER,
    BROKER "\n  \t\n \tnum.partitions \t=  12 \t\n\n",
    BROKER "num.partitions: 12\n",
    BROKER "num.partitions 12\n",
    BROKER "num.partitions=1\\\r\n     2\n",
    BROKER "num.partitions=12\\",
    BROKER "! A comment is not continued.\\\nnum.partitions=12\n",
    BROKER "num.partitions=12\nnum.partitions = 12\n",
};

START_TEST(every_spelling_reads_alike)
{
    struct settings settings = parse(spellings[_i]);
    ck_assert_int_eq(settings.default_partition_count, 12);
    ck_assert_str_eq(settings.data_path.data, "/data");
    settings_deinit(&settings);
}
END_TEST

LOOP_SUITE(spellings, (int)COUNT_OF(spellings), every_spelling_reads_alike)

static const struct {
    const char *text;
    const char *complaint; /* How it starts. */
} mistakes[] = {
    {BROKER "num.partitons=3",
     "file:5: unknown setting \"num.partitons\"; the nearest known name is num.partitions"},
    {"#\r\n\r\nNODE_ID=1",
     "file:3: unknown setting \"NODE_ID\"; the nearest known name is node.id"},
    {BROKER "segment.ms=1",
     "file:5: unknown setting \"segment.ms\"; the nearest known name is log.roll.ms"},
    {"a=\\\n b\nnode.id=1\nnode.id=2", "file:4: node.id has another value on line 3"},
    {"process.roles=broker", "file: node.id is required"},
    {"process.roles=broker,witness", "file:1: process.roles must be broker, controller or"},
    {BROKER "num.partitions=0", "file:5: num.partitions must be a whole number, 1 to 100000"},
    {BROKER "num.partitions=100001", "file:5: num.partitions must be"},
    {BROKER "num.partitions=", "file:5: num.partitions must be"},
    {BROKER "num.partitions=3 # x",
     "file:5: num.partitions must be a whole number, 1 to 100000, not \"3 # x\" (a comment"},
    {BROKER "log.retention.hours=9223372036854775807", "file:5: log.retention.hours must be"},
    {BROKER "delete.topic.enable=yes", "file:5: delete.topic.enable must be false or true"},
    {BROKER "num.io.threads=many", "file:5: num.io.threads must be a whole number"},
    {BROKER "broker.rack=\"a\"", "file:5: broker.rack must be written without quotes"},
    {BROKER "broker.rack=a # b", "file:5: broker.rack is followed by a comment"},
    {BROKER "broker.rack=C:\\users", "file:5: a backslash and a u"},
    {BROKER "log.cleaner.enabled=false", "file:5: unknown setting"},
    {BROKER "log.flush.interval.message=1", "file:5: unknown setting"},
    {BROKER "broker.id=2", "file:5: broker.id differs from node.id"},
    {BROKER "log.cleanup.policy=shred", "file:5: log.cleanup.policy must be a list of compact or"},
    {BROKER "log.flush.interval.ms=5\ndurability=relaxed",
     "file:5: log.flush.interval.ms cannot be honoured with durability=relaxed"},
    {BROKER "authorizer.class.name=A", "file:5: authorizer.class.name can only be org.apache"},
    {BROKER "authorizer.class.name=" STANDARD_AUTHORIZER,
     "file:5: authorizer.class.name needs at least one of super.users"},
    {BROKER "super.users= ; \nauthorizer.class.name=" STANDARD_AUTHORIZER,
     "file:6: authorizer.class.name needs at least one of super.users"},
    {BROKER "super.users=User:ann;bob", "file:5: super.users is written as User:NAME;User:NAME"},
    {BROKER "super.users=User:ann, User:bob", "file:5: super.users takes ';' between users"},
    {BROKER "super.users=User:*", "file:5: super.users takes no wildcard"},
    {BROKER "allow.everyone.if.no.acl.found=true", "file:5: allow.everyone.if.no.acl.found "},
    {BROKER "advertised.port=1", "file:5: advertised.port is not supported, so remove it. Write"},
    {BROKER "replica.selector.class=Mine",
     "file:5: replica.selector.class must be nothing or org."},
    {"node.id=1", "file: log.dirs is required"},
    {"node.id=1\nlog.dirs=/a", "file: controller.quorum.voters is required"},
    {"broker.id=1\nlog.dirs=/a\nzookeeper.connect=z:1",
     "file:3: zookeeper.connect names ZooKeeper"},
    {"node.id=1\nlog.dirs=/a\ncontroller.quorum.bootstrap.servers=a",
     "file:3: controller.quorum.bootstrap.servers must list"},
    {"process.roles=controller\nnode.id=1\nlog.dirs=/"
     "a\ncontroller.quorum.bootstrap.servers=a:1,b:1",
     "file:4: controller.quorum.bootstrap.servers does not give the ids"},
    {BROKER "broker.heartbeat.interval.ms=1000",
     "file:5: broker.heartbeat.interval.ms must be below"},
    {BROKER "group.max.session.timeout.ms=1", "file:5: group.min.session.timeout.ms is above"},
    {"process.roles=broker\nnode.id=1\nlog.dirs=/a,/b, /a", "file:3: log.dirs names /a twice"},
    {"process.roles=broker\nnode.id=1\nlog.dirs=/a,,/b", "file:3: log.dirs must not name an empty"},
    {"process.roles=controller\nnode.id=1\nlog.dirs=/a,/b\ncontroller.quorum.voters=1@a:1",
     "file: a controller has one data folder"},
    {"process.roles=broker\nnode.id=1\nlog.dirs=~/a", "file:3: log.dirs must spell its path out"},
    {"process.roles=broker\nnode.id=1\nlog.dirs=/a\ncontroller.quorum.voters=a:1",
     "file:4: controller.quorum.voters has the entry \"a:1\""},
    {"process.roles=broker\nnode.id=1\nlog.dirs=/a\ncontroller.quorum.voters=1@a:1, 2@a:1",
     "file:4: controller.quorum.voters repeats"},
    {"process.roles=controller\nnode.id=2\nlog.dirs=/a\ncontroller.quorum.voters=1@a:1",
     "file:2: controller 2 is not among"},
};

START_TEST(a_mistake_is_named_with_its_place)
{
    assert_refused(mistakes[_i].text, mistakes[_i].complaint);
}
END_TEST

LOOP_SUITE(mistakes, (int)COUNT_OF(mistakes), a_mistake_is_named_with_its_place)
