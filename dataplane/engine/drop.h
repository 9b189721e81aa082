/* Every reason for which a packet is dropped. The names are what `zfab show drops` prints. */
#pragma once

/* clang-format off */
#define ZF_DROPS(X) \
    X(NIC_OVERFLOW,       "nic-overflow",       "the NIC or the kernel had no room for the frame") \
    X(NIC_ERROR,          "nic-error",          "the NIC received a damaged frame") \
    X(NIC_TX_ERROR,       "nic-tx-error",       "the NIC or the kernel took the frame but did not send it") \
    X(WRONG_MAC,          "wrong-mac",          "the frame is for another node") \
    X(IP_FRAGMENT,        "ip-fragment",        "a router split the datagram; lower the sender's MTU") \
    X(BAD_LINK_MESSAGE,   "bad-link-message",   "the link message is malformed") \
    X(NOT_GENZ,           "not-genz",           "the frame is not Gen-Z") \
    X(SHORT_FRAME,        "short-frame",        "the frame ends before its link header does") \
    X(LONG_FRAME,         "long-frame",         "the frame is longer than a receive buffer") \
    X(BAD_LINK_HEADER,    "bad-link-header",    "unknown link header version or kind, or a count of 0") \
    X(WRONG_FABRIC,       "wrong-fabric",       "the frame carries another fabric's ID") \
    X(UNSEALED_FRAME,     "unsealed-frame",     "the frame has no seal, and this node has a key_file") \
    X(UNEXPECTED_SEAL,    "unexpected-seal",    "the frame has a seal, and this node has no key_file") \
    X(BAD_SEAL,           "bad-seal",           "the frame was altered, or sealed with another key or in an earlier session") \
    X(REPLAYED_FRAME,     "replayed-frame",     "the sealed frame was received before") \
    X(UNKNOWN_LINK,       "unknown-link",       "the port has no link with the frame's link ID") \
    X(BAD_LENGTH,         "bad-length",         "the packet's length is out of range or passes the frame's end") \
    X(BAD_PCRC,           "bad-pcrc",           "the PCRC is wrong") \
    X(BAD_ECRC,           "bad-ecrc",           "the ECRC is wrong") \
    X(MALFORMED,          "malformed",          "the packet's length or size does not fit its opcode") \
    X(LINK_DOWN,          "link-down",          "the link is down") \
    X(IMPAIRED_LOSS,      "impaired-loss",      "the link is set to lose packets") \
    X(DELAY_LINE_FULL,    "delay-line-full",    "too many packets were waiting out links' delays") \
    X(INTERFACE_DISABLED, "interface-disabled", "the interface is not I-Up") \
    X(COMPONENT_DISABLED, "component-disabled", "the component is not C-Up") \
    X(RELAY_DISABLED,     "relay-disabled",     "packet relay or the interface's LPRT is not enabled") \
    X(OPCLASS_FILTERED,   "opclass-filtered",   "the interface filters this OpClass or opcode") \
    X(BAD_AKEY,           "bad-akey",           "the Access Key is not permitted") \
    X(FORGED_SOURCE,      "forged-source",      "the source CID or SID is not that of the interface's peer") \
    X(FORGED_CONTROL,     "forged-control",     "the control request is one that only a manager may send") \
    X(BAD_RKD,            "bad-rkd",            "the R-Key is in a domain that the requester may not use") \
    X(NO_ROUTE,           "no-route",           "the route table has no valid entry for the destination") \
    X(EGRESS_DOWN,        "egress-down",        "no route to the destination has an interface that is up") \
    X(NO_VC,              "no-vc",              "the VCAT offers the packet no virtual channel") \
    X(DEADLINE_EXPIRED,   "deadline-expired",   "the packet's deadline ran out") \
    X(FOREIGN_SUBNET,     "foreign-subnet",     "it is for another subnet and no MPRT is enabled, or came from one without SIDs") \
    X(NO_DIRECTED_RELAY,  "no-directed-relay",  "directed relay is not enabled, or names no interface") \
    X(FORWARDING_LOOP,    "forwarding-loop",    "the packet made too many hops inside one node") \
    X(WRONG_DESTINATION,  "wrong-destination",  "the packet reached a component that does not have its DCID") \
    X(UNSUPPORTED_OPCODE, "unsupported-opcode", "the operation is not supported or not enabled") \
    X(BAD_ADDRESS,        "bad-address",        "the responder has nothing at the address") \
    X(BAD_RKEY,           "bad-rkey",           "the R-Key does not permit the access") \
    X(NOT_GRANTED,        "not-granted",        "the R-Key is right, but this requester has no permit for the access") \
    X(BANK_DENIED,        "bank-denied",        "the Responder Bank does not permit this requester the access") \
    X(LINE_BUSY,          "line-busy",          "another bridge has the line or is next, so the requester was told to ask again") \
    X(LINE_NOT_HELD,      "line-not-held",      "the recall or the writeback is of a line that the bridge no longer holds") \
    X(PEER_NOT_PERMITTED, "peer-not-permitted", "the SSAP denies the requester access") \
    X(POISONED,           "poisoned",           "the data is poisoned; write its whole lines of 64 bytes anew") \
    X(POISON_FULL,        "poison-full",        "the memory has no room to note more poison") \
    X(MEDIA_FULL,         "media-full",         "the disk of the media file has no room for the write") \
    X(MEDIA_FAILED,       "media-failed",       "the media file could not be read or written") \
    X(MEDIA_BUSY,         "media-busy",         "the media file is slow, so the requester was told to ask again") \
    X(MEDIA_QUEUE_FULL,   "media-queue-full",   "too many requests were waiting for the media") \
    X(NOT_THE_MANAGER,    "not-the-manager",    "the control request is not from the component's manager") \
    X(DUPLICATE_REQUEST,  "duplicate-request",  "the request was executed before, and was only answered again") \
    X(STALE_REQUEST,      "stale-request",      "the requester no longer waits for this request") \
    X(STALE_RESPONSE,     "stale-response",     "no request waits for this response") \
    X(ROUTER_DISABLED,    "router-disabled",    "a side of the router is not C-Up, or lacks TREnb") \
    X(ROUTER_BUSY,        "router-busy",        "the router has no room for another request to the far memory") \
    X(MOVER_BUSY,         "mover-busy",         "the memory has no room for another large read or buffer move") \
    X(SOD_BUSY,           "sod-busy",           "the memory has no room for another strong ordering domain") \
    X(SOD_LOST,           "sod-lost",           "the memory was reset, or forgot the strong ordering domain, amid its requests") \
    X(NOT_IN_GROUP,       "not-in-group",       "the interface is not on the multicast group's tree, or the bridge not in the group") \
    X(NO_LISTENER,        "no-listener",        "no program listens to the multicast group at the bridge") \
    X(LISTENER_FULL,      "listener-full",      "a program did not take multicast messages as fast as they came") \
    X(NO_CONTEXT,         "no-context",         "the bridge lacks the context, or the source is not among its senders") \
    X(RECEIVER_NOT_READY, "receiver-not-ready", "no program at the context had room for the message") \
    X(MESSAGE_INCOMPLETE, "message-incomplete", "a part of the message never came, or its receiver left midway") \
    X(WINDOW_CLOSED,      "window-closed",      "the program has closed the buffer of its IO connection, or has gone") \
    X(COPY_QUEUE_FULL,    "copy-queue-full",    "too many multicast packets were waiting to be copied") \
    X(TIME_DISABLED,      "time-disabled",      "Precision Time is not enabled on the interface, or that is not up") \
    X(WRONG_TIME_DOMAIN,  "wrong-time-domain",  "no Precision Time structure takes this packet for the domain that it names") \
    X(WRONG_RESPONDER,    "wrong-responder",    "the Precision Time response is not from the responder that was asked") \
    X(STALE_TIME,         "stale-time",         "the Precision Time packet is a copy, or came after a later one") \
    X(CONTROL_QUEUE_FULL, "control-queue-full", "the queue to or from the control thread was full") \
    X(WORKER_QUEUE_FULL,  "worker-queue-full",  "the queue to another worker was full") \
    X(EGRESS_QUEUE_FULL,  "egress-queue-full",  "the link could not send as fast as packets came") \
    X(NO_BUFFER,          "no-buffer",          "the port had no free buffer")
/* clang-format on */

enum zf_drop {
    ZF_DROP_NONE,
#define X(id, name, meaning) ZF_DROP_##id,
    ZF_DROPS(X)
#undef X
    ZF_DROP_COUNT
};

const char *zf_drop_name(enum zf_drop reason);
const char *zf_drop_meaning(enum zf_drop reason);
