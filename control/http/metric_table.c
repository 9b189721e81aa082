#include "control/http/metric_table.h"

#include <stddef.h>

/* clang-format off */
#define NODE(key) "counters", key, .where = "node"
#define INTERFACE(key) "counters", key, {{"interface", "where"}}
#define LINK(key) "links", key, {{"a", "ends", 0}, {"b", "ends", 1}}
#define PORT(key) "ports", key, {{"port", "name"}}
#define CLOCK(key) "time", key, {{"component"}, {"domain"}}
#define IO(key) "io", key, {{"io"}}
#define UNIT(key) "units", key, {{"io"}, {"controller"}, {"unit"}}
#define WORKER(key) "workers", key, {{"worker"}}

const struct zf_metric zf_metrics[] = {
    {"zfab_info", "The fabric, this node and the version of zfab.",
     "status", NULL, {{"fabric"}, {"node"}, {"version", "zfab"}}},

    {"zfab_packets_received_total", "Packets that came in by a port.", NODE("received")},
    {"zfab_packets_originated_total", "Packets that were made on this node.", NODE("originated")},
    {"zfab_packets_sent_total", "Packets that left by a port.", NODE("sent")},
    {"zfab_packets_consumed_total", "Packets that ended on this node.", NODE("consumed")},
    {"zfab_packets_dropped_total", "Packets that were dropped or refused.", NODE("dropped")},
    {"zfab_packets_retransmitted_total", "Requests that were sent again.", NODE("retransmitted")},
    {"zfab_drops_total", "Dropped packets, by place and reason.",
     "drops", "count", {{"where"}, {"reason"}}},

    {"zfab_interface_receive_packets_total", "Packets into an interface.", INTERFACE("rx_packets")},
    {"zfab_interface_receive_bytes_total", "Bytes into an interface.", INTERFACE("rx_bytes")},
    {"zfab_interface_transmit_packets_total", "Packets out of an interface.",
     INTERFACE("tx_packets")},
    {"zfab_interface_transmit_bytes_total", "Bytes out of an interface.", INTERFACE("tx_bytes")},
    {"zfab_interface_ecn_marks_total", "Packets marked for congestion.", INTERFACE("ecn_marks"),
     .beside = "rx_packets"},

    {"zfab_link_up", "Whether a link is up.", LINK("state"), .equals = "up"},
    {"zfab_link_disabled", "Whether a link was taken down by command.", LINK("disabled")},
    {"zfab_component_up", "Whether a component is in C-Up.",
     "components", "state", {{"component", "name"}, {"kind"}}, .equals = "C-Up"},
    {"zfab_port_up", "Whether a network port has a carrier.", PORT("state"), .equals = "up"},
    {"zfab_port_receive_frames_total", "Frames into a network port.", PORT("rx_frames")},
    {"zfab_port_transmit_frames_total", "Frames out of a network port.", PORT("tx_frames")},
    {"zfab_peer_up", "Whether a path to another node works.",
     "peers", "state", {{"node"}, {"port"}, {"peer_port"}}, .equals = "up"},

    {"zfab_manager_active", "Whether a manager is the active one.",
     "managers", "active", {{"component"}, {"role"}}},
    {"zfab_manager_state", "A manager's state, as a label.",
     "managers", NULL, {{"component"}, {"state"}}, .beside = "state"},
    {"zfab_manager_takeovers_total", "Times that a manager here has taken over.",
     "managers", "takeovers", {{"component"}}},
    {"zfab_manager_requests_total", "Control packets that the manager sent.", "manager", "sent"},
    {"zfab_manager_requests_repeated_total", "Those that it repeated.", "manager", "repeated"},
    {"zfab_manager_requests_given_up_total", "Those that it gave up.", "manager", "given_up"},

    {"zfab_time_locked", "Whether a Precision Time clock is locked.", CLOCK("locked")},
    {"zfab_time_error_seconds", "Master Time less this machine's CLOCK_REALTIME.",
     CLOCK("error_ns"), .nanoseconds = true},
    {"zfab_time_offset_seconds", "The offset that a clock last measured from its source.",
     CLOCK("offset_ns"), .nanoseconds = true},
    {"zfab_time_path_delay_seconds", "The delay of the link that a clock follows.",
     CLOCK("path_delay_ns"), .nanoseconds = true},
    {"zfab_time_samples_total", "Samples that a clock has used.", CLOCK("samples")},
    {"zfab_time_exchanges_lost_total", "Exchanges that got no answer.", CLOCK("lost")},

    {"zfab_worker_busy_seconds_total", "Time that a worker was busy. Its rate is the load.",
     WORKER("busy_ns"), .nanoseconds = true},
    {"zfab_worker_packets_total", "Packets that a worker received or made.", WORKER("packets")},

    {"zfab_media_ok", "Whether a memory's media is neither full nor failed.",
     "media", "state", {{"memory"}}, .equals = "ok"},
    {"zfab_media_poisoned_lines", "Lines of a memory that are marked as bad.",
     "media", "poisoned_lines", {{"memory"}}},

    {"zfab_io_connections", "Connections that an IO unit has open.", IO("connections")},
    {"zfab_io_connections_accepted_total", "Requests to connect that it took.", IO("accepted")},
    {"zfab_io_connections_rejected_total", "Requests to connect that it refused.", IO("rejected")},
    {"zfab_io_connections_replaced_total", "Connections that a later one took over.",
     IO("replaced")},
    {"zfab_io_connections_lost_total", "Connections whose host had gone.", IO("lost")},
    {"zfab_io_unit_size_bytes", "The size of a logical unit.", UNIT("size")},
    {"zfab_io_reads_total", "Read commands that a logical unit has done.", UNIT("reads")},
    {"zfab_io_writes_total", "Write commands that a logical unit has done.", UNIT("writes")},
    {"zfab_io_flushes_total", "Flush commands that a logical unit has done.", UNIT("flushes")},
    {"zfab_io_read_bytes_total", "Bytes read from a logical unit.", UNIT("bytes_read")},
    {"zfab_io_written_bytes_total", "Bytes written to a logical unit.", UNIT("bytes_written")},
    {"zfab_io_failures_total", "Commands that a logical unit's file failed.", UNIT("failures")},
    {NULL},
};
/* clang-format on */
