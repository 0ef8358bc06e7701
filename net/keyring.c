#include "net/keyring.h"

static struct tls_context *open_tls(const struct keyring *keyring, struct loop *loop,
                                    enum tls_end end, struct error *err)
{
    const struct node_link_settings *settings = keyring->settings;
    const struct tls_options options = {
        .end = end,
        .settings = &settings->certificates.tls,
        .name = end == TLS_LISTENER ? "the internal listener" : "the caller of other nodes",
        .purpose = settings->security == NODE_LINKS_CERTIFICATES ? TLS_FOR_NODES_BY_CERTIFICATE
                                                                 : TLS_FOR_NODES_BY_SECRET,
    };
    return tls_context_open(loop, &options, err);
}

bool keyring_init(struct keyring *keyring, struct loop *loop, const struct cluster_key *key,
                  const struct node_link_settings *settings, struct error *err)
{
    *keyring = (struct keyring){.key = *key, .settings = settings};
    if (settings->security == NODE_LINKS_PLAINTEXT) {
        return true;
    }
    keyring->calling = open_tls(keyring, loop, TLS_CALLER, err);
    return keyring->calling != NULL;
}

void keyring_deinit(struct keyring *keyring)
{
    ASSERT(list_is_empty(&keyring->holders));
    tls_context_close(&keyring->calling);
}

bool keyring_encrypts(const struct keyring *keyring, const struct address *address)
{
    return keyring->settings != NULL && node_links_encrypt(keyring->settings, address);
}

struct tls_context *keyring_open_listening(const struct keyring *keyring, struct loop *loop,
                                           struct error *err)
{
    return open_tls(keyring, loop, TLS_LISTENER, err);
}

void keyring_hold(struct keyring *keyring, struct key_holder *holder, int32_t secret_number)
{
    holder->secret_number = secret_number;
    list_include(&keyring->holders, &holder->node);
}

void key_holder_let_go(struct key_holder *holder)
{
    list_remove(&holder->node);
}

void keyring_replace(struct keyring *keyring, const struct cluster_key *key)
{
    keyring->key = *key;
    LIST_EACH (holder, &keyring->holders, struct key_holder, node) {
        holder->changed(holder->context);
    }
}

size_t keyring_count_outdated(const struct keyring *keyring)
{
    size_t count = 0;
    LIST_EACH (holder, &keyring->holders, struct key_holder, node) {
        count += holder->secret_number < keyring->key.number;
    }
    return count;
}
