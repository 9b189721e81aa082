/* The names of OpClasses and opcodes. */
#include "dataplane/wire/codes.h"

#include <stddef.h>

static const char *const core64[ZF_OPCODE_COUNT] = {
    [0x00] = "core64.standalone_ack",
    [0x01] = "core64.read_response",
    [0x02] = "core64.cache_line_attr_response",
    [0x04] = "core64.write",
    [0x07] = "core64.write_poison",
    [0x08] = "core64.interrupt",
    [0x09] = "core64.persistent_flush",
    [0x0b] = "core64.writeback",
    [0x0c] = "core64.read_exclusive",
    [0x0d] = "core64.read_shared",
    [0x0e] = "core64.release",
    [0x0f] = "core64.cache_line_attr_request",
    [0x10] = "core64.wake_thread",
    [0x11] = "core64.capabilities_read",
    [0x12] = "core64.capabilities_write",
    [0x13] = "core64.write_partial",
    [0x14] = "core64.exclusive",
    [0x1a] = "core64.multi_op",
    [0x1b] = "core64.read",
    [0x1c] = "core64.write_under_mask",
    [0x1d] = "core64.nir_release",
    [0x1e] = "core64.ln_notification", /* these two are our own */
    [0x1f] = "core64.ln_read",
};

static const char *const control[ZF_OPCODE_COUNT] = {
    [0x00] = "control.standalone_ack",
    [0x01] = "control.read_response",
    [0x04] = "control.write",
    [0x08] = "control.interrupt",
    [0x09] = "control.no_op",
    [0x0a] = "control.unsolicited_event",
    [0x0b] = "control.cstate_power_ctl",
    [0x0c] = "control.rkey_update",
    [0x0d] = "control.aead",
    [0x13] = "control.write_partial",
    [0x1b] = "control.read",
    [0x1c] = "control.ctl_ctxid_nir_release",
    [0x1d] = "control.ctl_nir_release",
    [0x1e] = "control.unrel_write_msg",
    [0x1f] = "control.write_msg",
};

static const char *const atomic1[ZF_OPCODE_COUNT] = {
    [0x00] = "atomic1.atomic_response",
    [0x01] = "atomic1.atomic_results_response",
    [0x04] = "atomic1.add",
    [0x05] = "atomic1.sum",
    [0x06] = "atomic1.swap",
    [0x07] = "atomic1.cas",
    [0x08] = "atomic1.cas_not_equal",
    [0x09] = "atomic1.logical_or",
    [0x0a] = "atomic1.logical_xor",
    [0x0b] = "atomic1.logical_and",
    [0x0c] = "atomic1.load_max",
    [0x0d] = "atomic1.load_min",
    [0x0e] = "atomic1.test_zero_and_modify",
    [0x0f] = "atomic1.increment_bounded",
    [0x10] = "atomic1.increment_equal",
    [0x11] = "atomic1.decrement_bounded",
    [0x12] = "atomic1.compare_store_twin",
    [0x13] = "atomic1.atomic_vector_sum",
    [0x14] = "atomic1.atomic_vector_logical",
    [0x15] = "atomic1.atomic_fetch",
};

static const char *const ldm1[ZF_OPCODE_COUNT] = {
    [0x00] = "ldm1.ldm1_read_response",
    [0x01] = "ldm1.buffer_allocate_response",
    [0x04] = "ldm1.ldm1_read",
    [0x05] = "ldm1.buffer_put",
    [0x06] = "ldm1.buffer_get",
    [0x07] = "ldm1.buffer_putv",
    [0x08] = "ldm1.buffer_getv",
    [0x09] = "ldm1.signaled_buffer_put",
    [0x0a] = "ldm1.signaled_buffer_get",
    [0x0b] = "ldm1.dynamic_buffer_put",
    [0x0c] = "ldm1.dynamic_buffer_get",
    [0x0e] = "ldm1.signaled_dynamic_buffer_put",
    [0x0f] = "ldm1.signaled_dynamic_buffer_get",
    [0x10] = "ldm1.dynamic_buffer_allocate",
    [0x11] = "ldm1.dynamic_buffer_release",
    [0x12] = "ldm1.buffer_secured_put",
    [0x13] = "ldm1.buffer_secured_get",
    [0x14] = "ldm1.dynamic_buffer_secured_put",
    [0x15] = "ldm1.dynamic_buffer_secured_get",
};

static const char *const adv1[ZF_OPCODE_COUNT] = {
    [0x00] = "adv1.pattern_response",
    [0x04] = "adv1.pattern_set",
    [0x05] = "adv1.pattern_count",
    [0x06] = "adv1.pattern_match",
};

static const char *const adv2[ZF_OPCODE_COUNT] = {
    [0x00] = "adv2.encap_response", [0x01] = "adv2.ptrsp", [0x02] = "adv2.mack",
    [0x04] = "adv2.encap_request",  [0x1f] = "adv2.ptreq",
};

static const char *const dr[ZF_OPCODE_COUNT] = {
    [0x00] = "dr.standalone_ack", [0x01] = "dr.read_response",   [0x04] = "dr.write",
    [0x1b] = "dr.read",           [0x1e] = "dr.unrel_write_msg",
};

