#include "dataplane/wire/codes.h"

#include "base/macros.h"

static const struct {
    const char *name, *meaning;
    bool success;
} reasons[] = {
    [ZF_REASON_NO_ERROR] = {"NoError", "no error", true},
    [ZF_REASON_UNEXPECTED_PKT] = {"UnexpectedPkt", "the packet was not expected"},
    [ZF_REASON_UNSUPPORTED_REQ] = {"UnsupportedReq", "the request is not supported"},
    [ZF_REASON_MALFORMED_PKT] = {"MalformedPkt", "the packet is malformed"},
    [ZF_REASON_PKT_EXE_NON_FATAL] = {"PktExeNonFatal", "the request failed"},
    [ZF_REASON_PKT_EXE_FATAL] = {"PktExeFatal", "the request failed fatally"},
    [ZF_REASON_INV_ACC_KEY] = {"InvAccKey", "wrong Access Key"},
    [ZF_REASON_INV_ACC_PERM] = {"InvAccPerm", "access is not permitted"},
    [ZF_REASON_COMP_CONTAIN] = {"CompContain", "the component is contained after an error"},
    [ZF_REASON_PKT_EXE_ABORT] = {"PktExeAbort", "the request was aborted"},
    [ZF_REASON_RESP_NOT_READY0] = {"RespNotReady0", "the responder is not ready"},
    [ZF_REASON_RESP_NOT_READY1] = {"RespNotReady1", "the responder is not ready"},
    [ZF_REASON_DATA_CORR_WARN] = {"DataCorrWarn", "a data error was corrected"},
    [ZF_REASON_DATA_UNCORR_ERR] = {"DataUncorrErr", "the data has an uncorrectable error"},
    [ZF_REASON_POISON_DATA_DET] = {"PoisonDataDet", "the data is poisoned"},
    [ZF_REASON_POISON_DATA_FAIL] = {"PoisonDataFail", "the data could not be poisoned"},
    [ZF_REASON_IN_PROGRESS_SE] = {"InProgressSE", "the media is being erased"},
    [ZF_REASON_FATAL_MEDIA_CONTAIN] = {"FatalMediaContain",
                                       "the media is contained after a fatal error"},
    [ZF_REASON_EMERG_PWR_REDUCT] = {"EmergPwrReduct", "power is reduced in an emergency"},
    [ZF_REASON_INSUFFICIENT_SPACE] = {"InsufficientSpace",
                                      "the disk of its media file is full; make room there"},
    [ZF_REASON_ABORT_TRANSITION] = {"AbortTransition", "a state change was aborted"},
    [ZF_REASON_UNSUP_SERV_ADDR_RES] = {"UnsupServAddrRes", "no such service, address or resource"},
    [ZF_REASON_INSUFFICIENT_RESP_RES] = {"InsufficientRespRes",
                                         "the responder is out of resources"},
    [ZF_REASON_EXCLUSIVE_GRANTED] = {"ExclusiveGranted", "exclusive access is granted", true},
    [ZF_REASON_UNABLE_GRANT_EXCL_SHARE] = {"UnableGrantExclShare",
                                           "the cache line could not be granted", true},
    [ZF_REASON_WAKE_FAILURE] = {"WakeFailure", "the thread could not be woken", true},
    [ZF_REASON_SOD_TRANS_ERR] = {"SODTransErr", "transient error in a strong ordering domain",
                                 true},
    [ZF_REASON_INVALID_CAPABILITIES] = {"InvalidCapabilities", "invalid capabilities"},
    [ZF_REASON_PRIM_BACKUP_OP] = {"PrimBackupOp", "a backup of the primary media is running"},
    [ZF_REASON_COMP_PWR_OFF_TRANS] = {"CompPwrOffTrans", "the component is powering off"},
    [ZF_REASON_NO_ERROR_WRITE_MSG] = {"NoErrorWriteMSG", "the message was accepted", true},
    [ZF_REASON_MEDIA_ENDURANCE] = {"MediaEndurance", "the media is worn out"},
    [ZF_REASON_NO_ERROR_HOME_AGENT] = {"NoErrorHomeAgent", "no error, from the home agent", true},
    [ZF_REASON_PERS_FLUSH_UPDATE_FAIL] = {"PersFlushUpdateFail", "the persistent flush failed"},
    [ZF_REASON_MAX_REQ_PKT_RETRANS] = {"MaxReqPktRetrans", "too many retransmissions"},
    [ZF_REASON_T10_DIPI] = {"T10DIPI", "the data integrity check failed"},
    [ZF_REASON_BUFFER_AEAD_FAIL] = {"BufferAEADFail", "the buffer failed authentication"},
    [ZF_REASON_SEC_SESSION_FAIL] = {"SecSessionFail", "the security session failed"},
    [ZF_REASON_SECURITY_ERR] = {"SecurityErr", "security error"},
    [ZF_REASON_NO_ERROR_ENQUEUE] = {"NoErrorEnqueue", "the entry was queued", true},
    [ZF_REASON_SEC_ENCRYPT_KEY_FAIL] = {"SecEncryptKeyFail", "wrong encryption key"},
    [ZF_REASON_NO_ERROR_WRITE_MSG_COMPL] = {"NoErrorWriteMSGCompl", "the message is complete",
                                            true},
    [ZF_REASON_RESP_ACC_REQ] = {"RespAccReq", "the responder requires an access request", true},
};

