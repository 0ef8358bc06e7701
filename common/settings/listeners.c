/* Kafka's settings about listeners. */
#include <ctype.h>

#include "common/settings/joint.h"
#include "common/settings/table.h"

static const struct listener default_listener = {.name = "PLAINTEXT", .address = {.port = 9092}};

static struct address address_with_port(struct address address, int port)
{
    address.port = (uint16_t)port;
    return address;
}

static struct listener *find(const struct listeners *listeners, struct bytes name)
{
    EACH (listener, *listeners) {
        if (bytes_equal_in_any_case(bytes_of(listener->name), name)) {
            return listener;
        }
    }
    return NULL;
}

static bool parse_name(struct bytes name, struct listener *listener)
{
    for (size_t i = 0; i < name.size; i++) {
        if (i == LISTENER_NAME_MAX ||
            (!isalnum(name.data[i]) && name.data[i] != '_' && name.data[i] != '-')) {
            return false;
        }
        listener->name[i] = (char)toupper(name.data[i]);
    }
    return name.size > 0;
}

/* Fills in the names and addresses. `given` may be NULL. */
static bool parse_list(const struct settings *settings, const struct property *given,
                       struct listeners *listeners, struct error *err)
{
    struct bytes rest = given != NULL ? given->value : BYTES_NULL;
    for (struct bytes item; settings_take_item(&rest, &item);) {
        struct listener listener = {0};
        struct bytes address = item;
        if (!parse_name(bytes_split(&address, ':'), &listener) ||
            !bytes_start_with(address, BYTES("//"))) {
            return settings_refuse(settings, given, err,
                                   "has the entry \"%.*s\", which is not NAME://HOST:PORT",
                                   BYTES_ARG(item));
        }
        if (!address_parse(&listener.address, bytes_range(address, 2, address.size), err)) {
            return settings_refuse(settings, given, err, "has a bad address: %s", err->message);
        }
        if (find(listeners, bytes_of(listener.name)) != NULL) {
            return settings_refuse(settings, given, err, "has the name %s twice", listener.name);
        }
        if (listeners->count == LISTENERS_MAX) {
            return settings_refuse(settings, given, err, "has over %d entries", LISTENERS_MAX);
        }
        ARRAY_PUSH(*listeners, listener);
    }
    return true;
}

static bool is_for_controllers(const struct settings *settings, const struct listener *listener)
{
    const struct property *names = settings_given(settings, "controller.listener.names");
    struct bytes rest = names != NULL ? names->value : BYTES_NULL;
    for (struct bytes name; settings_take_item(&rest, &name);) {
        if (bytes_equal_in_any_case(name, bytes_of(listener->name))) {
            return true;
        }
    }
    return false;
}

/* Null if it has none. Without a map, a protocol is its own name, as in Kafka. */
static struct bytes protocol_of(const struct settings *settings, const struct listener *listener)
{
    const struct property *map = settings_given(settings, "listener.security.protocol.map");
    struct bytes rest = map != NULL ? map->value
                                    : BYTES("PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,"
                                            "SASL_PLAINTEXT:SASL_PLAINTEXT");
    for (struct bytes item; settings_take_item(&rest, &item);) {
        if (bytes_equal_in_any_case(bytes_trim(bytes_split(&item, ':')),
                                    bytes_of(listener->name))) {
            return bytes_trim(item);
        }
    }
    return map == NULL && is_for_controllers(settings, listener) ? BYTES("PLAINTEXT") : BYTES_NULL;
}

static bool take_protocol(const struct settings *settings, const struct property *given,
                          struct listener *listener, struct error *err)
{
    const struct bytes protocol = protocol_of(settings, listener);
    if (protocol.size == 0) {
        return settings_refuse(settings, given, err,
                               "has %s, which has no protocol; add %s:PLAINTEXT to "
                               "listener.security.protocol.map",
                               listener->name, listener->name);
    }
    return security_protocol_parse(protocol, &listener->security.protocol) ||
           settings_refuse(settings, given, err,
                           "has %s, whose protocol is %.*s, and not PLAINTEXT, SSL, "
                           "SASL_PLAINTEXT or SASL_SSL",
                           listener->name, BYTES_ARG(protocol));
}

