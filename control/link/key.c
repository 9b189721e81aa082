#include "control/link/key.h"

#include <sodium.h>
#include <stdlib.h>

const struct zf_key_format zf_link_key_format = {"link-key", "zfab key link FILE", ZF_SEAL_KEY_SIZE,
                                                 .secret = true};

struct end {
    const char *node;
    const char *port;
    uint64_t session;
};

bool zf_link_key_load(const struct zf_topology *topology, struct zf_link_key *key,
                      struct zf_error *error)
{
    char *path = zf_topology_path(topology, topology->key_file);
    bool loaded = zf_key_file_read(path, &zf_link_key_format, key->bytes, error);

    free(path);
    return loaded;
}

static void add_text(crypto_generichash_state *state, const char *text)
{
    crypto_generichash_update(state, (const uint8_t *)text, strlen(text) + 1);
}

static void derive(const struct zf_link_key *key, const char *purpose, const struct end *ends,
                   size_t count, uint8_t *derived)
{
    crypto_generichash_state state;

    crypto_generichash_init(&state, key->bytes, sizeof(key->bytes), ZF_SEAL_KEY_SIZE);
    add_text(&state, purpose);
    for (size_t i = 0; i < count; i++) {
        uint64_t session = htobe64(ends[i].session);

        add_text(&state, ends[i].node);
        add_text(&state, ends[i].port);
        crypto_generichash_update(&state, (const uint8_t *)&session, sizeof(session));
    }
    crypto_generichash_final(&state, derived, ZF_SEAL_KEY_SIZE);
    sodium_memzero(&state, sizeof(state));
}

void zf_link_key_for_greetings(const struct zf_link_key *key, uint8_t derived[ZF_SEAL_KEY_SIZE])
{
    derive(key, "zfab greeting", NULL, 0, derived);
}

void zf_link_keys_for_session(const struct zf_link_key *key, const struct zf_peer *peer,
                              uint8_t sending[ZF_SEAL_KEY_SIZE],
                              uint8_t receiving[ZF_SEAL_KEY_SIZE])
{
    struct end ours = {peer->config.self->node, peer->config.port, peer->session};
    struct end theirs = {peer->config.node, peer->config.node_port, peer->hello.session};

    derive(key, "zfab session", (struct end[]){ours, theirs}, 2, sending);
    derive(key, "zfab session", (struct end[]){theirs, ours}, 2, receiving);
}
