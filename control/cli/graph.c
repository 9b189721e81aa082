/* `zfab graph`. Pictures are Graphviz's work, so that only those who want them need it. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/drawing.h"
#include "control/cli/fetch_rows.h"
#include "control/cli/fetch_topology.h"
#include "control/cli/output.h"

static const char *const formats[] = {"dot", "svg", "png", "pdf", NULL};
static const char *const layouts[] = {"dot", "neato", "sfdp", "fdp", "circo", "twopi", NULL};

struct job {
    const char *format;
    const char *layout; /* or NULL */
    const char *path;   /* NULL for standard output */
    const char *around; /* or NULL */
    struct zf_drawing_request request;
};

static const char *find_word(const char *const *words, const char *text)
{
    while (*words && strcasecmp(*words, text) != 0)
        words++;
    return *words;
}

static bool choose_format(const struct zf_invocation *invocation, struct job *job,
                          struct zf_error *error)
{
    const char *named = zf_option_value(invocation, "format");
    const char *extension = job->path ? strrchr(job->path, '.') : NULL;
    bool svg = zf_option_value(invocation, "svg");

    if (named && svg && strcasecmp(named, "svg") != 0)
        return zf_fail(error, "--svg and --format %s disagree; give one", named);
    if (named && !find_word(formats, named))
        return zf_fail(error, "--format must be dot, svg, png or pdf, not '%s'", named);
    if (!named)
        named = svg ? "svg" : NULL;
    if (!named)
        named = extension && find_word(formats, extension + 1) ? extension + 1 : "dot";
    job->format = find_word(formats, named);
    if (job->format[0] == 'p' && !job->path && isatty(STDOUT_FILENO))
        return zf_fail(error, "%s is not for a terminal; name a file with -o", job->format);
    return true;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;

    return one && other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool parse_options(const struct zf_invocation *invocation, struct job *job,
                          struct zf_error *error)
{
    const char *path = zf_option_value(invocation, "output");
    const char *layout = zf_option_value(invocation, "layout");
    const char *leaves = zf_option_value(invocation, "leaves");
    uint64_t hops = 1;

    *job = (struct job){
        .layout = layout ? find_word(layouts, layout) : NULL,
        .path = path && strcmp(path, "-") != 0 ? path : NULL,
        .around = zf_option_value(invocation, "around"),
        .request.centre = ZF_NONE,
    };
    if (is_same_file(invocation->arguments[0], job->path))
        return zf_fail(error, "%s is the topology file itself; give -o another name", job->path);
    if (layout && !job->layout)
        return zf_fail(error, "--layout must be dot, neato, sfdp, fdp, circo or twopi, not '%s'",
                       layout);
    if (leaves && strcmp(leaves, "all") != 0 && strcmp(leaves, "grouped") != 0)
        return zf_fail(error, "--leaves must be 'all' or 'grouped', not '%s'", leaves);
    if (leaves)
        job->request.leaves = strcmp(leaves, "all") == 0 ? ZF_LEAVES_ALL : ZF_LEAVES_GROUPED;
    if (zf_option_value(invocation, "hops") && !job->around)
        return zf_fail(error, "--hops counts from a component; name one with --around");
    if (!zf_option_number(invocation, "hops", 1, ZF_TOPOLOGY_MAX_COMPONENTS, &hops, error))
        return false;
    job->request.hops = hops;
    return choose_format(invocation, job, error);
}

static bool run_graphviz(const char *format, FILE *source, FILE *picture, struct zf_error *error)
{
    char program[] = "dot", *option = zf_format("-T%s", format);
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status = 0;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);

