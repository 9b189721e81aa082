/*
 * The connection manager. A quiet host is probed by a read of its window, which its bridge answers
 * for as long as the program lives. So a program needs no thread to keep its connection.
 */
#include "base/random.h"
#include "control/io/private.h"

#define QUIET ZF_SECOND
#define REVIEW_INTERVAL (250 * ZF_MILLISECOND)
#define PATIENCE (5 * ZF_SECOND)            /* with a host that no route leads to */
#define HANDSHAKE_PATIENCE (30 * ZF_SECOND) /* for each of a host's messages in steps 4 and 5 */

/* Two for each of a bridge's sessions, since one that has ended may linger beside its successor. */
#define CONNECTIONS_PER_HOST (2U * ZF_BRIDGE_SESSIONS_MAX)

_Static_assert(CONNECTIONS_PER_HOST < ZF_IO_CONNECTIONS_MAX, "no host can shut the others out");

static bool is_live(const struct zf_io_connection *connection)
{
    return connection->state != ZF_IO_VACANT && connection->state != ZF_IO_ENDED;
}

struct zf_io_connection *zf_io_connection_find(struct zf_io_unit *unit, uint64_t id)
{
    struct zf_io_connection *connection = &unit->connections[id % ZF_IO_CONNECTIONS_MAX];

    return is_live(connection) && connection->id == id ? connection : NULL;
}

/* It may have ended. */
static struct zf_io_connection *named_by(struct zf_io_unit *unit, uint64_t host,
                                         const struct zf_io_message *message)
{
    struct zf_io_connection *connection =
        &unit->connections[message->connection % ZF_IO_CONNECTIONS_MAX];

    return connection->state != ZF_IO_VACANT && connection->id == message->connection &&
                   connection->host == host && connection->request.channel == message->channel
               ? connection
               : NULL;
}

