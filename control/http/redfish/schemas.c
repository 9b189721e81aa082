#include "control/http/redfish/schemas.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define SCHEMAS "http://redfish.dmtf.org/schemas/v1/"

static const struct schema {
    const char *name;
    const char *version;
    bool collected;
} schemas[] = {
#define COLLECTED(name, version) {#name, version, true},
#define SINGLE(name, version) {#name, version, false},
    ZF_REDFISH_COLLECTED_TYPES(COLLECTED) ZF_REDFISH_SINGLE_TYPES(SINGLE)};

json_t *zf_redfish_type(enum zf_redfish_type type)
{
    const struct schema *schema = &schemas[type];

    return json_sprintf("#%s.%s.%s", schema->name, schema->version, schema->name);
}

json_t *zf_redfish_collection_type(enum zf_redfish_type member)
{
    return json_sprintf("#%sCollection.%sCollection", schemas[member].name, schemas[member].name);
}

char *zf_redfish_described_by(const char *odata_type)
{
    const char *namespace = odata_type + 1;

    return zf_format("<" SCHEMAS "%.*s.json>; rel=describedby",
                     (int)(strrchr(namespace, '.') - namespace), namespace);
}

static void print_reference(FILE *out, const char *name, const char *suffix, const char *version)
{
    fprintf(out, "  <edmx:Reference Uri=\"" SCHEMAS "%s%s_v1.xml\">\n", name, suffix);
    fprintf(out, "    <edmx:Include Namespace=\"%s%s\"/>\n", name, suffix);
    if (version)
        fprintf(out, "    <edmx:Include Namespace=\"%s.%s\"/>\n", name, version);
    fputs("  </edmx:Reference>\n", out);
}

char *zf_redfish_metadata(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = zf_or_exit(open_memstream(&text, &size));

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<edmx:Edmx xmlns:edmx=\"http://docs.oasis-open.org/odata/ns/edmx\" Version=\"4.0\">\n"
          "  <edmx:Reference Uri=\"" SCHEMAS "RedfishExtensions_v1.xml\">\n"
          "    <edmx:Include Namespace=\"RedfishExtensions.v1_0_0\" Alias=\"Redfish\"/>\n"
          "  </edmx:Reference>\n",
          out);
    print_reference(out, "Resource", "", "v1_0_0");
    for (size_t i = 0; i < ZF_COUNT(schemas); i++) {
        print_reference(out, schemas[i].name, "", schemas[i].version);
        if (schemas[i].collected)
            print_reference(out, schemas[i].name, "Collection", NULL);
    }
    fprintf(
        out,
        "  <edmx:DataServices>\n"
        "    <Schema xmlns=\"http://docs.oasis-open.org/odata/ns/edm\" Namespace=\"Service\">\n"
        "      <EntityContainer Name=\"Service\" Extends=\"ServiceRoot.%s.ServiceContainer\"/>\n"
        "    </Schema>\n"
        "  </edmx:DataServices>\n"
        "</edmx:Edmx>\n",
        schemas[ZF_REDFISH_ServiceRoot].version);
    fclose(out);
    return zf_or_exit(text);
}
