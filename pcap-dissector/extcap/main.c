/*
 * zfab-extcap: the program that Wireshark runs to list a fabric's interfaces and capture on them.
 */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/capture/output.h"
#include "control/capture/remote.h"
#include "pcap-dissector/extcap/catalog.h"

/* For Wireshark to open the pipe, which it must see closed to learn that the capture failed. */
#define FAILURE_PATIENCE (2 * ZF_SECOND)

enum word {
    LIST_INTERFACES,
    LIST_LINK_TYPES,
    LIST_SETTINGS,
    CAPTURE,
    VERSION,
    INTERFACE,
    FILTER,
    FIFO,
    ONLY,
    /* From here on, each is named as the option of `zfab capture`. */
    CID,
    OPCLASS,
    DIRECTION,
    BUFFER,
    WORD_COUNT
};

static const struct option options[WORD_COUNT + 1] = {
    [LIST_INTERFACES] = {"extcap-interfaces", no_argument},
    [LIST_LINK_TYPES] = {"extcap-dlts", no_argument},
    [LIST_SETTINGS] = {"extcap-config", no_argument},
    [CAPTURE] = {"capture", no_argument},
    [VERSION] = {"extcap-version", optional_argument},
    [INTERFACE] = {"extcap-interface", required_argument},
    [FILTER] = {"extcap-capture-filter", required_argument},
    [FIFO] = {"fifo", required_argument},
    [ONLY] = {"interfaces", required_argument},
    [CID] = {"cid", required_argument},
    [OPCLASS] = {"opclass", required_argument},
    [DIRECTION] = {"direction", required_argument},
    [BUFFER] = {"buffer", required_argument},
};

static const char settings[] =
    "arg {number=0}{call=--cid}{display=CIDs}{type=string}"
    "{tooltip=Only packets from or to these, such as 1,5}\n"
    "arg {number=1}{call=--opclass}{display=OpClasses}{type=string}"
    "{tooltip=Only these, such as control,dr}\n"
    "arg {number=2}{call=--direction}{display=Direction}{type=selector}"
    "{tooltip=On a link in memory, one end's Out is the other's In}\n"
    "value {arg=2}{value=both}{display=Both}{default=true}\n"
    "value {arg=2}{value=in}{display=In}\n"
    "value {arg=2}{value=out}{display=Out}\n"
    "arg {number=3}{call=--buffer}{display=Buffer}{type=string}{placeholder=64MiB}"
    "{tooltip=Room for packets that Wireshark has not yet read}\n";

static const char fabric_settings[] =
    "arg {number=4}{call=--interfaces}{display=Interfaces}{type=string}{placeholder=all}"
    "{tooltip=Only these interfaces or components, such as sw0.1,mem0}\n";

/* Wireshark shows standard error in a dialog at the end, so only the last warning goes there. */
static struct zf_error last_warning;

static void keep_warning(bool is_warning, const char *line)
{
    if (is_warning)
        zf_error_set(&last_warning, "%s", line);
}

static void print_version(void)
{
    puts("extcap {version=" ZF_VERSION "}{display=zfab Gen-Z fabrics}");
}

static void list_interfaces(void)
{
    struct zf_extcap_catalog catalog = zf_extcap_catalog_read();

    print_version();
    for (size_t i = 0; i < catalog.count; i++)
        printf("interface {value=%s}{display=%s}\n", catalog.entries[i].value,
               catalog.entries[i].display);
    zf_extcap_catalog_free(&catalog);
}

static bool build_request(const struct zf_extcap_catalog_entry *entry, const char *const *given,
                          json_t *request, struct zf_error *error)
{
    char *names = zf_strdup(given[ONLY] ? given[ONLY] : ""), *rest = names;

    if (entry->option)
        zf_capture_select(request, entry->option, entry->name, error);
    for (const char *name; !entry->option && (name = strsep(&rest, ", "));)
        if (*name)
            zf_capture_select(request, "interface", name, error);
    free(names);
    for (enum word word = CID; word < WORD_COUNT; word++)
        if (given[word] && *given[word] &&
            !zf_capture_select(request, options[word].name, given[word], error))
            return false;
    return true;
}

static bool capture_on(const struct zf_extcap_catalog_entry *entry, const char *const *given,
                       struct zf_error *error)
{
    struct zf_capture_config config = {{given[FIFO]}, given[FILTER], .say = keep_warning};
    json_t *request = json_object();
    struct zf_client *client = build_request(entry, given, request, error)
                                   ? zf_client_open(entry->socket, 0, error)
                                   : NULL;
    bool captured = client && zf_capture_remote(client, request, config, error);

    zf_client_close(client);
    json_decref(request);
    return captured;
}

static void hang_up(const char *fifo)
{
    static const atomic_bool never;
    struct zf_output output;
    struct zf_error ignored;

    if (zf_is_named_pipe(fifo) && zf_output_open(&output, fifo, FAILURE_PATIENCE, &never, &ignored))
        zf_output_close(&output, &ignored);
}

static int capture(const char *const *given)
{
    struct zf_extcap_catalog catalog = zf_extcap_catalog_read();
    const struct zf_extcap_catalog_entry *entry =
        zf_extcap_catalog_find(&catalog, given[INTERFACE]);
    struct zf_error error;
    bool captured = entry ? capture_on(entry, given, &error)
                          : zf_fail(&error, "no running fabric has %s; refresh the interfaces",
                                    given[INTERFACE]);

    zf_extcap_catalog_free(&catalog);
    if (last_warning.text[0])
        fprintf(stderr, "zfab: %s\n", last_warning.text);
    if (captured)
        return EXIT_SUCCESS;
    fprintf(stderr, "zfab: %s\n", error.text);
    hang_up(given[FIFO]);
    return EXIT_FAILURE;
}

/* Wireshark takes any output to mean that the filter is wrong. */
static void check_filter(const char *filter)
{
    struct zf_error error;

    if (!zf_capture_check_filter(filter, &error))
        puts(error.text);
}

static int explain(void)
{
    fputs("Wireshark runs this program to capture on zfab's fabrics. './dev install-wireshark'\n"
          "installs it, and 'tshark -D' then lists them. From a shell, use 'zfab capture'.\n",
          stderr);
    return 2;
}

int main(int argc, char **argv)
{
    const char *given[WORD_COUNT] = {NULL};
    int word, found;

    /* Options that later versions of Wireshark add are ignored. */
    opterr = 0;
    while ((found = getopt_long(argc, argv, "", options, &word)) != -1)
        if (found == 0)
            given[word] = optarg ? optarg : "";

    if (given[CAPTURE])
        return given[INTERFACE] && given[FIFO] ? capture(given) : explain();
    if (given[LIST_INTERFACES])
        list_interfaces();
    else if (given[LIST_LINK_TYPES])
        puts("dlt {number=1}{name=EN10MB}{display=Gen-Z in Ethernet}");
    else if (given[LIST_SETTINGS] && given[INTERFACE])
        printf("%s%s", settings,
               zf_extcap_catalog_is_whole_fabric(given[INTERFACE]) ? fabric_settings : "");
    else if (given[FILTER])
        check_filter(given[FILTER]);
    else if (given[VERSION])
        print_version();
    else
        return explain();
    return EXIT_SUCCESS;
}
