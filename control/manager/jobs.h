/* The jobs that a member works through, and the steps that one file lends to another's job. */
#pragma once

#include "control/manager/model.h"

extern zf_step *const zf_inspect_steps[];
extern zf_step *const zf_claim_steps[];
extern zf_step *const zf_configure_steps[];
extern zf_step *const zf_survey_steps[];
extern zf_step *const zf_serve_steps[];
extern zf_step *const zf_store_steps[];
extern zf_step *const zf_reach_steps[];

/* Makes a requester PTE of `member` valid, and has it lead to `responder`. */
void zf_pte_aim(uint8_t *pte, const struct zf_packed_layout *layout, const struct zf_member *member,
                const struct zf_member *responder);

/* Reads into `headers` the header behind each of Core's free pointers that is set. */
void zf_headers_read(struct zf_member *member);

/* Adds a structure to those of the member, zeroed. */
struct zf_structure *zf_structure_add(struct zf_member *member, enum zf_layout_id layout,
                                      uint64_t address);

/* Queues a read into `structure` of what a pointer of `owner` leads to. */
void zf_structure_fetch(struct zf_member *member, struct zf_structure *structure,
                        const struct zf_structure *owner, zf_control_field pointer, size_t size);

/* Adds that structure and fetches it. NULL if the owner or what it points at is absent. */
struct zf_structure *zf_structure_follow(struct zf_member *member, const struct zf_structure *owner,
                                         zf_control_field pointer, enum zf_layout_id layout);

/* The size of its Interface structures, which have the fields for relaying only in a switch. */
unsigned zf_iface_bytes(const struct zf_member *member);

/* Has an interface of a member with a Switch structure use its LPRT. */
void zf_port_start_relay(struct zf_member_port *port);

/* The steps that enable the interfaces which are up, in this order. */
zf_step zf_ports_judge;
zf_step zf_ports_prepare;
zf_step zf_ports_enable;
zf_step zf_ports_confirm;

/* That of enclosed.c: borders, sticky bits and the local manager's rights. */
zf_step zf_enclosed_tend;

/* Two for the end of the job that serves regions, and those of desks.c, for a survey. */
zf_step zf_scrubs_discard;
zf_step zf_leases_await_storing;
zf_step zf_desk_read;
zf_step zf_desk_attend;

/* Those of io_ports.c, in this order. */
zf_step zf_io_ports_find;
zf_step zf_io_ports_read;
zf_step zf_io_ports_keep;

/* That of admission.c. */
zf_step zf_admission_step;

/* Those of events.c and power.c. */
zf_step zf_events_enable;
zf_step zf_events_route;
zf_step zf_events_halt;
zf_step zf_events_clear_status;
zf_step zf_power_wake_if_needed;

/* Those of guards.c, keeping.c and domains.c. The three for the ledger come in this order. */
extern zf_step *const zf_isolate_steps[];
zf_step zf_guards_set;
zf_step zf_ledger_read_head;
zf_step zf_ledger_read_entries;
zf_step zf_ledger_adopt;
zf_step zf_keeping_find;
zf_step zf_keeping_write;
zf_step zf_permits_begin;
zf_step zf_permits_write;
zf_step zf_domains_widen;
zf_step zf_domains_narrow;

/* For all the interfaces that it is known to have. */
void zf_rit_write(struct zf_member *member);
