#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_demo_command;
extern const struct zf_command zf_check_command;
extern const struct zf_command zf_generate_command;
extern const struct zf_command zf_key_link_command;
extern const struct zf_command zf_doctor_command;
extern const struct zf_command zf_run_command;
extern const struct zf_command zf_wait_command;
extern const struct zf_command zf_apply_command;
extern const struct zf_command zf_stop_command;
extern const struct zf_command zf_show_command;
extern const struct zf_command zf_read_command;
extern const struct zf_command zf_write_command;
extern const struct zf_command zf_poison_command;
extern const struct zf_command zf_copy_command;
extern const struct zf_command zf_translate_command;
extern const struct zf_command zf_atomic_command;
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
extern const struct zf_command zf_capture_command;
extern const struct zf_command zf_decode_command;
extern const struct zf_command zf_trace_command;
extern const struct zf_command zf_verify_command;
extern const struct zf_command zf_audit_command;
extern const struct zf_command zf_bench_command;
extern const struct zf_command zf_bench_rfc2544_command;
extern const struct zf_command zf_help_command;

/* Loads the file that the first argument names. Returns NULL having said why. */
struct zf_topology *zf_load_topology_argument(const struct zf_invocation *invocation);

/* What `zfab --help` prints. */
void zf_print_overview(FILE *out);
