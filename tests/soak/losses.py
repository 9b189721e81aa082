"""Where packets went, and whether what was done to the fabric explains each that was lost."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from lab import Row

from . import fabric
from .testbed import Testbed

#: Copies of what arrived anyway. A machine that is slow to run a node causes them at any time.
COPIES = {"duplicate-request", "stale-request", "stale-response", "stale-time"}

#: Not a reason of `show drops`: packets that one node sent, and no node received.
BETWEEN_NODES = "between-nodes"

IMPAIRED = {"impaired-loss", "bad-pcrc", "bad-ecrc", "bad-length", "egress-queue-full"}
#: The trees of time follow the routes, and an exchange may be under way as they change.
RETIMED = {"time-disabled", "wrong-time-domain", "wrong-responder"}
REROUTED = {"link-down", "egress-down", "no-route", "interface-disabled"} | RETIMED
#: A component that starts afresh has its tables filled one by one.
RESTARTED = REROUTED | {"component-disabled", "relay-disabled", "unsupported-opcode", "no-vc"}
TAKEN_OVER = REROUTED | {"not-the-manager"}
REKEYED = {"bad-rkey"}
REMAPPED = REKEYED | {"bad-address"}
UNPLUGGED = {"unknown-link"}
UNREAD = {"nic-overflow"}

#: These count frames. Each may have held up to BUNDLE_MAX packets.
WHOLE_FRAMES = ("unknown-link", "nic-overflow", "nic-tx-error")
BUNDLE_MAX = 255


@dataclass
class Books:
    """One node's counters at one moment."""

    totals: Counter[str] = field(default_factory=Counter)
    drops: Counter[str] = field(default_factory=Counter)

    def __sub__(self, earlier: Books) -> Books:
        return Books(self.totals - earlier.totals, self.drops - earlier.drops)

    def imbalance(self) -> str:
        totals, named = self.totals, self.drops.total()
        came = totals["received"] + totals["originated"]
        went = totals["sent"] + totals["consumed"] + named
        if named != totals["dropped"]:
            return f"{totals['dropped'] - named} drops have no name"
        return f"{came - went} packets are in no counter" if came != went else ""


def books_from(totals: Row, drops: list[Row]) -> Books:
    books = Books(Counter({key: value for key, value in totals.items() if key != "where"}))
    for row in drops:
        books.drops[row["reason"]] += row["count"]
    return books


def read_books(testbed: Testbed) -> dict[str, Books]:
    totals = {node: testbed.show(node, "counters")[0] for node in fabric.NODES}
    return {node: books_from(totals[node], testbed.show(node, "drops")) for node in fabric.NODES}


def imbalance(books: dict[str, Books]) -> str:
    """The sums hold only while no packet is on its way, so try again before believing this."""
    return "; ".join(f"on node {node}, {text}" for node in books if (text := books[node].imbalance()))


def loss_between(changes: dict[str, Books], explained: set[str]) -> str:
    """Likewise."""
    lost = sum(books.totals["sent"] - books.totals["received"] for books in changes.values())
    frames = sum(books.drops[reason] for books in changes.values() for reason in WHOLE_FRAMES)
    if lost <= frames * (BUNDLE_MAX - 1) or BETWEEN_NODES in explained:
        return ""
    return f"the nodes sent {lost} more packets than they received"


def unexplained(changes: dict[str, Books], explained: set[str]) -> list[str]:
    return [
        f"node {node} dropped {count} as {reason}"
        for node, books in changes.items()
        for reason, count in books.drops.items()
        if reason not in explained | COPIES
    ]
