#include "cli/acl_words.h"

#define BIT(name) (1U << ACL_##name)
#define CONFIGS (BIT(DESCRIBE_CONFIGS) | BIT(ALTER_CONFIGS))

static const struct resource_kind {
    enum option option;
    enum acl_resource_type type;
    unsigned operations; /* Those that some API asks for. */
} kinds[] = {
    {OPTION_TOPIC, ACL_TOPIC,
     BIT(READ) | BIT(WRITE) | BIT(CREATE) | BIT(DELETE) | BIT(ALTER) | BIT(DESCRIBE) | CONFIGS},
    {OPTION_GROUP, ACL_GROUP, BIT(READ) | BIT(DELETE) | BIT(DESCRIBE) | CONFIGS},
    {OPTION_TRANSACTIONAL_ID, ACL_TRANSACTIONAL_ID,
     BIT(WRITE) | BIT(DESCRIBE) | BIT(TWO_PHASE_COMMIT)},
    {OPTION_CLUSTER, ACL_CLUSTER,
     BIT(CREATE) | BIT(ALTER) | BIT(DESCRIBE) | BIT(CLUSTER_ACTION) | BIT(IDEMPOTENT_WRITE) |
         CONFIGS},
};

/* In any case, with or without hyphens: DescribeConfigs is describe-configs too. */
static bool parse_right(const char *word, struct arena *arena, int8_t *operation)
{
    char *bare = arena_alloc(arena, strlen(word) + 1, 1);
    for (size_t size = 0; *word != '\0'; word++) {
        if (*word != '-' && *word != '_') {
            bare[size++] = *word;
        }
    }
    for (*operation = ACL_ALL; acl_operation_name(*operation) != NULL; (*operation)++) {
        if (bytes_equal_in_any_case(bytes_of(bare), bytes_of(acl_operation_name(*operation))) ||
            (*operation == ACL_WRITE && strcmp(bare, "produce") == 0) ||
            (*operation == ACL_READ && strcmp(bare, "consume") == 0)) {
            return true;
        }
    }
    return false;
}

static bool read_rights(struct invocation *invocation, struct int8_array *rights, struct error *err)
{
    const struct words *operands = &invocation->arguments.operands;
    for (size_t i = 1; i < operands->count; i++) {
        if (!parse_right(operands->items[i], &invocation->arena,
                         int8_array_push(rights, &invocation->arena))) {
            return error_set(err, "there is no right \"%s\"", operands->items[i]);
        }
    }
    if (rights->count == 0) {
        *int8_array_push(rights, &invocation->arena) = ACL_ANY;
    }
    return true;
}

/* `name` is NULL for the cluster. */
static void set_resource(struct acl_binding *acl, enum acl_resource_type type, const char *name)
{
    acl->resource_type = (int8_t)type;
    acl->resource_name = name != NULL ? bytes_of(name) : acl_cluster().name;
    const size_t size = acl->resource_name.size;
    const bool is_prefix = size > 1 && acl->resource_name.data[size - 1] == '*';
    acl->resource_name.size -= is_prefix;
    acl->pattern_type = is_prefix ? ACL_PREFIXED : ACL_LITERAL;
}

static bool suits(int8_t right, const struct resource_kind *kind)
{
    return right == ACL_ANY || right == ACL_ALL || (kind->operations & 1U << right) != 0;
}

/* Whatever is given must count, or it was probably a mistake. */
static bool check_suitable(const struct arguments *arguments, struct int8_array rights,
                           struct error *err)
{
    for (size_t i = 0; i < rights.count; i++) {
        bool is_used = false;
        for (const struct resource_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
            is_used |= arguments_have(arguments, kind->option) && suits(rights.items[i], kind);
        }
        if (!is_used) {
            return error_set(err, "the right \"%s\" applies to none of these resources",
                             arguments->operands.items[i + 1]);
        }
    }
    for (const struct resource_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        bool is_used = !arguments_have(arguments, kind->option);
        EACH (right, rights) {
            is_used |= suits(*right, kind);
        }
        if (!is_used) {
            return error_set(err, "none of these rights applies to a %s",
                             acl_resource_type_name(kind->type));
        }
    }
    return true;
}

/* No client has a principal of another type, and names in tokens often have colons. */
static struct bytes principal_of(const char *word, struct arena *arena)
{
    const bool is_whole = bytes_start_with(bytes_of(word), BYTES("User:"));
    return is_whole ? bytes_of(word) : arena_format(arena, "User:%s", word);
}

static void add_for_rights(struct acl_binding_array *acls, struct acl_binding acl,
                           struct int8_array rights, const struct resource_kind *kind,
                           struct arena *arena)
{
    EACH (right, rights) {
        if (kind == NULL || suits(*right, kind)) {
            acl.operation = *right;
            *acl_binding_array_push(acls, arena) = acl;
        }
    }
}

bool acl_words_read(struct invocation *invocation, struct acl_binding_array *acls,
                    struct error *err)
{
    const struct arguments *arguments = &invocation->arguments;
    struct arena *arena = &invocation->arena;
    struct int8_array rights = {0};
    if (!read_rights(invocation, &rights, err)) {
        return false;
    }
    if (arguments->values[OPTION_HOST].count > 1) {
        return error_set(err, "--host can be given once");
    }
    struct acl_binding acl = {.resource_type = ACL_ANY,
                              .pattern_type = ACL_ANY,
                              .host = bytes_of(arguments_text(arguments, OPTION_HOST)),
                              .permission_type = ACL_ANY};
    if (arguments->operands.count > 0) {
        if (arguments->operands.items[0][0] == '\0') {
            return error_set(err, "the user's name is empty");
        }
        acl.principal = principal_of(arguments->operands.items[0], arena);
    }
    for (const struct resource_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        EACH (name, arguments->values[kind->option]) {
            set_resource(&acl, kind->type, *name);
            add_for_rights(acls, acl, rights, kind, arena);
        }
    }
    if (acl.resource_type != ACL_ANY) {
        return check_suitable(arguments, rights, err);
    }
    add_for_rights(acls, acl, rights, NULL, arena);
    return true;
}