/* A controller is called at its entry among the voters, which its listener must not contradict. */
static bool check_controller(struct settings *settings, const struct property *given,
                             const struct listeners *all, struct error *err)
{
    const struct voter *own = settings_own_voter(settings);
    bool is_named = false;
    bool agrees = false;
    EACH (listener, *all) {
        if (is_for_controllers(settings, listener)) {
            if (!take_protocol(settings, given, listener, err)) {
                return false;
            }
            if (listener->security.protocol != SECURITY_PLAINTEXT) {
                return settings_refuse(
                    settings, given, err,
                    "has %s, whose protocol is %.*s; a controller's must be "
                    "PLAINTEXT, as internal.security secures links between nodes",
                    listener->name, BYTES_ARG(protocol_of(settings, listener)));
            }
            is_named = true;
            if (listener->address.port == own->address.port) {
                agrees = true;
                settings->node_links.address = listener->address;
            }
        }
    }
    return agrees || !is_named ||
           settings_refuse(settings, given, err,
                           "gives the controller another port than the quorum's settings, which "
                           "have it at %s",
                           address_format(&own->address).text);
}

static bool take_client_listeners(struct settings *settings, const struct property *given,
                                  const struct listeners *all, struct error *err)
{
    if (given == NULL) {
        ARRAY_PUSH(settings->listeners, default_listener);
        struct listener *listener = settings->listeners.items;
        return protocol_of(settings, listener).size == 0 ||
               take_protocol(settings, settings_given(settings, "listener.security.protocol.map"),
                             listener, err);
    }
    EACH (listener, *all) {
        if (!is_for_controllers(settings, listener)) {
            if (!take_protocol(settings, given, listener, err)) {
                return false;
            }
            ARRAY_PUSH(settings->listeners, *listener);
        }
    }
    return settings->listeners.count > 0 ||
           settings_refuse(settings, given, err, "has none for clients");
}

static bool take_advertised(struct settings *settings, struct error *err)
{
    const struct property *given = settings_given(settings, "advertised.listeners");
    struct listeners advertised = {0};
    bool ok = parse_list(settings, given, &advertised, err);
    EACH (entry, advertised) {
        struct listener *listener = find(&settings->listeners, bytes_of(entry->name));
        if (listener != NULL) {
            listener->advertised = entry->address;
        } else if (ok && !is_for_controllers(settings, entry)) {
            ok = settings_refuse(settings, given, err, "has %s, which is not among the listeners",
                                 entry->name);
        }
    }
    ARRAY_DEINIT(advertised);
    return ok;
}

/*
 * Kafka opens a listener without a host to every network. Here that takes either clients that must
 * prove who they are and are sent to it from afar, or an address that the operator has written out.
 */
static bool settle_hosts(const struct settings *settings, struct listener *listener,
                         struct error *err)
{
    struct address *address = &listener->address;
    struct address *advertised = &listener->advertised;
    const bool is_advertised = advertised->host[0] != '\0';
    const struct property *blamed =
        settings_given(settings, is_advertised ? "advertised.listeners" : "listeners");
    if (address_is_wildcard(is_advertised ? advertised : address)) {
        error_set(err,
                  "clients cannot be told to connect to every interface; give %s a host that they "
                  "can reach in advertised.listeners",
                  listener->name);
        return settings_blame(settings, blamed, err);
    }
    if (address->host[0] == '\0') {
        if (is_advertised && !address_is_loopback(advertised)) {
            return security_authenticates(&listener->security) ||
                   settings_refuse(settings, blamed, err,
                                   "sends clients to %s, but the listener has no authentication, "
                                   "and so is on loopback until it is given a host; to open it to "
                                   "all, write %s://0.0.0.0:%u in listeners",
                                   advertised->host, listener->name, address->port);
        }
        listener->is_confined = blamed != NULL;
        *address = address_with_port(
            is_advertised ? *advertised : (struct address){.host = LOOPBACK_HOST}, address->port);
    }
    if (!is_advertised) {
        *advertised =
            address_with_port(*address, advertised->port != 0 ? advertised->port : address->port);
    }
    return true;
}

static bool put_main_listener_first(struct settings *settings, struct error *err)
{
    const struct property *given = settings_given(settings, "inter.broker.listener.name");
    const struct property *by_protocol = settings_given(settings, "security.inter.broker.protocol");
    if (given == NULL && by_protocol != NULL &&
        !bytes_equal_in_any_case(by_protocol->value, BYTES("PLAINTEXT"))) {
        given = by_protocol;
    }
    struct listener *named =
        find(&settings->listeners, given != NULL ? given->value : BYTES("PLAINTEXT"));
    if (named == NULL) {
        return given == NULL ||
               settings_refuse(settings, given, err, "must name one of the broker's listeners");
    }
    const struct listener first = settings->listeners.items[0];
    settings->listeners.items[0] = *named;
    *named = first;
    return true;
}

