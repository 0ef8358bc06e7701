/*
 * The index has three levels: the principal, the host, and the pattern. The last is a map for each
 * type of resource and of pattern, from a name to the list of its ACLs.
 */
#include "metadata/acls.h"

#include "common/address.h"
#include "common/list.h"

#define BIT(operation) (1U << (unsigned)(operation))

/* A record, and what it borrows from. */
struct kept_acl {
    struct acl_record record;
    struct list_node in_pattern;
    struct list_node in_writes;
    uint8_t text[];
};

/* The ACLs of one principal at one host. */
struct holder {
    struct map patterns[ACL_USER - ACL_TOPIC + 1][2];
    struct list writes; /* Those that allow writing to topics. */
    size_t count;
};

/* The holders that speak of an asker: it or any user, at its host or at any. */
struct holders {
    struct holder *items[4];
    size_t count;
};

/* The operations that ACLs name, a bit for each. */
struct mentions {
    unsigned allowed;
    unsigned denied;
};

/* One spelling for each address. Those of IPv4 have only one. */
static struct bytes host_key(struct bytes host, char room[static ADDRESS_NUMERIC_SIZE])
{
    const bool may_be_v6 = host.size > 0 && memchr(host.data, ':', host.size) != NULL;
    const struct bytes spelt = may_be_v6 ? address_spell_numeric(host, room) : BYTES_NULL;
    return bytes_is_null(spelt) ? host : spelt;
}

static struct map *patterns_of(struct holder *holder, int type, int pattern_type)
{
    return &holder->patterns[type - ACL_TOPIC][pattern_type == ACL_PREFIXED];
}

/* Keeping */

const struct acl_record *acls_get(const struct acls *acls, struct uuid id)
{
    const struct kept_acl *kept = map_get(&acls->by_id, uuid_bytes(&id));
    return kept != NULL ? &kept->record : NULL;
}

const struct acl_record *acls_find(const struct acls *acls, const struct acl_binding *binding)
{
    struct error ignored;
    const struct map *hosts =
        acl_check(binding, &ignored) ? map_get(&acls->principals, binding->principal) : NULL;
    char room[ADDRESS_NUMERIC_SIZE];
    struct holder *holder = hosts != NULL ? map_get(hosts, host_key(binding->host, room)) : NULL;
    if (holder == NULL) {
        return NULL;
    }
    const struct list *pattern = map_get(
        patterns_of(holder, binding->resource_type, binding->pattern_type), binding->resource_name);
    if (pattern == NULL) {
        return NULL;
    }
    LIST_EACH (kept, pattern, struct kept_acl, in_pattern) {
        if (acl_filter_matches(binding, &kept->record.binding)) {
            return &kept->record;
        }
    }
    return NULL;
}

static struct bytes place_text(struct bytes text, uint8_t **room)
{
    const struct bytes copy = bytes_at(*room, text.size);
    if (text.size > 0) {
        memcpy(*room, text.data, text.size);
    }
    *room += text.size;
    return copy;
}

static struct kept_acl *keep(const struct acl_record *record)
{
    const struct acl_binding *acl = &record->binding;
    struct kept_acl *kept = memory_zeroed(1, sizeof *kept + acl->resource_name.size +
                                                 acl->principal.size + acl->host.size);
    uint8_t *room = kept->text;
    kept->record = *record;
    kept->record.binding.resource_name = place_text(acl->resource_name, &room);
    kept->record.binding.principal = place_text(acl->principal, &room);
    kept->record.binding.host = place_text(acl->host, &room);
    return kept;
}

static void *get_or_add(struct map *map, struct bytes key, size_t size)
{
    void *value = map_get(map, key);
    if (value == NULL) {
        value = memory_zeroed(1, size);
        map_put(map, key, value);
    }
    return value;
}

bool acls_put(struct acls *acls, const struct acl_record *record)
{
    struct error ignored;
    if (!acl_check(&record->binding, &ignored)) {
        return false;
    }
    struct kept_acl *kept = keep(record);
    acls_remove(acls, kept->record.id);
    map_put(&acls->by_id, uuid_bytes(&kept->record.id), kept);

    const struct acl_binding *acl = &kept->record.binding;
    char room[ADDRESS_NUMERIC_SIZE];
    struct map *hosts = get_or_add(&acls->principals, acl->principal, sizeof *hosts);
    struct holder *holder = get_or_add(hosts, host_key(acl->host, room), sizeof *holder);
    struct list *pattern = get_or_add(patterns_of(holder, acl->resource_type, acl->pattern_type),
                                      acl->resource_name, sizeof *pattern);
    list_append(pattern, &kept->in_pattern);
    holder->count++;
    if (acl->resource_type == ACL_TOPIC && acl->permission_type == ACL_ALLOW &&
        (acl->operation == ACL_WRITE || acl->operation == ACL_ALL)) {
        list_append(&holder->writes, &kept->in_writes);
    }
    return true;
}

