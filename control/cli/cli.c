/* From a command line to an exit status. */
#include "control/cli/commands.h"

#include "control/cli/output.h"
#include "control/cli/parse.h"

static enum zf_exit dispatch(const struct zf_invocation *invocation, struct zf_error *error)
{
    if (invocation->command)
        return invocation->command->run(invocation, error);
    if (zf_option_value(invocation, "help"))
        return zf_help_command.run(invocation, error);
    puts("zfab " ZF_VERSION);
    return ZF_EXIT_OK;
}

enum zf_exit zf_cli_run(int count, char *const *words)
{
    struct zf_invocation invocation;
    struct zf_error error = {""};
    bool parsed = zf_invocation_parse(count, words, &invocation, &error);
    enum zf_exit status = parsed ? dispatch(&invocation, &error) : ZF_EXIT_USAGE;

    if (status == ZF_EXIT_OK && !zf_output_flush(&error))
        status = ZF_EXIT_FAILED;
    if (status != ZF_EXIT_OK && error.text[0] && !zf_output_reader_left())
        zf_say("zfab: %s", error.text);
    if (!parsed && invocation.command)
        zf_say("See 'zfab %s --help'.", invocation.command->name);
    else if (!parsed)
        zf_say("See 'zfab --help'.");
    zf_invocation_free(&invocation);
    return status;
}
