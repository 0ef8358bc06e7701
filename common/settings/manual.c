#include "common/settings/manual.h"

#include "common/settings/value.h"

enum {
    HELP_WIDTH = 100
};

static const char introduction[] =
    "# Settings\n"
    "\n"
    "<!-- Written by `ballast settings > docs/settings.md` from common/settings/table.c. -->\n"
    "\n"
    "`brokerd FILE` and `controllerd FILE` each read one file, once, when they start. Settings\n"
    "have Kafka's names wherever Kafka has the setting. [etc/](../etc) holds samples.\n"
    "\n"
    "The file is UTF-8, in the syntax of Java's `.properties`: `name=value` or `name: value`,\n"
    "comment lines that start with `#` or `!`, a last backslash to continue a line, and `\\\\` "
    "for\n"
    "a backslash itself.\n"
    "\n"
    "An unknown name, a bad value, or one name with two values stops the node:\n"
    "\n"
    "```text\n"
    "brokerd: broker.properties:7: unknown setting \"num.partitons\"; the nearest known name is "
    "num.partitions\n"
    "```\n"
    "\n"
    "A setting that has no effect, such as one for the other role, is named in one line when the\n"
    "node starts. If a file gives a setting under several of its names, the first listed counts.\n"
    "\n"
    "## Starting from Kafka's file\n"
    "\n"
    "Each setting of Kafka 4.4 is built, or [inert](#kafkas-settings-that-are-inert), or\n"
    "[refused](#kafkas-settings-that-have-one-value). Give `log.dirs` a new folder.\n"
    "\n"
    "| The file has | What to do |\n"
    "|---|---|\n"
    "| One role | Run that role's program on it |\n"
    "| `process.roles=broker,controller` | `ballast format` it, and run both programs on it |\n"
    "| `zookeeper.connect` | Add `controller.quorum.voters`, and run controllers there |\n"
    "| Several `controller.quorum.bootstrap.servers` | Give the controllers "
    "`controller.quorum.voters` |\n"
    "\n"
    "## Listeners\n"
    "\n"
    "```properties\n"
    "listeners=LOCAL://[::1]:9092,LAN://0.0.0.0:9094\n"
    "advertised.listeners=LAN://kafka.example.net:9094\n"
    "listener.security.protocol.map=LOCAL:PLAINTEXT,LAN:PLAINTEXT\n"
    "```\n"
    "\n"
    "A client is told each broker's address under the name of the listener that it came in on. A\n"
    "broker that lacks that name is left out, and its partitions show `LISTENER_NOT_FOUND`.\n"
    "\n"
    "A listener is open to the network if its host is written out: an address, `0.0.0.0` or\n"
    "`[::]`. With an empty host, which Kafka opens to all, it is on loopback. If it is then\n"
    "advertised elsewhere, it opens to all if clients must log in or show a certificate, and\n"
    "otherwise the broker refuses to start.\n"
    "\n"
    "The settings of TLS and SASL count only for listeners that use them, and are not checked\n"
    "while there is none. A listener's value of `X` is the first that exists of\n"
    "`listener.name.NAME.MECHANISM.X` (for SASL), `listener.name.NAME.X`, `X` and the default.\n"
    "\n"
    "## Changing settings in a running cluster\n"
    "\n"
    "Every [topic setting](#topics) can be changed. So can a broker's throttle rates, its limits\n"
    "on connections, and its defaults of topic settings but `durability`. Any other setting of a\n"
    "broker that has an effect is refused by name: edit its file, and restart it. A consumer\n"
    "group can have its own `consumer.session.timeout.ms`, `consumer.heartbeat.interval.ms` and\n"
    "`consumer.assignment.interval.ms`.\n"
    "\n"
    "```sh\n"
    "ballast config set topic orders retention.ms=86400000 durability=sync\n"
    "ballast config set brokers leader.replication.throttled.rate=50000000\n"
    "ballast config delete broker 2 leader.replication.throttled.rate\n"
    "ballast config get group billing\n"
    "```\n"
    "\n"
    "`kafka-configs.sh` does the same. `min.insync.replicas` and\n"
    "`unclean.leader.election.enable` can be set for all brokers, and not for one. The controller\n"
    "first writes such a default into each topic that has no value of its own, in several\n"
    "commits. If that times out, repeat it.\n"
    "\n"
    "All other changes to one topic, broker or group are stored in one commit, or none of them "
    "is.\n"
    "The answer comes once the broker that was asked has them, and the others get them in the\n"
    "same round of pushes. A switch to `durability=sync` also\n"
    "[waits for the disks](replication.md#changing-the-promise).\n"
    "\n"
    "| The value of | Is the first that exists of |\n"
    "|---|---|\n"
    "| A topic's or a group's setting | Its own, the broker's default |\n"
    "| A broker's setting | The broker's own, that of all brokers, the broker's file, the default "
    "|\n";

static void put_default(const struct setting *setting, const char *quote, struct buffer *out)
{
    if (setting->preset == NULL) {
        buffer_put(out, bytes_of(setting->derived != NULL ? setting->derived : "none: required"));
    } else if (setting->preset[0] == '\0') {
        buffer_put(out, BYTES("none"));
    } else {
        buffer_format(out, "%s%s%s", quote, setting->preset, quote);
    }
}

