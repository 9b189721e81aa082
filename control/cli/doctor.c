/* `zfab doctor`. The checks of devices are the same that `zfab run` makes. */
#include "control/cli/doctor.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/fetch_rows.h"
#include "control/cli/output.h"
#include "control/link/host_ip.h"
#include "control/node/node.h"
#include "control/protocol/socket.h"

static const char *const verdict_names[] = {
    [ZF_SEVERITY_OK] = "ok",
    [ZF_SEVERITY_WARNING] = "warning",
    [ZF_SEVERITY_PROBLEM] = "problem",
};

struct report {
    json_t *rows;
    unsigned counts[ZF_COUNT(verdict_names)];
};

/* Empties `findings`. */
static void add_rows(struct report *report, const char *where, struct zf_inspection *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct zf_inspection_finding *finding = &findings->items[i];

        report->counts[finding->verdict]++;
        json_array_append_new(report->rows,
                              json_pack("{s:s, s:s, s:s, s:o, s:o}", "where", where, "check",
                                        finding->check, "verdict", verdict_names[finding->verdict],
                                        "finding", zf_json_text(finding->text), "fix",
                                        zf_json_text(finding->fix)));
    }
    zf_inspection_free(findings);
}

static bool is_the_patient(struct zf_client *client, const char *fabric, const char *node)
{
    struct zf_error unanswered;
    json_t *status = zf_client_call(client, "status", json_object(), &unanswered);
    const char *its_fabric = zf_json_member(status, "fabric");
    const char *its_node = zf_json_member(status, "node");
    bool same =
        its_fabric && !strcmp(its_fabric, fabric) && !strcmp(its_node ? its_node : "", node);

    json_decref(status);
    return same;
}

/* NULL unless the node is running. */
static json_t *ask_for_peers(const struct zf_patient *patient, const char *chosen)
{
    const char *fabric = patient->topology->fabric;
    const char *node = patient->topology->nodes[patient->node].name;
    char *socket = chosen ? zf_strdup(chosen) : zf_socket_default(fabric, node);
    struct zf_error absent;
    struct zf_client *client = zf_client_open(socket, 0, &absent);
    json_t *rows = NULL;

    /* One that keeps its peers from this account is running all the same. */
    if (client && is_the_patient(client, fabric, node))
        rows = zf_fetch_rows(client, "peers", NULL, NULL, &absent) ?: json_array();
    zf_client_close(client);
    free(socket);
    return rows;
}

static bool has_problem(const struct zf_inspection *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].verdict == ZF_SEVERITY_PROBLEM)
            return true;
    }
    return false;
}

static void inspect_udp_port(struct zf_inspection *findings, const struct zf_port_spec *spec)
{
    struct zf_host_ip host;
    struct zf_error error;

    if (zf_host_ip_open(&host, spec->device, spec->address.address, spec->udp_port, &error))
        zf_host_ip_close(&host);
    else
        zf_inspection_add(findings, ZF_SEVERITY_PROBLEM, "device", "%s", error.text);
}

static void examine_port(struct report *report, const struct zf_patient *patient, uint32_t port)
{
    const struct zf_port_spec *spec = &patient->topology->ports[port];
    struct zf_device_config config = zf_ports_device_config(patient->topology, port, 1);
    struct zf_inspection findings = {0};
    char *where = zf_format("port %s", spec->name);

    zf_inspect_device(&findings, &config, patient->peers != NULL);
    if (spec->udp && spec->device && spec->driver != ZF_DRIVER_PCI && !patient->peers &&
        !has_problem(&findings))
        inspect_udp_port(&findings, spec);
    zf_doctor_inspect_peers(&findings, patient, port);
    add_rows(report, where, &findings);
    free(where);
}

