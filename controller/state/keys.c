#include "controller/state/keys.h"

#include "common/assert.h"
#include "common/endian.h"
#include "metadata/overrides.h"

struct bytes key_format(struct key key, struct arena *arena)
{
    const struct uuid_text topic = uuid_format(key.topic_id);
    switch (key.kind) {
    case KEY_BROKER:
        return arena_format(arena, "broker/%d", key.number);
    case KEY_ENTITLEMENT:
        return arena_format(arena, "%s/%s", entitlement_kind_name(key_as_entitlement(key).kind),
                            topic.text);
    case KEY_GROUP:
        return arena_format(arena, "group/%s", topic.text);
    case KEY_LAST_DELETION:
        return BYTES("last-deletion");
    case KEY_PRODUCER_IDS:
        return BYTES("producer-ids");
    case KEY_REMOVAL:
        return key.index == WHOLE_TOPIC
                   ? arena_format(arena, "removal/%d/%s", key.number, topic.text)
                   : arena_format(arena, "removal/%d/%s/%d", key.number, topic.text, key.index);
    case KEY_SETTINGS:
        return key.number == ALL_BROKERS ? BYTES("settings/all")
                                         : arena_format(arena, "settings/%d", key.number);
    case KEY_TOPIC:
        return arena_format(arena, "topic/%s", topic.text);
    case KEY_PARTITION:
        return arena_format(arena, "topic/%s/%d", topic.text, key.number);
    }
    UNREACHABLE();
}

static bool take_number(struct bytes *rest, int32_t *taken)
{
    int64_t number = 0;
    if (bytes_is_null(*rest) || !bytes_to_int64(bytes_split(rest, '/'), &number) || number < 0 ||
        number > INT32_MAX) {
        return false;
    }
    *taken = (int32_t)number;
    return true;
}

static bool take_topic_id(struct bytes *rest, struct key *key)
{
    return !bytes_is_null(*rest) && uuid_parse(bytes_split(rest, '/'), &key->topic_id);
}

bool key_parse(struct bytes text, struct key *key)
{
    struct bytes rest = text;
    const struct bytes word = bytes_split(&rest, '/');
    bool is_known = false;
    enum entitlement_kind kind;
    *key = (struct key){0};
    if (bytes_equal(word, BYTES("topic")) && take_topic_id(&rest, key)) {
        key->kind = bytes_is_null(rest) ? KEY_TOPIC : KEY_PARTITION;
        is_known = key->kind == KEY_TOPIC || take_number(&rest, &key->number);
    } else if (bytes_equal(word, BYTES("broker"))) {
        key->kind = KEY_BROKER;
        is_known = take_number(&rest, &key->number);
    } else if (bytes_equal(word, BYTES("group"))) {
        key->kind = KEY_GROUP;
        is_known = take_topic_id(&rest, key);
    } else if (entitlement_kind_parse(word, &kind)) {
        *key = key_of_entitlement((struct entitlement_key){.kind = (uint8_t)kind});
        is_known = take_topic_id(&rest, key);
    } else if (bytes_equal(word, BYTES("removal"))) {
        key->kind = KEY_REMOVAL;
        key->index = WHOLE_TOPIC;
        is_known = take_number(&rest, &key->number) && take_topic_id(&rest, key) &&
                   (bytes_is_null(rest) || take_number(&rest, &key->index));
    } else if (bytes_equal(text, BYTES("settings/all"))) {
        *key = settings_key(ALL_BROKERS);
        return true;
    } else if (bytes_equal(word, BYTES("settings"))) {
        key->kind = KEY_SETTINGS;
        is_known = take_number(&rest, &key->number);
    } else if (bytes_equal(word, BYTES("last-deletion"))) {
        key->kind = KEY_LAST_DELETION;
        is_known = true;
    } else if (bytes_equal(word, BYTES("producer-ids"))) {
        key->kind = KEY_PRODUCER_IDS;
        is_known = true;
    }
    return is_known && bytes_is_null(rest);
}

struct packed_key key_pack(struct key key)
{
    struct packed_key packed = {{(uint8_t)key.kind}};
    if (key.kind == KEY_PARTITION) {
        key.index = key.number;
        key.number = 0;
    }
    store_int32(&packed.data[1], key.number);
    memcpy(&packed.data[1 + sizeof key.number], key.topic_id.data, sizeof key.topic_id.data);
    store_int32(&packed.data[sizeof packed.data - sizeof key.index], key.index);
    return packed;
}
