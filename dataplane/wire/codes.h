/* The numbers that Gen-Z 1.1 gives to OpClasses, opcodes, Reasons and events, and their names. */
#pragma once

#include <stdbool.h>

#define ZF_OCL_COUNT 32
#define ZF_OPCODE_COUNT 32

enum zf_ocl {
    ZF_OCL_CORE64 = 0x00,
    ZF_OCL_CONTROL = 0x01,
    ZF_OCL_ATOMIC1 = 0x02,
    ZF_OCL_LDM1 = 0x03,
    ZF_OCL_ADV1 = 0x04,
    ZF_OCL_ADV2 = 0x05,
    ZF_OCL_P2P64 = 0x13, /* our own mark, in a reserved value, for the implicit class */
    ZF_OCL_DR = 0x14,
    ZF_OCL_CTXID = 0x15,
    ZF_OCL_MULTICAST = 0x16,
    ZF_OCL_SOD = 0x17,
    ZF_OCL_VDOPC1 = 0x18,
    ZF_OCL_VDOPC2 = 0x19,
    ZF_OCL_VDOPC3 = 0x1a,
    ZF_OCL_VDOPC4 = 0x1b,
    ZF_OCL_VDOPC5 = 0x1c,
    ZF_OCL_VDOPC6 = 0x1d,
    ZF_OCL_VDOPC7 = 0x1e,
    ZF_OCL_VDOPC8 = 0x1f,
};

/* An opcode has meaning only within an OpClass. Those below 4 are responses. */
enum zf_opcode {
    /* Core 64 and Control */
    ZF_OP_ACK = 0x00,
    ZF_OP_READ_RESPONSE = 0x01,
    ZF_OP_WRITE = 0x04,
    ZF_OP_WRITE_POISON = 0x07,
    ZF_OP_PERSISTENT_FLUSH = 0x09,
    ZF_OP_WRITE_PARTIAL = 0x13,
    ZF_OP_READ = 0x1b,
    /* Core 64. Gen-Z 1.1 gives lightweight notifications no numbers, so those are our own. */
    ZF_OP_INTERRUPT = 0x08,
    ZF_OP_LN_NOTIFICATION = 0x1e,
    ZF_OP_LN_READ = 0x1f,
    /* Control */
    ZF_OP_UNSOLICITED_EVENT = 0x0a,
    /* Control, DR, CtxId and Multicast */
    ZF_OP_UNREL_WRITE_MSG = 0x1e,
    ZF_OP_WRITE_MSG = 0x1f,
    /* Atomic 1 */
    ZF_OP_ATOMIC_RESULT = 0x01,
    ZF_OP_ATOMIC_ADD = 0x04,
    ZF_OP_ATOMIC_SWAP = 0x06,
    ZF_OP_ATOMIC_CAS = 0x07,
    ZF_OP_ATOMIC_OR = 0x09,
    ZF_OP_ATOMIC_XOR = 0x0a,
    ZF_OP_ATOMIC_AND = 0x0b,
    ZF_OP_ATOMIC_MAX = 0x0c,
    ZF_OP_ATOMIC_MIN = 0x0d,
    ZF_OP_ATOMIC_FETCH = 0x15,
    /* Large Data Move 1 */
    ZF_OP_LARGE_READ_RESPONSE = 0x00,
    ZF_OP_LARGE_READ = 0x04,
    ZF_OP_BUFFER_PUT = 0x05,
    ZF_OP_BUFFER_GET = 0x06,
    /* SOD, which also has an acknowledgement, Read, Read Response and Write */
    ZF_OP_SOD_SYNC = 0x05,
    ZF_OP_SOD_WRITE_PERSISTENT = 0x06,
    /* CtxId */
    ZF_OP_TRANSLATION_RSP = 0x01,
    ZF_OP_INVALIDATE_RSP = 0x02,
    ZF_OP_TRANSLATION_REQ = 0x04,
    ZF_OP_INVALIDATE_REQ = 0x07,
    /* Advanced 1 */
    ZF_OP_PATTERN_RESPONSE = 0x00,
    ZF_OP_PATTERN_SET = 0x04,
    ZF_OP_PATTERN_COUNT = 0x05,
    ZF_OP_PATTERN_MATCH = 0x06,
    /* Advanced 2 */
    ZF_OP_ENCAP_RESPONSE = 0x00,
    ZF_OP_ENCAP_REQUEST = 0x04,
    ZF_OP_PTRSP = 0x01,
    ZF_OP_PTREQ = 0x1f,
};

