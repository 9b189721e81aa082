/* Finds what would keep a port from working. Nothing here needs the EAL or changes anything. */
#pragma once

#include "dataplane/device/netdev.h"

enum zf_severity {
    ZF_SEVERITY_OK,
    ZF_SEVERITY_WARNING,
    ZF_SEVERITY_PROBLEM,
};

struct zf_inspection_finding {
    enum zf_severity verdict;
    const char *check; /* "device", "privileges", "mtu", "xdp", "binding", "iommu", ... */
    char *text;
    char *fix; /* a shell command, or NULL if none would do */
};

/* Zeroed memory is an empty list. */
struct zf_inspection {
    struct zf_inspection_finding *items;
    size_t count;
};

void zf_inspection_add(struct zf_inspection *findings, enum zf_severity verdict, const char *check,
                       const char *format, ...) ZF_PRINTF(4);

/* Gives the last finding its fix. Names go through zf_shell_word(). */
void zf_inspection_fix(struct zf_inspection *findings, const char *format, ...) ZF_PRINTF(2);

/* "sudo ", or "" for root: what a fix puts before a command that takes privileges. */
const char *zf_sudo(void);

void zf_inspection_free(struct zf_inspection *findings);

/* Frees the list, and fails with its first problem and the fix for that, if it has one. */
bool zf_inspection_conclude(struct zf_inspection *findings, struct zf_error *error);

struct zf_shell_word {
    char text[512];
};

/* `text`, quoted if need be, so that a shell takes it as one word. A very long one is cut. */
struct zf_shell_word zf_shell_word(const char *text);

/* With `running`, the port's own node is up, and is expected to hold the device. */
void zf_inspect_device(struct zf_inspection *findings, const struct zf_device_config *config,
                       bool running);

/*
 * For a node that has a PCI port, and so takes the buffers of all its `ports` from hugepages.
 * With 0, it is enough to warn.
 */
void zf_inspect_hugepages(struct zf_inspection *findings, unsigned ports);

/* What the machine offers to each driver. With no port to need it, a lack is only a warning. */
void zf_inspect_machine(struct zf_inspection *findings);

/* The parts of those. */

void zf_inspect_raw_access(struct zf_inspection *findings, enum zf_severity if_lacking);
void zf_inspect_pci(struct zf_inspection *findings, const struct zf_device_config *config);
void zf_inspect_stamps(struct zf_inspection *findings, const struct zf_device_config *config);
void zf_inspect_iommu(struct zf_inspection *findings);

/* False, with the `obstacle` in a few words, if the port cannot or should not use af_xdp. */
bool zf_inspect_xdp(struct zf_inspection *findings, const struct zf_device_config *config,
                    const struct zf_netdev *netdev, struct zf_error *obstacle);

/* Where /sys and /dev are looked for: "", or a directory that stands in for them. */
extern const char *zf_inspect_root;
