#include "control/api/caller.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/protocol/socket.h"

static void read_groups(struct zf_caller *caller, int fd, gid_t effective)
{
    socklen_t size = 0;

    /* Without room, it only gives the size. */
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    caller->groups = zf_alloc(1 + size / sizeof(gid_t), sizeof(gid_t));
    caller->groups[caller->group_count++] = effective;
    if (size && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, caller->groups + 1, &size) == 0)
        caller->group_count += size / sizeof(gid_t);
}

struct zf_caller zf_caller_identify(int fd)
{
    struct ucred peer = zf_socket_peer(fd);
    struct zf_caller caller = {peer.uid, .is_owner = peer.uid == geteuid() || peer.uid == 0};

    snprintf(caller.name, sizeof(caller.name), "uid:%u", peer.uid);
    if (!caller.is_owner && peer.uid != (uid_t)-1)
        read_groups(&caller, fd, peer.gid);
    return caller;
}

void zf_caller_release(struct zf_caller *caller)
{
    free(caller->groups);
    json_decref(caller->bridges);
    json_decref(caller->trusted);
    json_decref(caller->used);
}

bool zf_caller_is_in_group(const struct zf_caller *caller, gid_t group)
{
    for (size_t i = 0; i < caller->group_count; i++)
        if (caller->groups[i] == group)
            return true;
    return false;
}

bool zf_caller_has_bridge(const struct zf_caller *caller, const char *name)
{
    return name && json_object_get(caller->bridges, name);
}