enum zf_reason {
    ZF_REASON_NO_ERROR = 0x00,
    ZF_REASON_UNEXPECTED_PKT = 0x01,
    ZF_REASON_UNSUPPORTED_REQ = 0x02,
    ZF_REASON_MALFORMED_PKT = 0x03,
    ZF_REASON_PKT_EXE_NON_FATAL = 0x04,
    ZF_REASON_PKT_EXE_FATAL = 0x05,
    ZF_REASON_INV_ACC_KEY = 0x06,
    ZF_REASON_INV_ACC_PERM = 0x07,
    ZF_REASON_COMP_CONTAIN = 0x08,
    ZF_REASON_PKT_EXE_ABORT = 0x09,
    ZF_REASON_RESP_NOT_READY0 = 0x0a,
    ZF_REASON_RESP_NOT_READY1 = 0x0b,
    ZF_REASON_DATA_CORR_WARN = 0x0c,
    ZF_REASON_DATA_UNCORR_ERR = 0x0d,
    ZF_REASON_POISON_DATA_DET = 0x0e,
    ZF_REASON_POISON_DATA_FAIL = 0x0f,
    ZF_REASON_IN_PROGRESS_SE = 0x10,
    ZF_REASON_FATAL_MEDIA_CONTAIN = 0x11,
    ZF_REASON_EMERG_PWR_REDUCT = 0x12,
    ZF_REASON_INSUFFICIENT_SPACE = 0x13,
    ZF_REASON_ABORT_TRANSITION = 0x14,
    ZF_REASON_UNSUP_SERV_ADDR_RES = 0x15,
    ZF_REASON_INSUFFICIENT_RESP_RES = 0x16,
    ZF_REASON_EXCLUSIVE_GRANTED = 0x17,
    ZF_REASON_UNABLE_GRANT_EXCL_SHARE = 0x18,
    ZF_REASON_WAKE_FAILURE = 0x19,
    ZF_REASON_SOD_TRANS_ERR = 0x1a,
    ZF_REASON_INVALID_CAPABILITIES = 0x1b,
    ZF_REASON_PRIM_BACKUP_OP = 0x1c,
    ZF_REASON_COMP_PWR_OFF_TRANS = 0x1d,
    ZF_REASON_NO_ERROR_WRITE_MSG = 0x1e,
    ZF_REASON_MEDIA_ENDURANCE = 0x1f,
    ZF_REASON_NO_ERROR_HOME_AGENT = 0x20,
    ZF_REASON_PERS_FLUSH_UPDATE_FAIL = 0x21,
    ZF_REASON_MAX_REQ_PKT_RETRANS = 0x22,
    ZF_REASON_T10_DIPI = 0x23,
    ZF_REASON_BUFFER_AEAD_FAIL = 0x24,
    ZF_REASON_SEC_SESSION_FAIL = 0x25,
    ZF_REASON_SECURITY_ERR = 0x26,
    ZF_REASON_NO_ERROR_ENQUEUE = 0x27,
    ZF_REASON_SEC_ENCRYPT_KEY_FAIL = 0x28,
    ZF_REASON_NO_ERROR_WRITE_MSG_COMPL = 0x29,
    ZF_REASON_RESP_ACC_REQ = 0x2a,
};

