/* The messages of IO connections, within a Write MSG's payload. */
#include <stdio.h>

#include "pcap-dissector/decode/io_reading.h"
#include "pcap-dissector/decode/print.h"

char *zf_print_io_summary(char *at, const struct zf_wire_packet *packet)
{
    struct zf_io_reading reading;

    if (!zf_io_read_packet(packet, &reading))
        return at;
    return zf_put(zf_put(zf_put(at, " "), reading.summary), " (project-defined)");
}

char *zf_print_io_fields(char *at, const struct zf_wire_packet *packet)
{
    struct zf_io_reading reading;
    char text[ZF_IO_VALUE_SIZE];

    if (!zf_io_read_packet(packet, &reading))
        return at;
    for (const struct zf_io_item *item = reading.items; item < reading.items + reading.count;
         item++) {
        snprintf(text, sizeof(text), "io.%s", item->field->name);
        at = zf_print_field_name(at, text);
        zf_io_item_text(&reading, item, text);
        at = zf_put(at, text);
        if (item->meaning)
            at = zf_put(zf_put(zf_put(at, " ("), item->meaning), ")");
        at = zf_put(at, "\n");
    }
    return at;
}

/* Those of one record make an object of the array "records". */
static char *put_separator(char *at, unsigned last_record, unsigned record)
{
    if (record == last_record)
        return zf_put(at, ", ");
    return zf_put(at, last_record ? "}, {" : ", \"records\": [{");
}

char *zf_print_io_json(char *at, const struct zf_wire_packet *packet)
{
    struct zf_io_reading reading;
    char text[ZF_IO_VALUE_SIZE];
    unsigned record = 0;

    if (!zf_io_read_packet(packet, &reading))
        return at;
    at = zf_put_quoted(zf_put(at, ", \"project_defined\": true, \"io\": {\"message\": "),
                       reading.name);
    if (reading.step)
        at = zf_put_number(zf_put(at, ", \"step\": "), reading.step);
    for (const struct zf_io_item *item = reading.items; item < reading.items + reading.count;
         record = item++->record) {
        at = zf_put_quoted(put_separator(at, record, item->record), item->field->name);
        at = zf_put(at, ": ");
        zf_io_item_text(&reading, item, text);
        at = item->field->form == ZF_IO_AS_NUMBER ? zf_put(at, text) : zf_put_quoted(at, text);
    }
    return zf_put(at, record ? "}]}" : "}");
}
