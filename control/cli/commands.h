/* Every command, in the order of `zfab --help`. */
#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_demo_command;
extern const struct zf_command zf_check_command;
extern const struct zf_command zf_schema_command;
extern const struct zf_command zf_generate_command;
extern const struct zf_command zf_key_link_command;
extern const struct zf_command zf_doctor_command;
extern const struct zf_command zf_run_command;
extern const struct zf_command zf_wait_command;
extern const struct zf_command zf_apply_command;
extern const struct zf_command zf_stop_command;
extern const struct zf_command zf_show_command;
extern const struct zf_command zf_top_command;
extern const struct zf_command zf_graph_command;
extern const struct zf_command zf_read_command;
extern const struct zf_command zf_write_command;
extern const struct zf_command zf_poison_command;
extern const struct zf_command zf_copy_command;
extern const struct zf_command zf_translate_command;
extern const struct zf_command zf_atomic_command;
extern const struct zf_command zf_pattern_set_command;
extern const struct zf_command zf_pattern_count_command;
extern const struct zf_command zf_pattern_match_command;
extern const struct zf_command zf_gather_command;
extern const struct zf_command zf_scatter_command;
extern const struct zf_command zf_mount_command;
extern const struct zf_command zf_io_list_command;
extern const struct zf_command zf_io_read_command;
extern const struct zf_command zf_io_write_command;
extern const struct zf_command zf_lease_acquire_command;
extern const struct zf_command zf_lease_renew_command;
extern const struct zf_command zf_lease_release_command;
extern const struct zf_command zf_message_send_command;
extern const struct zf_command zf_message_receive_command;
extern const struct zf_command zf_interrupt_send_command;
extern const struct zf_command zf_interrupt_wait_command;
extern const struct zf_command zf_watch_command;
extern const struct zf_command zf_multicast_send_command;
extern const struct zf_command zf_multicast_listen_command;
extern const struct zf_command zf_multicast_create_command;
extern const struct zf_command zf_multicast_delete_command;
extern const struct zf_command zf_multicast_join_command;
extern const struct zf_command zf_multicast_leave_command;
extern const struct zf_command zf_control_read_command;
extern const struct zf_command zf_control_write_command;
extern const struct zf_command zf_control_dump_command;
extern const struct zf_command zf_link_down_command;
extern const struct zf_command zf_link_up_command;
extern const struct zf_command zf_link_set_command;
extern const struct zf_command zf_component_fail_command;
extern const struct zf_command zf_component_restore_command;
extern const struct zf_command zf_component_reset_command;
extern const struct zf_command zf_component_power_command;
extern const struct zf_command zf_component_quarantine_command;
extern const struct zf_command zf_component_release_command;
extern const struct zf_command zf_rotate_region_command;
extern const struct zf_command zf_rotate_partition_command;
extern const struct zf_command zf_revoke_region_command;
extern const struct zf_command zf_revoke_partition_command;
extern const struct zf_command zf_revoke_grant_command;
extern const struct zf_command zf_reinstate_command;
extern const struct zf_command zf_firmware_show_command;
extern const struct zf_command zf_firmware_upload_command;
extern const struct zf_command zf_firmware_activate_command;
extern const struct zf_command zf_firmware_rollback_command;
extern const struct zf_command zf_firmware_sign_command;
extern const struct zf_command zf_firmware_inspect_command;
extern const struct zf_command zf_key_vendor_command;
extern const struct zf_command zf_key_authority_command;
extern const struct zf_command zf_key_issue_command;
extern const struct zf_command zf_key_identity_command;
extern const struct zf_command zf_time_plot_command;
extern const struct zf_command zf_time_chrony_command;
extern const struct zf_command zf_capture_command;
extern const struct zf_command zf_decode_command;
extern const struct zf_command zf_trace_command;
extern const struct zf_command zf_verify_command;
extern const struct zf_command zf_audit_command;
extern const struct zf_command zf_bench_command;
extern const struct zf_command zf_bench_rfc2544_command;
extern const struct zf_command zf_bench_one_way_command;
extern const struct zf_command zf_bench_reflect_command;
extern const struct zf_command zf_complete_command;
extern const struct zf_command zf_help_command;

/* Loads the file that the first argument names. Returns NULL having said why. */
struct zf_topology *zf_load_topology_argument(const struct zf_invocation *invocation);

/* What `zfab --help` prints. */
void zf_print_overview(FILE *out);