static void examine_node(struct report *report, const struct zf_patient *patient)
{
    const struct zf_topology *topology = patient->topology;
    unsigned ports = zf_topology_ports_on(topology, patient->node);
    struct zf_inspection findings = {0};
    bool has_pci = false;

    for (uint32_t port = 0; port < topology->port_count; port++) {
        if (topology->ports[port].node != patient->node)
            continue;
        has_pci |= topology->ports[port].driver == ZF_DRIVER_PCI;
        examine_port(report, patient, port);
    }
    if (!ports)
        zf_inspection_add(&findings, ZF_SEVERITY_OK, "privileges",
                          "a node with no ports needs none");
    if (!has_pci)
        zf_inspection_add(&findings, ZF_SEVERITY_OK, "hugepages", "only `pci` ports need them");
    else if (patient->peers)
        zf_inspection_add(&findings, ZF_SEVERITY_OK, "hugepages", "the running node has its own");
    else
        zf_inspect_hugepages(&findings, ports);
    add_rows(report, "machine", &findings);
}

static bool examine_file(struct report *report, const struct zf_invocation *invocation,
                         struct zf_error *error)
{
    struct zf_topology *topology = zf_load_topology_argument(invocation);
    if (!topology)
        return false;

    struct zf_patient patient = {
        topology, invocation->arguments[0],
        zf_node_choose(topology, zf_option_value(invocation, "node"), error)};
    if (patient.node != ZF_NONE) {
        patient.peers =
            ask_for_peers(&patient, zf_socket_chosen(zf_option_value(invocation, "socket")));
        examine_node(report, &patient);
        json_decref(patient.peers);
    }
    zf_topology_free(topology);
    return patient.node != ZF_NONE;
}

/* Each fix has a line of its own, so that it can be copied. */
static void print_report(const struct report *report)
{
    const char *heading = "";

    for (size_t i = 0; i < json_array_size(report->rows); i++) {
        const json_t *row = json_array_get(report->rows, i);
        const char *where = zf_json_member(row, "where");

        if (strcmp(where, heading) != 0)
            printf("%s\n", where);
        heading = where;
        printf("  %-8s %-11s %s\n", zf_json_member(row, "verdict"), zf_json_member(row, "check"),
               zf_json_member(row, "finding"));
        if (zf_json_member(row, "fix"))
            printf("  %-8s %-11s %s\n", "", "fix:", zf_json_member(row, "fix"));
    }
}

static enum zf_exit conclude(const struct report *report, bool json, struct zf_error *error)
{
    unsigned problems = report->counts[ZF_SEVERITY_PROBLEM];

    if (json)
        zf_print_json(report->rows);
    else
        print_report(report);
    if (zf_output_flush(error) && !problems)
        return ZF_EXIT_OK;
    if (problems)
        zf_error_set(error, "found %u problem%s", problems, problems == 1 ? "" : "s");
    return ZF_EXIT_FAILED;
}

static enum zf_exit run_doctor(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct report report = {json_array()};
    struct zf_inspection findings = {0};
    bool examined = true;

    if (invocation->argument_count) {
        examined = examine_file(&report, invocation, error);
    } else if (zf_option_value(invocation, "node")) {
        examined = zf_fail(error, "--node picks a node of a file; give the FILE too");
    } else {
        zf_inspect_machine(&findings);
        add_rows(&report, "machine", &findings);
    }

    enum zf_exit status =
        examined ? conclude(&report, zf_option_value(invocation, "json"), error) : ZF_EXIT_USAGE;
    json_decref(report.rows);
    return status;
}

const struct zf_command zf_doctor_command = {
    .name = "doctor",
    .arguments = "[FILE]",
    .summary = "Check this machine for a file's ports, and print the fix for each problem",
    .description = "Checks privileges, hugepages, the IOMMU and bindings, MTUs, XDP and peers. It\n"
                   "changes nothing, and may be run while the node is up. Without FILE it says\n"
                   "what the machine offers. A problem gives exit status 1; a warning does not.",
    .examples = "zfab doctor\nsudo zfab doctor lab.yaml\nzfab doctor lab.yaml --node beta --json",
    .options =
        (const struct zf_option[]){
            {"node", "NAME", "Which of the file's nodes this is (default: the host's name)"},
            ZF_JSON_OPTION,
            {NULL},
        },
    .run = run_doctor,
};