static bool settle_broker(struct settings *settings, const struct property *given,
                          const struct listeners *all, struct error *err)
{
    if (!take_client_listeners(settings, given, all, err) || !take_advertised(settings, err)) {
        return false;
    }
    EACH (listener, settings->listeners) {
        const struct security_source source = {&settings->file, settings->file_name.data,
                                               listener->name};
        if (!security_read(&listener->security, &source, err) ||
            !settle_hosts(settings, listener, err)) {
            return false;
        }
    }
    return put_main_listener_first(settings, err);
}

/* A file may be shared by nodes with different listeners, so a name need only be known. */
static bool is_known(const struct settings *settings, const struct listeners *all,
                     struct bytes name)
{
    struct listener named = {0};
    return find(all, name) != NULL || bytes_equal_in_any_case(name, BYTES(NODE_LINKS_LISTENER)) ||
           (parse_name(name, &named) && protocol_of(settings, &named).size > 0);
}

/* One with a misspelt name would leave a listener less guarded than was meant. */
static bool check_overrides(const struct settings *settings, const struct listeners *all,
                            struct error *err)
{
    EACH (given, settings->file) {
        const struct scoped_name scoped = scoped_name_of(given->key);
        if (bytes_is_null(scoped.listener) || given->value.size == 0) {
            continue;
        }
        const struct setting *setting = setting_find(scoped.name, err);
        const unsigned allowed =
            scoped.mechanism == ANY_MECHANISM ? LAYER_TLS | LAYER_SASL : LAYER_SASL;
        if (setting == NULL || (setting->layers & allowed) == 0) {
            return settings_refuse(settings, given, err,
                                   "is not supported, so remove it. A listener has its own values "
                                   "only for the settings of TLS and SASL");
        }
        if (!is_known(settings, all, scoped.listener)) {
            return settings_refuse(settings, given, err, "is for %.*s, which is not a listener",
                                   BYTES_ARG(scoped.listener));
        }
    }
    return true;
}

bool listeners_use(const struct settings *settings, const struct property *given)
{
    struct error unused;
    const struct scoped_name scoped = scoped_name_of(given->key);
    const unsigned layers = setting_find(scoped.name, &unused)->layers;

    /* Nodes always ask for a certificate, and a listener with SASL only by a line of its own. */
    const bool is_for_ssl_alone = bytes_equal(given->key, BYTES("ssl.client.auth"));
    if (!is_for_ssl_alone && ((unsigned)settings->node_links.certificates.protocol & layers) != 0 &&
        (bytes_is_null(scoped.listener) ||
         bytes_equal_in_any_case(scoped.listener, BYTES(NODE_LINKS_LISTENER)))) {
        return true;
    }
    const struct listeners *listeners = &settings->listeners;
    EACH (listener, *listeners) {
        if (((unsigned)listener->security.protocol & layers) != 0 &&
            (!is_for_ssl_alone || listener->security.protocol == SECURITY_SSL) &&
            (bytes_is_null(scoped.listener) || find(listeners, scoped.listener) == listener)) {
            return true;
        }
    }
    return false;
}

bool settle_listeners(struct settings *settings, struct error *err)
{
    const struct property *given = settings_given(settings, "listeners");
    struct listeners all = {0};
    const bool ok = parse_list(settings, given, &all, err) &&
                    check_overrides(settings, &all, err) &&
                    (settings->role == ROLE_BROKER ? settle_broker(settings, given, &all, err)
                                                   : check_controller(settings, given, &all, err));
    ARRAY_DEINIT(all);
    return ok;
}

void listeners_report(const struct listeners *listeners, struct diag *diag)
{
    EACH (listener, *listeners) {
        const struct address_text address = address_format(&listener->address);
        const bool authenticates = security_authenticates(&listener->security);
        const bool is_open = !address_is_loopback(&listener->address);
        if (listener->is_confined) {
            diag_warn(diag,
                      "the listener %s %swas given no host, so it is on %s only; to open it to "
                      "all, write %s://0.0.0.0:%u in listeners",
                      listener->name, authenticates ? "" : "has no authentication and ",
                      address.text, listener->name, listener->address.port);
        } else if (is_open && !authenticates) {
            diag_warn(diag,
                      "the listener %s has no authentication: whoever reaches %s can do anything "
                      "that User:ANONYMOUS may",
                      listener->name, address.text);
        } else if (is_open && !security_has(&listener->security, LAYER_TLS)) {
            diag_warn(diag, "the listener %s has no TLS: logins and records reach %s unencrypted",
                      listener->name, address.text);
        }
    }
}
