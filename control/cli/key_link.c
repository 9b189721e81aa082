/* `zfab key link`. */
#include <sodium.h>

#include "control/cli/commands.h"
#include "control/link/key.h"

static enum zf_exit run_key_link(const struct zf_invocation *invocation, struct zf_error *error)
{
    uint8_t key[ZF_SEAL_KEY_SIZE];

    zf_crypto_start();
    randombytes_buf(key, sizeof(key));

    bool written = zf_key_file_write(invocation->arguments[0], &zf_link_key_format, key, error);
    sodium_memzero(key, sizeof(key));
    return written ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

const struct zf_command zf_key_link_command = {
    .name = "key link",
    .arguments = "FILE",
    .summary = "Make a key with which nodes authenticate their frames",
    .description = "Name FILE as the topology's 'key_file', and copy it to every node. It is\n"
                   "readable by its owner only. An existing file is never replaced.",
    .examples = "zfab key link lab.key",
    .run = run_key_link,
};
