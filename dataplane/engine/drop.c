#include "dataplane/engine/drop.h"

static const struct {
    const char *name;
    const char *meaning;
} drops[ZF_DROP_COUNT] = {[ZF_DROP_NONE] = {"none", "not dropped"},
#define X(id, name, meaning) [ZF_DROP_##id] = {name, meaning},
                          ZF_DROPS(X)
#undef X
};

const char *zf_drop_name(enum zf_drop reason)
{
    return drops[reason].name;
}

const char *zf_drop_meaning(enum zf_drop reason)
{
    return drops[reason].meaning;
}