void acls_remove(struct acls *acls, struct uuid id)
{
    struct kept_acl *kept = map_remove(&acls->by_id, uuid_bytes(&id));
    if (kept == NULL) {
        return;
    }
    const struct acl_binding *acl = &kept->record.binding;
    char room[ADDRESS_NUMERIC_SIZE];
    const struct bytes host = host_key(acl->host, room);
    struct map *hosts = map_get(&acls->principals, acl->principal);
    struct holder *holder = map_get(hosts, host);
    const struct list *pattern = kept->in_pattern.list;
    list_remove(&kept->in_pattern);
    list_remove(&kept->in_writes);
    if (list_is_empty(pattern)) {
        memory_free(map_remove(patterns_of(holder, acl->resource_type, acl->pattern_type),
                               acl->resource_name));
    }
    if (--holder->count == 0) {
        memory_free(map_remove(hosts, host));
    }
    if (hosts->count == 0) {
        memory_free(map_remove(&acls->principals, acl->principal));
    }
    memory_free(kept);
}

void acls_deinit(struct acls *acls)
{
    MAP_EACH (entry, &acls->by_id) {
        acls_remove(acls, ((const struct acl_record *)entry->value)->id);
    }
}

/* Deciding */

static void add_holders(struct holders *holders, const struct map *hosts, struct bytes host)
{
    if (hosts == NULL) {
        return;
    }
    struct holder *anywhere = map_get(hosts, ACL_WILDCARD);
    if (anywhere != NULL) {
        holders->items[holders->count++] = anywhere;
    }
    char room[ADDRESS_NUMERIC_SIZE];
    struct holder *here =
        hosts->count > (anywhere != NULL) ? map_get(hosts, host_key(host, room)) : NULL;
    if (here != NULL) {
        holders->items[holders->count++] = here;
    }
}

static struct holders find_holders(const struct acls *acls, const struct asker *asker)
{
    struct holders holders = {0};
    add_holders(&holders, map_get(&acls->principals, asker->principal), asker->host);
    add_holders(&holders, map_get(&acls->principals, ACL_ANY_USER), asker->host);
    return holders;
}

static void note_pattern(struct mentions *mentions, const struct list *pattern)
{
    if (pattern == NULL) {
        return;
    }
    LIST_EACH (kept, pattern, struct kept_acl, in_pattern) {
        const struct acl_binding *acl = &kept->record.binding;
        *(acl->permission_type == ACL_ALLOW ? &mentions->allowed : &mentions->denied) |=
            BIT(acl->operation);
    }
}

/*
 * The first key at or after a start of the name is the shortest that has that start. So no other
 * prefix of the name ends within what the two have in common, and the search can skip all that.
 */
static void note_prefixes(struct mentions *mentions, const struct map *prefixes, struct bytes name)
{
    for (size_t size = 1; size <= name.size; size++) {
        const struct bytes start = bytes_range(name, 0, size);
        const struct map_entry *entry = map_seek(prefixes, start);
        if (entry == NULL || !bytes_start_with(entry->key, start)) {
            return;
        }
        while (size < MIN(name.size, entry->key.size) && name.data[size] == entry->key.data[size]) {
            size++;
        }
        if (size == entry->key.size) {
            note_pattern(mentions, entry->value);
        }
    }
}

/* Of the ACLs that cover the whole pattern, which for a literal one is a single resource. */
static struct mentions find_mentions(const struct holders *holders, struct acl_resource resource,
                                     int pattern_type)
{
    struct mentions mentions = {0};
    for (size_t i = 0; i < holders->count; i++) {
        const struct map *literals = patterns_of(holders->items[i], resource.type, ACL_LITERAL);
        note_pattern(&mentions, map_get(literals, ACL_WILDCARD));
        if (pattern_type == ACL_LITERAL) {
            note_pattern(&mentions, map_get(literals, resource.name));
        }
        note_prefixes(&mentions, patterns_of(holders->items[i], resource.type, ACL_PREFIXED),
                      resource.name);
    }
    return mentions;
}

/* To allow one of these is to allow `operation`. A denial implies nothing. */
static unsigned implying(enum acl_operation operation)
{
    if (operation == ACL_DESCRIBE) {
        return BIT(ACL_READ) | BIT(ACL_WRITE) | BIT(ACL_DELETE) | BIT(ACL_ALTER);
    }
    return operation == ACL_DESCRIBE_CONFIGS ? BIT(ACL_ALTER_CONFIGS) : 0;
}

static bool permits(struct mentions mentions, enum acl_operation operation)
{
    const unsigned naming = BIT(operation) | BIT(ACL_ALL);
    return (mentions.denied & naming) == 0 &&
           (mentions.allowed & (naming | implying(operation))) != 0;
}

bool acls_allow(const struct acls *acls, const struct asker *asker, enum acl_operation operation,
                struct acl_resource resource)
{
    const struct holders holders = find_holders(acls, asker);
    return permits(find_mentions(&holders, resource, ACL_LITERAL), operation);
}

bool acls_allow_some_write(const struct acls *acls, const struct asker *asker)
{
    const struct holders holders = find_holders(acls, asker);
    for (size_t i = 0; i < holders.count; i++) {
        LIST_EACH (kept, &holders.items[i]->writes, struct kept_acl, in_writes) {
            const struct acl_binding *acl = &kept->record.binding;
            if (permits(find_mentions(&holders, acl_topic(acl->resource_name), acl->pattern_type),
                        ACL_WRITE)) {
                return true;
            }
        }
    }
    return false;
}
