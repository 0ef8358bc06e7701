#include "common/settings/node_links.h"

#include "common/settings/joint.h"

enum {
    PORT_DISTANCE = 20
};

bool node_links_encrypt(const struct node_link_settings *links, const struct address *address)
{
    return links->security == NODE_LINKS_AUTO ? !address_is_loopback(address)
                                              : links->security != NODE_LINKS_PLAINTEXT;
}

static bool has_distant_voter(const struct settings *settings)
{
    bool has = false;
    EACH (voter, settings->voters) {
        has |= !address_is_loopback(&voter->address);
    }
    return has;
}

static bool names_a_host(const struct address *address)
{
    return address->host[0] != '\0' && !address_is_wildcard(address);
}

/* A cluster whose controllers are on loopback is on one host, and has no need of the network. */
static bool settle_broker(struct settings *settings, struct error *err)
{
    struct node_link_settings *links = &settings->node_links;
    const struct listener *first = &settings->listeners.items[0];
    if (links->address.port == 0) {
        if (first->address.port > UINT16_MAX - PORT_DISTANCE) {
            return settings_refuse(settings, settings_given(settings, "listeners"), err,
                                   "leaves no port above it for the nodes; set internal.listener");
        }
        const bool follows = address_is_loopback(&first->address) || has_distant_voter(settings);
        links->address = follows ? first->address : (struct address){.host = LOOPBACK_HOST};
        links->address.port = (uint16_t)(first->address.port + PORT_DISTANCE);
    }
    if (links->advertised.port == 0) {
        links->advertised = names_a_host(&links->address) ? links->address : first->advertised;
        links->advertised.port = links->address.port;
    }
    return names_a_host(&links->advertised) ||
           settings_refuse(settings, settings_given(settings, "internal.advertised.listener"), err,
                           "must name a host that the other nodes can reach");
}

static void settle_controller(struct settings *settings)
{
    struct node_link_settings *links = &settings->node_links;
    links->advertised = settings_own_voter(settings)->address;
    if (links->address.port == 0 || address_is_loopback(&links->advertised)) {
        links->address = links->advertised;
    }
}

static bool read_certificates(struct settings *settings, struct error *err)
{
    struct security *security = &settings->node_links.certificates;
    const struct security_source source = {&settings->file, settings->file_name.data,
                                           NODE_LINKS_LISTENER};
    security->protocol = SECURITY_SSL;
    if (!security_read(security, &source, err)) {
        return false;
    }
    security->tls.client_auth = CLIENT_AUTH_REQUIRED;
    return security->tls.truststore_path.size > 0 || security->tls.trusted_certificates.size > 0 ||
           settings_refuse(settings, settings_given(settings, "internal.security"), err,
                           "asks for certificates, but nobody is trusted: set "
                           "ssl.truststore.location or ssl.truststore.certificates");
}

bool settle_node_links(struct settings *settings, struct error *err)
{
    const struct node_link_settings *links = &settings->node_links;
    if (settings->role == ROLE_CONTROLLER) {
        settle_controller(settings);
    } else if (!settle_broker(settings, err)) {
        return false;
    }
    if (node_links_encrypt(links, &links->address) !=
        node_links_encrypt(links, &links->advertised)) {
        return error_set(err,
                         "%s: nodes would call this one at %s, and it would listen at %s. Only one "
                         "of these is on loopback, so change it, or set internal.security=tls on "
                         "every node",
                         settings->file_name.data, address_format(&links->advertised).text,
                         address_format(&links->address).text);
    }
    return links->security != NODE_LINKS_CERTIFICATES || read_certificates(settings, err);
}

void node_links_report(const struct settings *settings, struct diag *diag)
{
    const struct node_link_settings *links = &settings->node_links;
    const struct address_text address = address_format(&links->address);
    const bool is_distant = has_distant_voter(settings);
    if (node_links_encrypt(links, &links->address)) {
        diag_info(diag, "nodes connect at %s, over TLS from %s", address.text,
                  links->security == NODE_LINKS_CERTIFICATES ? "certificates"
                                                             : "the cluster's secret");
    } else if (links->security == NODE_LINKS_PLAINTEXT &&
               (is_distant || !address_is_loopback(&links->address) ||
                !address_is_loopback(&links->advertised))) {
        diag_warn(diag, "internal.security is plaintext off loopback: whoever is on the network "
                        "between the nodes can read and alter records and metadata");
    }
    if (is_distant && address_is_loopback(&links->advertised)) {
        diag_warn(diag,
                  "nodes are told to connect at %s, which those on other hosts cannot reach (%s)",
                  address_format(&links->advertised).text,
                  settings->role == ROLE_BROKER ? "internal.listener" : "controller.quorum.voters");
    }
}