enum zf_event {
    ZF_EVENT_RECOV_PROTOCOL_ERR = 0x00,
    ZF_EVENT_UNRECOV_PROTOCOL_ERR = 0x01,
    ZF_EVENT_POSSIBLE_MALICIOUS_PKT = 0x02,
    ZF_EVENT_IFACE_ERR = 0x03,
    ZF_EVENT_COMP_CONTAINMENT = 0x04,
    ZF_EVENT_FULL_IFACE_RESET = 0x07,
    ZF_EVENT_WARM_IFACE_RESET = 0x08,
    ZF_EVENT_NEW_PEER_COMP = 0x09,
    ZF_EVENT_UNABLE_TO_COMMUNICATE = 0x0a,
    ZF_EVENT_EXCESSIVE_RNR_NAK = 0x0b,
    ZF_EVENT_FATAL_MEDIA_CONTAINMENT = 0x0d,
    ZF_EVENT_PRIMARY_MEDIA_LOG = 0x0e,
    ZF_EVENT_SECONDARY_MEDIA_LOG = 0x0f,
    ZF_EVENT_INVALID_COMP_IMAGE = 0x10,
    ZF_EVENT_COMP_THERM_SHUTDOWN = 0x11,
    ZF_EVENT_PEER_LOW_POWER_EXIT = 0x12,
    ZF_EVENT_POWER_FAULT = 0x13,
    ZF_EVENT_AUX_POWER = 0x14,
    ZF_EVENT_COMP_FW_ERR = 0x15,
    ZF_EVENT_COMP_LOW_POWER = 0x16,
    ZF_EVENT_PEER_LOW_POWER_ENTRY = 0x17,
    ZF_EVENT_EMERGENCY_POWER_REDUCTION = 0x18,
    ZF_EVENT_COMP_POWER_OFF_TRANSITION = 0x19,
    ZF_EVENT_COMP_POWER_RESTORATION = 0x1a,
    ZF_EVENT_IFACE_PERF_DEGRADATION = 0x1b,
    ZF_EVENT_MEDIA_MAINT_REQUIRED = 0x1d,
    ZF_EVENT_MEDIA_MAINT_OVERRIDE = 0x1e,
    ZF_EVENT_EXCEEDED_TRANSIENT_ERR_THRESH = 0x1f,
    ZF_EVENT_VDEF_C_EVENT = 0x20,
    ZF_EVENT_VDEF_I_EVENT = 0x21,
    ZF_EVENT_NON_FATAL_INTERNAL_COMP_ERR = 0x22,
    ZF_EVENT_FATAL_INTERNAL_COMP_ERR = 0x23,
    ZF_EVENT_COMP_THERM_PERF_THROTTLE = 0x24,
    ZF_EVENT_COMP_THERM_THROTTLE_RESTORE = 0x25,
    ZF_EVENT_MECHANICAL = 0x28,
    ZF_EVENT_EXCESSIVE_E2E_RETRY = 0x29,
    ZF_EVENT_BIST_FAILURE = 0x2a,
    ZF_EVENT_P2P_NON_TRANSIENT = 0x2b,
    ZF_EVENT_VDEF_C_ERROR0 = 0xf0,
    ZF_EVENT_VDEF_C_ERROR1 = 0xf1,
    ZF_EVENT_VDEF_C_ERROR2 = 0xf2,
    ZF_EVENT_VDEF_C_ERROR3 = 0xf3,
    ZF_EVENT_VDEF0 = 0xf4,
    ZF_EVENT_VDEF1 = 0xf5,
    ZF_EVENT_VDEF2 = 0xf6,
    ZF_EVENT_VDEF3 = 0xf7,
    ZF_EVENT_VDEF4 = 0xf8,
    ZF_EVENT_VDEF5 = 0xf9,
    ZF_EVENT_VDEF6 = 0xfa,
    ZF_EVENT_VDEF7 = 0xfb,
    ZF_EVENT_VDEF8 = 0xfc,
    ZF_EVENT_VDEF9 = 0xfd,
    ZF_EVENT_VDEF_A = 0xfe,
    ZF_EVENT_VDEF_B = 0xff,
};

/* Each of these gives NULL for a number that Gen-Z does not assign. */
const char *zf_ocl_name(unsigned ocl);                     /* "Core64" */
const char *zf_opcode_name(unsigned ocl, unsigned opcode); /* "core64.read" */
const char *zf_reason_name(unsigned reason);               /* "InvAccPerm" */
const char *zf_event_name(unsigned event);                 /* "NewPeerComp" */

/* A few plain words, such as "access is not permitted". Never NULL. */
const char *zf_reason_meaning(unsigned reason);

/* True for the Reasons of class No Error, except the two that say "responder not ready". */
bool zf_reason_is_success(unsigned reason);
