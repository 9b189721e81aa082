/* The report, and the words that its findings share. */
#include <search.h>
#include <stdarg.h>

#include "control/verify/picture.h"

enum {
    HOPS_IN_WORDS = 12
};

/* Stands for those that found no room. Its fields stay empty. */
static struct zf_finding omitted;

const char *zf_finding_kind_name(enum zf_finding_kind kind)
{
#define NAME(id, name) name,
    static const char *const names[] = {ZF_FINDING_KINDS(NAME)};

    return names[kind];
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const struct zf_finding *)a)->text, ((const struct zf_finding *)b)->text);
}

struct zf_finding *zf_find(struct zf_picture *picture, enum zf_finding_kind kind,
                           const struct zf_seen *component, const char *format, ...)
{
    struct zf_findings *findings = &picture->report->findings[kind];
    char text[2048];
    struct zf_finding finding = {text, component ? component->name : NULL};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    struct zf_finding **known = tfind(&finding, &picture->texts, compare_texts);
    if (known)
        return *known;
    if (findings->count == ZF_VERIFY_FINDINGS_KEPT) {
        findings->omitted++;
        return &omitted;
    }
    finding.text = zf_strdup(text);

    struct zf_finding *added = zf_copy(&finding, sizeof(finding));
    *ZF_APPEND(findings->items, findings->count) = added;
    zf_or_exit(tsearch(added, &picture->texts, compare_texts));
    return added;
}

static char *hop_text(const struct zf_seen_iface *egress, const unsigned *vc)
{
    return vc ? zf_format("%s VC %u", zf_iface_words(egress).text, *vc)
              : zf_strdup(zf_iface_words(egress).text);
}

struct zf_finding *zf_find_circle(struct zf_picture *picture, enum zf_finding_kind kind, char *lead,
                                  struct zf_seen_iface *const *egresses, const unsigned *vcs,
                                  uint32_t length)
{
    char *hops;
    size_t size;
    FILE *out = zf_or_exit(open_memstream(&hops, &size));

    for (uint32_t i = 0; i < ZF_MIN(length, (uint32_t)HOPS_IN_WORDS); i++) {
        char *hop = hop_text(egresses[i], vcs ? &vcs[i] : NULL);

        fprintf(out, "%s -> ", hop);
        free(hop);
    }
    if (length > HOPS_IN_WORDS)
        fprintf(out, "%u more -> ", length - HOPS_IN_WORDS);
    fclose(out);

    const struct zf_seen *first = egresses[0]->owner;
    struct zf_finding *finding =
        zf_find(picture, kind, first, "%s: %sback to %s", lead, hops, first->name);
    if (finding != &omitted && !finding->path)
        for (uint32_t i = 0; i < length; i++)
            *ZF_APPEND(finding->path, finding->path_length) =
                hop_text(egresses[i], vcs ? &vcs[i] : NULL);
    free(hops);
    free(lead);
    return finding;
}

void zf_finding_separates(struct zf_finding *finding, const struct zf_seen *from,
                          const struct zf_seen *to)
{
    if (!finding || finding == &omitted || finding->from)
        return;
    finding->from = from->name;
    finding->to = to->name;
}

bool zf_verify_passed(const struct zf_verify_report *report)
{
    for (enum zf_finding_kind kind = 0; zf_finding_is_error(kind); kind++)
        if (report->findings[kind].count)
            return false;
    return true;
}

static void free_finding(struct zf_finding *finding)
{
    for (uint32_t i = 0; i < finding->path_length; i++)
        free(finding->path[i]);
    free(finding->path);
    free(finding->text);
    free(finding);
}

void zf_verify_report_free(struct zf_verify_report *report)
{
    for (size_t kind = 0; report && kind < ZF_FINDING_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < report->findings[kind].count; i++)
            free_finding(report->findings[kind].items[i]);
        free(report->findings[kind].items);
    }
    free(report);
}

struct zf_words zf_words(const char *format, ...)
{
    struct zf_words words;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(words.text, sizeof(words.text), format, arguments);
    va_end(arguments);
    return words;
}

struct zf_words zf_iface_words(const struct zf_seen_iface *iface)
{
    return zf_words("%s.%u", iface->owner->name, iface->number);
}

struct zf_words zf_row_words(const struct zf_picture *picture, const struct zf_seen *owner,
                             const struct zf_table_copy *table, uint32_t row)
{
    uint64_t address = zf_table_row_address(table, row);

    if (table->index == ZF_BY_SID)
        return zf_words("the %s row of %s for subnet %u (at 0x%" PRIx64 ")", table->name,
                        owner->name, row, address);

    uint32_t gcid = table->index == ZF_BY_CID ? zf_gcid(owner->sid, row) : row;
    const struct zf_seen *peer = zf_seen_at(picture, gcid);
    if (!peer)
        return zf_words("the %s row of %s for CID %s (at 0x%" PRIx64 ")", table->name, owner->name,
                        zf_gcid_text(gcid).text, address);
    return zf_words("the %s row of %s for %s (CID %s, at 0x%" PRIx64 ")", table->name, owner->name,
                    peer->name, zf_gcid_text(gcid).text, address);
}

struct zf_words zf_iface_state_words(const struct zf_seen_iface *iface)
{
    static const char *const names[] = {"I-Down", "I-CFG", "I-Up", "I-LP"};
    bool disabled =
        iface->state != ZF_ISTATE_DOWN && !zf_field_get(iface->bytes, ZF_IFACE_IControl_IfaceEnb);

    return zf_words("%s is %s%s", zf_iface_words(iface).text,
                    iface->state < ZF_COUNT(names) ? names[iface->state] : "in a reserved state",
                    disabled ? ", with IControl.IfaceEnb 0" : "");
}

const char *zf_cstate_words(unsigned state)
{
    static const char *const names[] = {"C-Down", "C-CFG", "C-Up", "C-LP", "C-DLP"};

    return state < ZF_COUNT(names) ? names[state] : "in a reserved state";
}

struct zf_words zf_state_words(const struct zf_seen *component)
{
    bool enabled = zf_field_get(component->core, ZF_CORE_CControl_ComponentEnb);

    return zf_words("%s is %s%s", component->name, zf_cstate_words(component->state),
                    enabled ? "" : ", with CControl.ComponentEnb 0");
}