static const char *const ctxid[ZF_OPCODE_COUNT] = {
    [0x01] = "ctxid.translation_rsp",
    [0x02] = "ctxid.translation_invalidate_rsp",
    [0x03] = "ctxid.collective_rsp",
    [0x04] = "ctxid.translation_req",
    [0x05] = "ctxid.prg_req",
    [0x06] = "ctxid.prg_rsp_notif",
    [0x07] = "ctxid.translation_invalidate_req",
    [0x08] = "ctxid.stop_marker_req",
    [0x09] = "ctxid.prg_release",
    [0x0a] = "ctxid.prg_eviction_notif",
    [0x0b] = "ctxid.collective_req",
    [0x0c] = "ctxid.enqueue",
    [0x0d] = "ctxid.dequeue",
    [0x1d] = "ctxid.ctxid_nir_release",
    [0x1e] = "ctxid.unrel_write_msg",
    [0x1f] = "ctxid.write_msg",
};

static const char *const multicast[ZF_OPCODE_COUNT] = {
    [0x02] = "multicast.vendor_defined_response1", [0x03] = "multicast.vendor_defined_response2",
    [0x04] = "multicast.unrel_encap_request",      [0x05] = "multicast.write",
    [0x06] = "multicast.reliable_encap_request",   [0x08] = "multicast.unrel_write",
    [0x1a] = "multicast.vendor_defined1",          [0x1b] = "multicast.vendor_defined2",
    [0x1c] = "multicast.vendor_defined3",          [0x1d] = "multicast.vendor_defined4",
    [0x1e] = "multicast.unrel_write_msg",          [0x1f] = "multicast.write_msg",
};

static const char *const sod[ZF_OPCODE_COUNT] = {
    [0x00] = "sod.ack",       [0x01] = "sod.read_response", [0x02] = "sod.encap_response",
    [0x04] = "sod.write",     [0x05] = "sod.sync",          [0x06] = "sod.write_persistent",
    [0x08] = "sod.interrupt", [0x09] = "sod.enqueue",       [0x0a] = "sod.dequeue",
    [0x0b] = "sod.nirr",      [0x1b] = "sod.read",          [0x1c] = "sod.encap_request",
    [0x1f] = "sod.write_msg",
};

static const char *const p2p64[ZF_OPCODE_COUNT] = {
    [0x00] = "p2p64.standalone_ack",
    [0x01] = "p2p64.read_response",
    [0x02] = "p2p64.cache_line_attr_response",
    [0x03] = "p2p64.sub_op1_response",
    [0x04] = "p2p64.write",
    [0x05] = "p2p64.read",
    [0x06] = "p2p64.read_exclusive",
    [0x07] = "p2p64.read_shared",
    [0x08] = "p2p64.release",
    [0x0a] = "p2p64.writeback",
    [0x0b] = "p2p64.cache_line_attr_request",
    [0x0c] = "p2p64.exclusive",
    [0x0d] = "p2p64.write_poison",
    [0x0e] = "p2p64.interrupt",
    [0x0f] = "p2p64.trusted_read",
    [0x10] = "p2p64.trusted_write",
    [0x11] = "p2p64.enqueue",
    [0x12] = "p2p64.dequeue",
    [0x13] = "p2p64.capabilities_read",
    [0x14] = "p2p64.capabilities_write",
    [0x1b] = "p2p64.persistent_flush",
    [0x1c] = "p2p64.meta32_write",
    [0x1d] = "p2p64.meta64_write",
    [0x1e] = "p2p64.write_partial",
    [0x1f] = "p2p64.sub_op1_request",
};

static const struct {
    const char *name;
    const char *const *opcodes;
} classes[ZF_OCL_COUNT] = {
    [ZF_OCL_CORE64] = {"Core64", core64},
    [ZF_OCL_CONTROL] = {"Control", control},
    [ZF_OCL_ATOMIC1] = {"Atomic1", atomic1},
    [ZF_OCL_LDM1] = {"LDM1", ldm1},
    [ZF_OCL_ADV1] = {"Adv1", adv1},
    [ZF_OCL_ADV2] = {"Adv2", adv2},
    [ZF_OCL_P2P64] = {"P2P64", p2p64},
    [ZF_OCL_DR] = {"DR", dr},
    [ZF_OCL_CTXID] = {"CtxId", ctxid},
    [ZF_OCL_MULTICAST] = {"Multicast", multicast},
    [ZF_OCL_SOD] = {"SOD", sod},
    [ZF_OCL_VDOPC1] = {"VDOpc1"},
    [ZF_OCL_VDOPC2] = {"VDOpc2"},
    [ZF_OCL_VDOPC3] = {"VDOpc3"},
    [ZF_OCL_VDOPC4] = {"VDOpc4"},
    [ZF_OCL_VDOPC5] = {"VDOpc5"},
    [ZF_OCL_VDOPC6] = {"VDOpc6"},
    [ZF_OCL_VDOPC7] = {"VDOpc7"},
    [ZF_OCL_VDOPC8] = {"VDOpc8"},
};

const char *zf_ocl_name(unsigned ocl)
{
    return ocl < ZF_OCL_COUNT ? classes[ocl].name : NULL;
}

const char *zf_opcode_name(unsigned ocl, unsigned opcode)
{
    if (ocl >= ZF_OCL_COUNT || opcode >= ZF_OPCODE_COUNT || !classes[ocl].opcodes)
        return NULL;
    return classes[ocl].opcodes[opcode];
}
