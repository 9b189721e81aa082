#include "control/cli/commands.h"

#include "control/cli/complete.h"
#include "control/cli/io.h"
#include "control/cli/lease.h"
#include "control/cli/mount.h"
#include "control/cli/orders.h"
#include "control/cli/patterns.h"
#include "control/cli/security.h"
#include "control/cli/signals.h"
#include "control/cli/time_commands.h"
#include "control/cli/views.h"

/* In the order of `zfab --help`. */
/* clang-format off */
const struct zf_command *const zf_commands[] = {
    &zf_demo_command,
    &zf_check_command,
    &zf_schema_command,
    &zf_generate_command,
    &zf_key_link_command,
    &zf_doctor_command,
    &zf_run_command,
    &zf_wait_command,
    &zf_apply_command,
    &zf_stop_command,
    &zf_show_command,
    &zf_top_command,
    &zf_graph_command,
    &zf_read_command,
    &zf_write_command,
    &zf_poison_command,
    &zf_copy_command,
    &zf_translate_command,
    &zf_atomic_command,
    &zf_pattern_set_command,
    &zf_pattern_count_command,
    &zf_pattern_match_command,
    &zf_gather_command,
    &zf_scatter_command,
    &zf_mount_command,
    &zf_io_list_command,
    &zf_io_read_command,
    &zf_io_write_command,
    &zf_lease_acquire_command,
    &zf_lease_renew_command,
    &zf_lease_release_command,
    &zf_message_send_command,
    &zf_message_receive_command,
    &zf_interrupt_send_command,
    &zf_interrupt_wait_command,
    &zf_watch_command,
    &zf_multicast_send_command,
    &zf_multicast_listen_command,
    &zf_multicast_create_command,
    &zf_multicast_delete_command,
    &zf_multicast_join_command,
    &zf_multicast_leave_command,
    &zf_control_read_command,
    &zf_control_write_command,
    &zf_control_dump_command,
    &zf_link_down_command,
    &zf_link_up_command,
    &zf_link_set_command,
    &zf_component_fail_command,
    &zf_component_restore_command,
    &zf_component_reset_command,
    &zf_component_power_command,
    &zf_component_quarantine_command,
    &zf_component_release_command,
    &zf_rotate_region_command,
    &zf_rotate_partition_command,
    &zf_revoke_region_command,
    &zf_revoke_partition_command,
    &zf_revoke_grant_command,
    &zf_reinstate_command,
    &zf_firmware_show_command,
    &zf_firmware_upload_command,
    &zf_firmware_activate_command,
    &zf_firmware_rollback_command,
    &zf_firmware_sign_command,
    &zf_firmware_inspect_command,
    &zf_key_vendor_command,
    &zf_key_authority_command,
    &zf_key_issue_command,
    &zf_key_identity_command,
    &zf_time_plot_command,
    &zf_time_chrony_command,
    &zf_capture_command,
    &zf_decode_command,
    &zf_trace_command,
    &zf_verify_command,
    &zf_audit_command,
    &zf_bench_command,
    &zf_bench_rfc2544_command,
    &zf_bench_one_way_command,
    &zf_bench_reflect_command,
    &zf_complete_command,
    &zf_help_command,
    NULL,
};
/* clang-format on */

const struct zf_option zf_global_options[] = {
    {"socket", "PATH", "The node's socket (default: ZFAB_SOCKET, or the one running fabric)"},
    {"help", NULL, "Explain the command, with examples", 'h'},
    {"version", NULL, "Print zfab's version", 'V'},
    {NULL},
};
