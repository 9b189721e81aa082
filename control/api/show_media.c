/* The media of this node's memories, as their Media structures tell of it. */
#include "control/api/show.h"

#include "control/space/media.h"

uint32_t zf_media_count_items(struct zf_view *view)
{
    return view->topology->component_count;
}

static const char *state_of(const uint8_t *media)
{
    if (zf_field_get(media, ZF_MEDIA_MediaStatus_Failed))
        return "failed";
    return zf_field_get(media, ZF_MEDIA_MediaStatus_Full) ? "full" : "ok";
}

static json_t *number(const uint8_t *media, zf_control_field field)
{
    return json_integer((json_int_t)zf_field_get(media, field));
}

void zf_media_add_rows(struct zf_view *view, uint32_t component)
{
    const struct zf_component_spec *spec = &view->topology->components[component];
    const struct zf_hosted *hosted = zf_node_hosted(view->node, component);
    uint8_t media[ZF_MEDIA_BYTES];

    if (!hosted || !zf_space_read_media(hosted->space, media))
        return;
    zf_view_add(view,
                json_pack("{s:s, s:s?, s:o, s:s, s:o, s:o, s:o, s:o}", "memory", spec->name, "file",
                          spec->file, "size", number(media, ZF_MEDIA_Capacity), "state",
                          state_of(media), "read_latency_ns", number(media, ZF_MEDIA_ReadLatency),
                          "write_latency_ns", number(media, ZF_MEDIA_WriteLatency),
                          "poisoned_lines", number(media, ZF_MEDIA_PoisonedLines), "syncs",
                          number(media, ZF_MEDIA_Syncs)));
}
