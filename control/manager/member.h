/* Identities, links, and the phases of a member's life. */
#pragma once

#include "control/manager/model.h"

/* `name` is NULL for one that zf_member_identify() will name. */
struct zf_member *zf_member_add(struct zf_manager *manager, const char *name);
void zf_member_free(struct zf_member *member);

/* Makes it the policy's `component`, apart from its CID. */
void zf_member_identify(struct zf_member *member, const struct zf_policy_component *component);

/* Adds the policy's externals to the lists of the members that they are attached to. */
void zf_members_attach(struct zf_manager *manager);
struct zf_member *zf_member_by_serial(const struct zf_manager *manager, uint64_t serial);
void zf_member_set_serial(struct zf_member *member, uint64_t serial);
struct zf_member_port *zf_member_port(struct zf_member *member, unsigned number);
void zf_link_make(struct zf_member_port *near, struct zf_member_port *far);
void zf_link_break(struct zf_member_port *port);

/* Starts to bring it up, afresh if it was active. `core` is NULL if that is yet to be read. */
void zf_member_begin(struct zf_member *member, const uint8_t *core);

/* Judges the Core that was read, and settles the CID. False if the member has failed. */
bool zf_member_admit(struct zf_member *member);
bool zf_member_has_other_manager(const struct zf_member *member);
void zf_member_lose(struct zf_member *member);
enum zf_outcome zf_member_fail(struct zf_member *member, const char *format, ...) ZF_PRINTF(2);
void zf_member_fail_batch(struct zf_member *member, const struct zf_batch *batch);
void zf_member_schedule(struct zf_member *member, enum zf_job_id job);

/* The same, but if the job is under way it begins again, once what it has sent is answered. */
void zf_job_restart(struct zf_member *member, enum zf_job_id job);

/* For a step: the job ends with it. */
enum zf_outcome zf_job_end(struct zf_member *member);

/* Replaces its `buffer` by `size` zeros. Only while its `work` is idle. */
uint8_t *zf_member_buffer(struct zf_member *member, size_t size);

/* When to try again after this many failures in a row. */
uint64_t zf_retry_time(const struct zf_manager *manager, unsigned failures);

/* Frees `*text`, and takes `replacement`, which may be NULL. Returns whether they differ. */
bool zf_text_replace(char **text, char *replacement);