    int failure =
        posix_spawnp(&child, program, &actions, NULL, (char *[]){program, option, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(option);
    if (failure)
        return zf_fail(error,
                       "cannot run Graphviz's 'dot' (%s); install the package graphviz, or ask "
                       "for DOT, which does not need it",
                       strerror(failure));
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status == 0 ||
           zf_fail(error,
                   "Graphviz failed (%s); try another --layout, or less of the fabric with "
                   "--around",
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see its message above");
}

/* Only now is the file opened, so a failure leaves an earlier picture as it was. */
static bool deliver(FILE *result, const char *path, struct zf_error *error)
{
    FILE *out = path ? fopen(path, "we") : stdout;
    char bytes[BUFSIZ];
    bool written = out && fseek(result, 0, SEEK_SET) == 0;

    for (size_t size = sizeof(bytes); written && size == sizeof(bytes);) {
        size = fread(bytes, 1, sizeof(bytes), result);
        written = fwrite(bytes, 1, size, out) == size;
    }
    if (!path)
        return zf_output_flush(error);
    if (!out || fclose(out) != 0 || !written)
        return zf_fail(error, "cannot write %s: %s", path, strerror(errno));
    return true;
}

static FILE *open_scratch(struct zf_error *error)
{
    int fd = memfd_create("zfab-graph", MFD_CLOEXEC);

    if (fd >= 0)
        return zf_or_exit(fdopen(fd, "w+"));
    zf_error_set(error, "cannot make a temporary file: %s", strerror(errno));
    return NULL;
}

static bool render(const struct job *job, FILE *source, struct zf_error *error)
{
    if (fseek(source, 0, SEEK_SET) != 0 || ferror(source))
        return zf_fail(error, "cannot write a temporary file: %s", strerror(errno));
    if (strcmp(job->format, "dot") == 0)
        return deliver(source, job->path, error);

    FILE *picture = open_scratch(error);
    if (!picture)
        return false;

    bool done =
        run_graphviz(job->format, source, picture, error) && deliver(picture, job->path, error);
    fclose(picture);
    return done;
}

static enum zf_exit draw(struct job *job, struct zf_error *error)
{
    if (job->around) {
        job->request.centre = zf_topology_find_component(job->request.topology, job->around, error);
        if (job->request.centre == ZF_NONE)
            return ZF_EXIT_USAGE;
    }

    FILE *source = open_scratch(error);
    if (!source)
        return ZF_EXIT_FAILED;

    struct zf_drawing drawing = zf_drawing_make(&job->request);
    zf_drawing_print(&drawing, job->layout, source);
    zf_drawing_release(&drawing);

    bool done = render(job, source, error);
    fclose(source);
    return done ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

static bool draw_live(struct zf_client *client, ZF_UNUSED const struct zf_invocation *invocation,
                      void *context, struct zf_error *error)
{
    struct job *job = context;
    struct zf_error note = {""};
    struct zf_topology *topology = zf_fetch_topology(client, false, NULL, error);
    json_t *components = topology ? zf_fetch_rows(client, "components", NULL, &note, error) : NULL;
    json_t *links = components ? zf_fetch_rows(client, "links", NULL, NULL, error) : NULL;
    json_t *managers = links ? zf_fetch_rows(client, "managers", NULL, NULL, error) : NULL;

    job->request.topology = topology;
    job->request.components = components;
    job->request.links = links;
    job->request.managers = managers;

    enum zf_exit status = managers ? draw(job, error) : ZF_EXIT_FAILED;
    if (status == ZF_EXIT_USAGE)
        zf_client_mark_invalid(client);
    if (status == ZF_EXIT_OK && note.text[0])
        zf_say("zfab: %s", note.text);
    json_decref(components);
    json_decref(links);
    json_decref(managers);
    zf_topology_free(topology);
    return status == ZF_EXIT_OK;
}

static enum zf_exit run_graph(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job;

    if (!parse_options(invocation, &job, error))
        return ZF_EXIT_USAGE;
    if (!invocation->argument_count)
        return zf_with_node(invocation, draw_live, &job, error);

    struct zf_topology *topology = zf_load_topology_argument(invocation);
    job.request.topology = topology;

    enum zf_exit status = topology ? draw(&job, error) : ZF_EXIT_USAGE;
    zf_topology_free(topology);
    return status;
}

const struct zf_command zf_graph_command = {
    .name = "graph",
    .arguments = "[FILE]",
    .summary = "Draw a topology file or the running fabric, as DOT or SVG",
    .description = "Without FILE it draws the running fabric, with each CID and state, and in red\n"
                   "what is down. Formats other than DOT need Graphviz.",
    .examples = "zfab graph rack.yaml -o rack.svg\n"
                "zfab graph --around leaf3 --hops 2 --svg > leaf3.svg\n"
                "zfab graph | dot -Tx11",
    .options =
        (const struct zf_option[]){
            {"output", "FILE", "Write to FILE, in the format that its name suggests", 'o'},
            {"format", "dot|svg|png|pdf", "The format (default: dot)"},
            {"svg", NULL, "The same as --format svg"},
            {"around", "COMPONENT", "Draw only what is near this one"},
            {"hops", "N", "With --around: how many links away (default: 1)"},
            {"leaves", "all|grouped",
             "Whether like leaves share a box (default: above 64 components)"},
            {"layout", "dot|neato|sfdp|fdp|circo|twopi",
             "Graphviz's engine (default: to suit the shape)"},
            {NULL},
        },
    .run = run_graph,
};
