#include "dataplane/xdp/program.h"

#include <errno.h>
#include <linux/if_link.h>
#include <stdlib.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/alloc.h"
#include "dataplane/xdp/steer.h"

#define PROGRAM_NAME "zfab_steer"

struct zf_xdp_program {
    struct bpf_object *object;
    int link_fd;
};

static struct zf_steering steering_for(const struct zf_framing *framing, bool tags_hidden)
{
    return (struct zf_steering){
        .address = htobe32(framing->address),
        .udp_port = framing->udp ? htobe16(framing->udp_port) : 0,
        .ethertype = htobe16(framing->udp ? ZF_ETHERTYPE_IPV4 : framing->ethertype),
        .vlan = htobe16(framing->vlan),
        .takes_any_tag = framing->any_vlan,
        .takes_untagged = framing->any_vlan || !framing->vlan || tags_hidden,
    };
}

struct zf_xdp_program *zf_xdp_load(const struct zf_framing *framing, bool tags_hidden)
{
    struct zf_steering steering = steering_for(framing, tags_hidden);

    libbpf_set_print(NULL);
    struct bpf_object *object = bpf_object__open_mem(zf_steer_object, zf_steer_object_size, NULL);
    if (!object)
        return NULL;

    int status = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
                                            &steering, sizeof(steering));
    if (!status)
        status = bpf_object__load(object);
    if (status) {
        bpf_object__close(object);
        errno = -status;
        return NULL;
    }
    return zf_copy(&(struct zf_xdp_program){object, -1}, sizeof(struct zf_xdp_program));
}

void zf_xdp_unload(struct zf_xdp_program *program)
{
    if (!program)
        return;
    if (program->link_fd >= 0)
        close(program->link_fd);
    bpf_object__close(program->object);
    free(program);
}

/* A link, unlike an attachment by netlink, lasts only as long as its descriptor. */
int zf_xdp_attach(struct zf_xdp_program *program, int ifindex, bool native)
{
    struct bpf_link_create_opts options;
    int fd = bpf_program__fd(bpf_object__find_program_by_name(program->object, PROGRAM_NAME));

    memset(&options, 0, sizeof(options));
    options.sz = sizeof(options);
    options.flags = native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
    program->link_fd = bpf_link_create(fd, ifindex, BPF_XDP, &options);
    return program->link_fd < 0 ? -program->link_fd : 0;
}

int zf_xdp_add_socket(struct zf_xdp_program *program, uint32_t queue, int fd)
{
    return -bpf_map_update_elem(bpf_object__find_map_fd_by_name(program->object, "sockets"), &queue,
                                &fd, BPF_ANY);
}

uint64_t zf_xdp_strays(const struct zf_xdp_program *program)
{
    uint64_t count = 0;

    bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(program->object, "strays"), &(uint32_t){0},
                        &count);
    return count;
}

static bool has_our_name(uint32_t id)
{
    struct bpf_prog_info info = {0};
    int fd = bpf_prog_get_fd_by_id(id);

    if (fd < 0)
        return false;
    bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){sizeof(info)});
    close(fd);
    return strcmp(info.name, PROGRAM_NAME) == 0;
}

struct zf_xdp_occupant zf_xdp_occupant(int ifindex)
{
    struct bpf_xdp_query_opts found;

    memset(&found, 0, sizeof(found));
    found.sz = sizeof(found);
    libbpf_set_print(NULL);
    if (bpf_xdp_query(ifindex, 0, &found))
        return (struct zf_xdp_occupant){0};

    uint32_t id = found.drv_prog_id ? found.drv_prog_id : found.skb_prog_id;
    const char *mode = found.drv_prog_id ? "xdpdrv" : id ? "xdpgeneric" : "xdpoffload";
    id = id ? id : found.hw_prog_id;
    return (struct zf_xdp_occupant){id, id && has_our_name(id), mode};
}
