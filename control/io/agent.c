/* The device-management agent: what the unit has. It keeps nothing about those who ask. */
#include <string.h>

#include "control/io/private.h"

static struct zf_io_message describe_unit(const struct zf_io_unit *unit,
                                          const struct zf_io_message *question)
{
    struct zf_io_message answer = zf_io_answer_to(question, ZF_IO_UNIT_INFO, ZF_IO_OK);

    answer.unit_info.change_id = unit->change_id;
    answer.unit_info.slots = (uint32_t)((UINT64_C(1) << unit->controller_count) - 1);
    return answer;
}

static struct zf_io_message describe_controller(const struct zf_io_unit *unit,
                                                const struct zf_io_message *question)
{
    struct zf_io_message answer = zf_io_answer_to(question, ZF_IO_PROFILE, ZF_IO_NO_CONTROLLER);

    answer.profile.slot = question->profile.slot;
    if (answer.profile.slot >= unit->controller_count)
        return answer;

    const struct zf_io_controller *controller = &unit->controllers[answer.profile.slot];
    answer.status = ZF_IO_OK;
    answer.profile.service_count = controller->service_count;
    answer.profile.unit_count = controller->disk_count;
    answer.profile.guid = controller->guid;
    memcpy(answer.profile.name, controller->name, sizeof(answer.profile.name));
    return answer;
}

static struct zf_io_message list_services(const struct zf_io_unit *unit,
                                          const struct zf_io_message *question)
{
    struct zf_io_message answer = zf_io_answer_to(question, ZF_IO_SERVICES, ZF_IO_NO_CONTROLLER);

    answer.services.slot = question->services.slot;
    answer.services.first = question->services.first;
    if (answer.services.slot >= unit->controller_count)
        return answer;

    const struct zf_io_controller *controller = &unit->controllers[answer.services.slot];
    answer.status = ZF_IO_OK;
    for (unsigned i = answer.services.first;
         i < controller->service_count && answer.services.count < ZF_IO_ENTRIES_PER_MESSAGE; i++)
        answer.services.entries[answer.services.count++] = controller->services[i];
    return answer;
}

void zf_io_agent_answer(struct zf_io_unit *unit, uint64_t host,
                        const struct zf_io_message *question)
{
    struct zf_io_message answer;

    if (question->type == ZF_IO_GET_UNIT_INFO)
        answer = describe_unit(unit, question);
    else if (question->type == ZF_IO_GET_PROFILE)
        answer = describe_controller(unit, question);
    else
        answer = list_services(unit, question);
    zf_io_post(unit, host, 0, &answer);
}

static bool has_port(struct zf_io_unit *unit, const struct zf_port_guid *port)
{
    bool found = false;

    pthread_mutex_lock(&unit->lock);
    for (uint32_t i = 0; i < unit->port_count; i++)
        found |= zf_port_guid_equals(&unit->ports[i], port);
    pthread_mutex_unlock(&unit->lock);
    return found;
}

enum zf_io_status zf_io_agent_find(struct zf_io_unit *unit, const struct zf_io_request *request,
                                   struct zf_io_controller **controller)
{
    if (!has_port(unit, &request->port))
        return ZF_IO_NO_PORT;
    for (uint32_t slot = 0; slot < unit->controller_count; slot++) {
        *controller = &unit->controllers[slot];
        if ((*controller)->guid != request->controller)
            continue;
        for (uint32_t i = 0; i < (*controller)->service_count; i++)
            if ((*controller)->services[i].id == request->service_id)
                return ZF_IO_OK;
        return ZF_IO_NO_SERVICE;
    }
    return ZF_IO_NO_CONTROLLER;
}
