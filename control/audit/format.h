/* What the audit log's writer and reader agree on. docs/audit.md promises it to users. */
#pragma once

enum {
    /* Of each line. New keys, kinds and events leave it as it is; a key that changes raises it. */
    ZF_AUDIT_VERSION = 1
};

#define ZF_AUDIT_LINE_START "{\"version\":"
