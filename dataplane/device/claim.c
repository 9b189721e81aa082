#include "dataplane/device/claim.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A claim is named "zfab/DEVICE/PROTOCOL/VLAN". */
#define EVERY_VLAN "any"

enum {
    INQUIRIES_MAX = 128
};

struct claim {
    char stem[64];
    char vlan[8];
};

static struct claim name_claim(const struct zf_device_config *config)
{
    const struct zf_framing *framing = &config->framing;
    struct claim claim = {.vlan = EVERY_VLAN};

    if (config->driver == ZF_DEVICE_PCI) {
        snprintf(claim.stem, sizeof(claim.stem), "zfab/%s/all/", config->name);
        return claim;
    }
    snprintf(claim.stem, sizeof(claim.stem), "zfab/%u/%x:%x/", if_nametoindex(config->name),
             framing->udp ? framing->address : 0,
             framing->udp ? framing->udp_port : framing->ethertype);
    if (!framing->any_vlan)
        snprintf(claim.vlan, sizeof(claim.vlan), "%u", framing->vlan);
    return claim;
}

static socklen_t address_of(const struct claim *claim, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    return offsetof(struct sockaddr_un, sun_path) + 1 +
           snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s%s", claim->stem,
                    claim->vlan);
}

int zf_claim_take(const struct zf_device_config *config, struct zf_error *error)
{
    struct claim claim = name_claim(config);
    struct sockaddr_un address;
    socklen_t size = address_of(&claim, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    /* Nothing is ever accepted: connecting is enough to learn who listens. */
    if (fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, INQUIRIES_MAX))
        return fd;
    if (errno == EADDRINUSE)
        zf_error_set(error, "%s is in use by another zfab; stop that one", config->name);
    else
        zf_error_set(error, "cannot claim %s: %s", config->name, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool vlans_overlap(const char *one, const char *other)
{
    return !strcmp(one, other) || !strcmp(one, EVERY_VLAN) || !strcmp(other, EVERY_VLAN);
}

/* If it is, `claim` becomes the one that overlaps it. */
static bool is_listed(struct claim *claim)
{
    FILE *sockets = fopen("/proc/self/net/unix", "re");
    size_t length = strlen(claim->stem);
    bool found = false;
    char line[256];

    while (sockets && !found && fgets(line, sizeof(line), sockets)) {
        const char *name = strstr(line, " @");

        line[strcspn(line, "\n")] = '\0';
        found = name && strncmp(name + 2, claim->stem, length) == 0 &&
                vlans_overlap(name + 2 + length, claim->vlan);
        if (found)
            snprintf(claim->vlan, sizeof(claim->vlan), "%.7s", name + 2 + length);
    }
    if (sockets)
        fclose(sockets);
    return found;
}

bool zf_claim_is_taken(const struct zf_device_config *config)
{
    if (config->driver == ZF_DEVICE_VDEV)
        return false;

    struct claim claim = name_claim(config);
    return is_listed(&claim);
}

struct ucred zf_claim_holder(const struct zf_device_config *config)
{
    struct claim claim = name_claim(config);
    struct ucred holder = {0};
    struct sockaddr_un address;
    int fd =
        is_listed(&claim) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    socklen_t size = address_of(&claim, &address);

    if (fd < 0)
        return holder;
    if (connect(fd, (struct sockaddr *)&address, size) == 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &holder, &(socklen_t){sizeof(holder)});
    close(fd);
    return holder;
}

bool zf_claim_any_on(int ifindex)
{
    struct claim claim = {.vlan = EVERY_VLAN};

    snprintf(claim.stem, sizeof(claim.stem), "zfab/%d/", ifindex);
    return is_listed(&claim);
}