static void put_names(const struct setting *setting, const char *quote, struct buffer *out)
{
    if (setting->name != NULL) {
        buffer_format(out, "%s%s%s", quote, setting->name, quote);
    }
    for (size_t i = 0; i < COUNT_OF(setting->aliases) && setting->aliases[i].name != NULL; i++) {
        buffer_format(out, ", %s%s%s", quote, setting->aliases[i].name, quote);
    }
}

static void put_indented(struct bytes text, struct buffer *out)
{
    const struct bytes indent = BYTES("     ");
    size_t column = HELP_WIDTH;
    while (!bytes_is_null(text)) {
        const struct bytes word = bytes_split(&text, ' ');
        if (column + 1 + word.size > HELP_WIDTH) {
            buffer_format(out, "\n%.*s", BYTES_ARG(indent));
            column = indent.size;
        }
        buffer_format(out, " %.*s", BYTES_ARG(word));
        column += 1 + word.size;
    }
    buffer_put(out, BYTES("\n"));
}

void settings_write_help(enum node_role role, struct buffer *out)
{
    const struct setting_table table = setting_table();
    EACH (setting, table) {
        if (setting->effect != SETTING_ACTIVE || setting->name == NULL ||
            !setting_is_for(setting, role)) {
            continue;
        }
        struct buffer text = {0};
        buffer_format(&text, "%s Takes ", setting->doc);
        setting_format_domain(setting, 1, &text);
        buffer_put(&text, BYTES("; default "));
        put_default(setting, "", &text);
        buffer_put(&text, BYTES("."));

        buffer_put(out, BYTES("  "));
        put_names(setting, "", out);
        put_indented(buffer_bytes(&text), out);
        buffer_deinit(&text);
    }
}

/* A table of the manual: the settings with one effect, and, if they are active, one place. */
struct section {
    const char *heading;
    enum setting_effect effect;
    enum setting_roles roles;
    bool is_for_topics;
};

static const struct section sections[] = {
    {"## Every node\n\n"
     "| Name | Default | Values | Meaning |\n|---|---|---|---|\n",
     SETTING_ACTIVE, FOR_ALL_NODES, false},
    {"## Brokers\n\n"
     "| Name | Default | Values | Meaning |\n|---|---|---|---|\n",
     SETTING_ACTIVE, FOR_BROKERS, false},
    {"## Controllers\n\n"
     "| Name | Default | Values | Meaning |\n|---|---|---|---|\n",
     SETTING_ACTIVE, FOR_CONTROLLERS, false},
    {"## Topics\n\n"
     "A topic is given its own values when it is created, as with `ballast topic create --set`.\n"
     "For the rest it takes the broker's. The first three must be the same on every replica, so\n"
     "it keeps those of the broker that created it, or that was asked to delete its own value,\n"
     "until a default is set for all brokers.\n\n"
     "| For a topic | For a broker | Default | Values | Meaning |\n|---|---|---|---|---|\n",
     SETTING_ACTIVE, FOR_BROKERS, true},
    {"## Kafka's settings that have one value\n\n"
     "Any other value asks for behaviour that Ballast lacks, and is refused. A `*` stands for\n"
     "the rest of a name.\n\n"
     "| For a topic | For a node | Value | Why |\n|---|---|---|---|\n",
     SETTING_FIXED, FOR_ALL_NODES, true},
    {"## Kafka's settings that are inert\n\n"
     "These are accepted, and change nothing.\n\n"
     "| For a topic | For a node | Why |\n|---|---|---|\n",
     SETTING_INERT, FOR_ALL_NODES, true},
};

static bool belongs(const struct setting *setting, const struct section *section)
{
    return setting->effect == section->effect &&
           (setting->effect != SETTING_ACTIVE ||
            (setting->roles == section->roles &&
             (setting->topic_name != NULL) == section->is_for_topics));
}

static void put_row(const struct setting *setting, const struct section *section,
                    struct buffer *out)
{
    buffer_put(out, BYTES("| "));
    if (setting->topic_name != NULL) {
        buffer_format(out, "`%s`", setting->topic_name);
    }
    buffer_put(out, section->is_for_topics ? BYTES(" | ") : BYTES(""));
    put_names(setting, "`", out);
    if (setting->effect != SETTING_INERT) {
        buffer_put(out, BYTES(" | "));
        put_default(setting, "`", out);
    }
    if (setting->effect == SETTING_ACTIVE) {
        buffer_put(out, BYTES(" | "));
        setting_format_domain(setting, 1, out);
    }
    buffer_format(out, " | %s |\n", setting->doc);
}

void settings_write_manual(struct buffer *out)
{
    const struct setting_table table = setting_table();
    buffer_put(out, bytes_of(introduction));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        buffer_format(out, "\n%s", sections[i].heading);
        EACH (setting, table) {
            if (belongs(setting, &sections[i])) {
                put_row(setting, &sections[i], out);
            }
        }
    }
}