struct zf_io_connection *zf_io_connection_of(struct zf_io_unit *unit, uint64_t host,
                                             const struct zf_io_message *message)
{
    struct zf_io_connection *connection = named_by(unit, host, message);

    if (!connection || !is_live(connection))
        return NULL;
    connection->heard_at = unit->now;
    return connection;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared. */
#define ZF_EACH_CONNECTION(connection, unit)                        \
    for (struct zf_io_connection *connection = (unit)->connections; \
         (connection) < (unit)->connections + (unit)->connections_end; (connection)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_of_nexus(const struct zf_io_connection *connection, uint64_t host, uint64_t nexus)
{
    return connection->state != ZF_IO_VACANT && connection->host == host &&
           connection->request.request.nexus == nexus;
}

/* The host sends its unanswered commands again after the reply, and no old one may land later. */
static void reply_if_fenced(struct zf_io_unit *unit, uint64_t host, uint64_t nexus)
{
    struct zf_io_connection *waiting = NULL;

    ZF_EACH_CONNECTION (connection, unit) {
        if (!is_of_nexus(connection, host, nexus))
            continue;
        if (connection->at_disks)
            return;
        if (connection->state == ZF_IO_REQUESTED)
            waiting = connection;
    }
    if (!waiting)
        return;

    struct zf_io_message reply = zf_io_answer_to(&waiting->request, ZF_IO_REPLY, ZF_IO_OK);
    reply.connection = waiting->id;
    reply.parameters =
        (struct zf_io_parameters){ZF_IO_BLOCK_VERSION, ZF_IO_DEPTH_MAX, ZF_IO_TRANSFER_MAX};
    waiting->state = ZF_IO_REPLIED;
    waiting->heard_at = unit->now;
    zf_io_post(unit, host, waiting->id, &reply);
}

static void answer(struct zf_io_unit *unit, uint64_t host, const struct zf_io_message *question,
                   enum zf_io_type type, enum zf_io_status status)
{
    struct zf_io_message message = zf_io_answer_to(question, type, status);

    zf_io_post(unit, host, 0, &message);
}

void zf_io_connection_settle(struct zf_io_unit *unit, struct zf_io_connection *connection)
{
    if (connection->state != ZF_IO_ENDED || connection->at_disks)
        return;
    if (connection->owes_farewell)
        answer(unit, connection->host, &connection->farewell, ZF_IO_DISCONNECTED, ZF_IO_OK);
    connection->owes_farewell = false;
    if (!connection->tasks && !connection->probing)
        connection->state = ZF_IO_VACANT;
    reply_if_fenced(unit, connection->host, connection->request.request.nexus);
}

void zf_io_connection_end(struct zf_io_unit *unit, struct zf_io_connection *connection,
                          enum zf_io_unit_tally cause)
{
    if (is_live(connection)) {
        connection->state = ZF_IO_ENDED;
        unit->tallies[cause]++;
        unit->tallies[ZF_IO_TALLY_CONNECTIONS]--;
        zf_io_block_drop_waiting(connection);
    }
    zf_io_connection_settle(unit, connection);
}

void zf_io_connections_notice_reset(struct zf_io_unit *unit)
{
    uint32_t incarnation = unit->incarnation;

    if (incarnation == unit->connections_incarnation)
        return;
    unit->connections_incarnation = incarnation;
    ZF_EACH_CONNECTION (connection, unit)
        if (is_live(connection))
            zf_io_connection_end(unit, connection, ZF_IO_TALLY_LOST);
}

static enum zf_io_status check_request(struct zf_io_unit *unit, uint64_t host,
                                       const struct zf_io_request *request)
{
    if (request->version != ZF_IO_BLOCK_VERSION)
        return ZF_IO_BAD_VERSION;
    if (!request->rkey || !request->size || request->address > UINT64_MAX - request->size ||
        request->primary.unit > unit->interfaces || request->alternate.unit > unit->interfaces)
        return ZF_IO_INVALID;
    ZF_EACH_CONNECTION (other, unit)
        if (is_of_nexus(other, host, request->nexus) &&
            other->request.request.generation >= request->generation)
            return ZF_IO_STALE;
    return ZF_IO_OK;
}

static struct zf_io_connection *find_vacancy(struct zf_io_unit *unit, uint64_t host)
{
    unsigned held = 0;

    ZF_EACH_CONNECTION (connection, unit)
        held += connection->state != ZF_IO_VACANT && connection->host == host;
    if (held >= CONNECTIONS_PER_HOST)
        return NULL;
    ZF_EACH_CONNECTION (connection, unit)
        if (connection->state == ZF_IO_VACANT)
            return connection;
    return unit->connections_end < ZF_IO_CONNECTIONS_MAX
               ? &unit->connections[unit->connections_end++]
               : NULL;
}

/* The low bits are its index. The rest keep it apart from any of an earlier life of the unit. */
static uint64_t draw_id(const struct zf_io_unit *unit, const struct zf_io_connection *connection)
{
    uint32_t bits;

    zf_random_secret(&bits, sizeof(bits));
    return ((uint64_t)bits + 1) * ZF_IO_CONNECTIONS_MAX + (connection - unit->connections);
}

static enum zf_io_status admit(struct zf_io_unit *unit, uint64_t host,
                               const struct zf_io_message *message)
{
    const struct zf_io_request *request = &message->request;
    struct zf_io_controller *controller = NULL;
    enum zf_io_status status = zf_io_agent_find(unit, request, &controller);

    if (status == ZF_IO_OK)
        status = check_request(unit, host, request);
    if (status != ZF_IO_OK)
        return status;
    ZF_EACH_CONNECTION (former, unit)
        if (is_of_nexus(former, host, request->nexus) && is_live(former))
            zf_io_connection_end(unit, former, ZF_IO_TALLY_REPLACED);

    struct zf_io_connection *connection = find_vacancy(unit, host);
    if (!connection)
        return ZF_IO_NO_RESOURCES;
    *connection = (struct zf_io_connection){
        .state = ZF_IO_REQUESTED,
        .id = draw_id(unit, connection),
        .host = host,
        .request = *message,
        .controller = controller,
        .heard_at = unit->now,
        .probe_by = request->primary.unit,
    };
    STAILQ_INIT(&connection->waiting);
    unit->tallies[ZF_IO_TALLY_CONNECTIONS]++;
    unit->review_at = ZF_MIN(unit->review_at, unit->now + REVIEW_INTERVAL);
    reply_if_fenced(unit, host, request->nexus);
    return ZF_IO_OK;
}

static void take_request(struct zf_io_unit *unit, uint64_t host,
                         const struct zf_io_message *message)
{
    enum zf_io_status status = admit(unit, host, message);

    unit->tallies[status == ZF_IO_OK ? ZF_IO_TALLY_ACCEPTED : ZF_IO_TALLY_REJECTED]++;
    if (status != ZF_IO_OK)
        answer(unit, host, message, ZF_IO_REJECT, status);
}

static void agree(struct zf_io_unit *unit, uint64_t host, struct zf_io_connection *connection,
                  const struct zf_io_message *message)
{
    const struct zf_io_parameters *wish = &message->parameters;

    if (!connection || connection->state != ZF_IO_ESTABLISHED || !wish->depth || !wish->transfer) {
        answer(unit, host, message, ZF_IO_PARAMETERS_REPLY,
               connection ? ZF_IO_INVALID : ZF_IO_NO_CONNECTION);
        return;
    }
    connection->state = ZF_IO_IN_USE;
    connection->depth = ZF_MIN(wish->depth, (uint32_t)ZF_IO_DEPTH_MAX);
    connection->transfer = ZF_MIN(wish->transfer, (uint32_t)ZF_IO_TRANSFER_MAX);

    struct zf_io_message reply = zf_io_answer_to(message, ZF_IO_PARAMETERS_REPLY, ZF_IO_OK);
    reply.parameters = (struct zf_io_parameters){.depth = connection->depth,
                                                 .transfer = connection->transfer,
                                                 .unit_count = connection->controller->disk_count};
    zf_io_post(unit, host, connection->id, &reply);
}

static void disconnect(struct zf_io_unit *unit, uint64_t host, const struct zf_io_message *message)
{
    struct zf_io_connection *connection = named_by(unit, host, message);

    if (!connection) {
        answer(unit, host, message, ZF_IO_DISCONNECTED, ZF_IO_NO_CONNECTION);
        return;
    }
    connection->owes_farewell = true;
    connection->farewell = *message;
    zf_io_connection_end(unit, connection, ZF_IO_TALLY_CLOSED);
}

void zf_io_connections_take(struct zf_io_unit *unit, uint64_t host,
                            const struct zf_io_message *message)
{
    struct zf_io_connection *connection = zf_io_connection_of(unit, host, message);

    if (message->type == ZF_IO_REQUEST)
        take_request(unit, host, message);
    else if (message->type == ZF_IO_PARAMETERS)
        agree(unit, host, connection, message);
    else if (message->type == ZF_IO_DISCONNECT)
        disconnect(unit, host, message);
    else if (message->type == ZF_IO_PING)
        answer(unit, host, message, ZF_IO_PONG, connection ? ZF_IO_OK : ZF_IO_NO_CONNECTION);
    else if (connection && connection->state == ZF_IO_REPLIED)
        connection->state = ZF_IO_ESTABLISHED;
}

static void probe(struct zf_io_unit *unit, struct zf_io_connection *connection)
{
    const struct zf_io_request *request = &connection->request.request;
    struct zf_host_submission read = {
        .user = ZF_IO_PROBE | (uint64_t)(connection - unit->connections),
        .address = request->address,
        .offset = (uint64_t)ZF_IO_SLOTS * ZF_IO_TRANSFER_MAX,
        .size = 1,
        .op = ZF_HOST_PEER_READ,
        .second_address = connection->probe_by,
        .operands = {connection->host, request->rkey},
    };

    connection->probing = true;
    unit->probes++;
    zf_io_lane_submit(&unit->lanes[ZF_IO_DATA], &read);
}

void zf_io_probe_done(struct zf_io_unit *unit, const struct zf_host_completion *completion)
{
    struct zf_io_connection *connection = &unit->connections[(uint32_t)completion->user];

    connection->probing = false;
    unit->probes--;
    if (completion->status == ZF_HOST_OK && is_live(connection))
        connection->probed_at = unit->now;
    else if (completion->status == ZF_HOST_NO_ROUTE && is_live(connection) &&
             unit->now - ZF_MAX(connection->heard_at, connection->probed_at) < PATIENCE)
        connection->probe_by = zf_io_next_by(unit, connection->probe_by);
    else
        zf_io_connection_end(unit, connection, ZF_IO_TALLY_LOST);
}

void zf_io_connections_review(struct zf_io_unit *unit)
{
    ZF_EACH_CONNECTION (connection, unit) {
        bool awaits_host =
            connection->state == ZF_IO_REPLIED || connection->state == ZF_IO_ESTABLISHED;

        if (awaits_host && unit->now - connection->heard_at > HANDSHAKE_PATIENCE)
            zf_io_connection_end(unit, connection, ZF_IO_TALLY_LOST);
        if (is_live(connection) && !connection->probing && unit->probes < ZF_IO_PROBES_MAX &&
            unit->now - ZF_MAX(connection->heard_at, connection->probed_at) >= QUIET)
            probe(unit, connection);
    }
    unit->review_at =
        unit->tallies[ZF_IO_TALLY_CONNECTIONS] ? unit->now + REVIEW_INTERVAL : ZF_NEVER;
}