static const char *const events[] = {
    [ZF_EVENT_RECOV_PROTOCOL_ERR] = "RecovProtocolErr",
    [ZF_EVENT_UNRECOV_PROTOCOL_ERR] = "UnrecovProtocolErr",
    [ZF_EVENT_POSSIBLE_MALICIOUS_PKT] = "PossibleMaliciousPkt",
    [ZF_EVENT_IFACE_ERR] = "IfaceErr",
    [ZF_EVENT_COMP_CONTAINMENT] = "CompContainment",
    [ZF_EVENT_FULL_IFACE_RESET] = "FullIfaceReset",
    [ZF_EVENT_WARM_IFACE_RESET] = "WarmIfaceReset",
    [ZF_EVENT_NEW_PEER_COMP] = "NewPeerComp",
    [ZF_EVENT_UNABLE_TO_COMMUNICATE] = "UnableToCommunicate",
    [ZF_EVENT_EXCESSIVE_RNR_NAK] = "ExcessiveRNRNAK",
    [ZF_EVENT_FATAL_MEDIA_CONTAINMENT] = "FatalMediaContainment",
    [ZF_EVENT_PRIMARY_MEDIA_LOG] = "PrimaryMediaLog",
    [ZF_EVENT_SECONDARY_MEDIA_LOG] = "SecondaryMediaLog",
    [ZF_EVENT_INVALID_COMP_IMAGE] = "InvalidCompImage",
    [ZF_EVENT_COMP_THERM_SHUTDOWN] = "CompThermShutdown",
    [ZF_EVENT_PEER_LOW_POWER_EXIT] = "PeerCompC-DLP/C-LPExit",
    [ZF_EVENT_POWER_FAULT] = "PowerFault",
    [ZF_EVENT_AUX_POWER] = "AuxPower",
    [ZF_EVENT_COMP_FW_ERR] = "CompFWErr",
    [ZF_EVENT_COMP_LOW_POWER] = "CompLowPower",
    [ZF_EVENT_PEER_LOW_POWER_ENTRY] = "PeerCompC-DLP/C-LPEntry",
    [ZF_EVENT_EMERGENCY_POWER_REDUCTION] = "EmergencyPowerReduction",
    [ZF_EVENT_COMP_POWER_OFF_TRANSITION] = "CompPowerOffTransition",
    [ZF_EVENT_COMP_POWER_RESTORATION] = "CompPowerRestoration",
    [ZF_EVENT_IFACE_PERF_DEGRADATION] = "IfacePerfDegradation",
    [ZF_EVENT_MEDIA_MAINT_REQUIRED] = "MediaMaintRequired",
    [ZF_EVENT_MEDIA_MAINT_OVERRIDE] = "MediaMaintOverride",
    [ZF_EVENT_EXCEEDED_TRANSIENT_ERR_THRESH] = "ExceededTransientErrThresh",
    [ZF_EVENT_VDEF_C_EVENT] = "VdefC-Event",
    [ZF_EVENT_VDEF_I_EVENT] = "VdefI-Event",
    [ZF_EVENT_NON_FATAL_INTERNAL_COMP_ERR] = "NonFatalInternalCompErr",
    [ZF_EVENT_FATAL_INTERNAL_COMP_ERR] = "FatalInternalCompErr",
    [ZF_EVENT_COMP_THERM_PERF_THROTTLE] = "CompThermPerfThrottle",
    [ZF_EVENT_COMP_THERM_THROTTLE_RESTORE] = "CompThermThrottleRestore",
    [ZF_EVENT_MECHANICAL] = "Mechanical",
    [ZF_EVENT_EXCESSIVE_E2E_RETRY] = "ExcessiveE2ERetry",
    [ZF_EVENT_BIST_FAILURE] = "BISTFailure",
    [ZF_EVENT_P2P_NON_TRANSIENT] = "P2PNonTransient",
    [ZF_EVENT_VDEF_C_ERROR0] = "VdefC-Error0",
    [ZF_EVENT_VDEF_C_ERROR1] = "VdefC-Error1",
    [ZF_EVENT_VDEF_C_ERROR2] = "VdefC-Error2",
    [ZF_EVENT_VDEF_C_ERROR3] = "VdefC-Error3",
    [ZF_EVENT_VDEF0] = "Vdef0",
    [ZF_EVENT_VDEF1] = "Vdef1",
    [ZF_EVENT_VDEF2] = "Vdef2",
    [ZF_EVENT_VDEF3] = "Vdef3",
    [ZF_EVENT_VDEF4] = "Vdef4",
    [ZF_EVENT_VDEF5] = "Vdef5",
    [ZF_EVENT_VDEF6] = "Vdef6",
    [ZF_EVENT_VDEF7] = "Vdef7",
    [ZF_EVENT_VDEF8] = "Vdef8",
    [ZF_EVENT_VDEF9] = "Vdef9",
    [ZF_EVENT_VDEF_A] = "VdefA",
    [ZF_EVENT_VDEF_B] = "VdefB",
};

const char *zf_reason_name(unsigned reason)
{
    return reason < ZF_COUNT(reasons) ? reasons[reason].name : NULL;
}

const char *zf_reason_meaning(unsigned reason)
{
    return reason < ZF_COUNT(reasons) ? reasons[reason].meaning : "unknown Reason";
}

bool zf_reason_is_success(unsigned reason)
{
    return reason < ZF_COUNT(reasons) && reasons[reason].success;
}

const char *zf_event_name(unsigned event)
{
    return event < ZF_COUNT(events) ? events[event] : NULL;
}
