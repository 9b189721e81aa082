"""What is done to the fabric. Each fault is a context manager, which repairs it as it ends."""

from __future__ import annotations

import random
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from . import fabric
from .losses import (
    BETWEEN_NODES, IMPAIRED, REKEYED, REMAPPED, REROUTED, RESTARTED, TAKEN_OVER, UNPLUGGED, UNREAD
)
from .streams import Stream, rest
from .testbed import Testbed, insist

SWITCHES = ("sw0", "sw1", "sw2")

#: The endpoints that have no link but to this switch.
BEHIND = {"sw0": {"host0", "mem0"}, "sw1": {"host1", "mem1"}, "sw2": {"host2"}}


@dataclass
class Episode:
    """The time from one rest to the next, and what its faults excuse."""

    testbed: Testbed
    dice: random.Random
    start_stream: Callable[[fabric.Route, dict[str, str]], Stream]
    story: list[str] = field(default_factory=list)
    #: Only a stream that needs one of these components may see an operation fail.
    cut_off: set[str] = field(default_factory=set)
    #: The reasons for which packets may be lost.
    explained: set[str] = field(default_factory=set)
    #: What the faults were seen to cause.
    effects: list[str] = field(default_factory=list)
    #: Streams that began and ended within it.
    visitors: list[Stream] = field(default_factory=list)
    restarted: set[str] = field(default_factory=set)

    def note(self, deed: str, explains: set[str], cuts_off: set[str] | None = None) -> None:
        self.story.append(deed)
        self.explained |= explains
        self.cut_off |= cuts_off or set()


Fault = Callable[[Episode], AbstractContextManager[None]]


def name_of(fault: Fault) -> str:
    return fault.__name__.replace("_", " ")


def await_takeover(episode: Episode) -> None:
    """Of the fabric by the secondary manager, and of time by the alternate grandmaster."""
    testbed = episode.testbed

    def time_not_moved() -> str:
        (clock,) = (row for row in testbed.show("c", "time") if row["component"] == "sw2")
        return "" if clock["grandmaster"] == "alternate" else f"sw2 has no new grandmaster: {clock}"

    testbed.await_manager(fabric.SECONDARY, "active")
    insist(time_not_moved)
    episode.explained |= TAKEN_OVER
    episode.effects += ["takeovers", "changes of grandmaster"]


@contextmanager
def calm(episode: Episode) -> Iterator[None]:
    episode.note("calm", set())
    yield


@contextmanager
def impair(episode: Episode) -> Iterator[None]:
    dice, testbed = episode.dice, episode.testbed
    end = dice.choice(dice.choice(fabric.LINKS))
    settings = {
        "loss": f"{dice.uniform(1, 5):.1f}%",
        "corrupt": f"{dice.uniform(1, 3):.1f}%",
        "duplicate": f"{dice.uniform(1, 5):.1f}%",
        "delay": f"{dice.randrange(1000)}us",
        "jitter": f"{dice.randrange(500)}us",
        "rate": f"{dice.choice([20, 100, 1000])}Mbps",
    }
    episode.note(f"impair {end} with {settings}", IMPAIRED)
    testbed.call(fabric.node_of(end), "link", interface=end, set=settings)
    yield
    testbed.call(fabric.node_of(end), "link", interface=end, clear=True)


@contextmanager
def link_down(episode: Episode) -> Iterator[None]:
    """It avoids node a, which an outer fault may have stopped."""
    ends = [end for link in fabric.REDUNDANT_LINKS for end in link if fabric.node_of(end) != "a"]
    end = episode.dice.choice(ends)
    is_second_cut = bool(episode.cut_off - {fabric.PRIMARY})
    episode.note(f"link down {end}", REROUTED, set(fabric.COMPONENTS) if is_second_cut else None)
    episode.testbed.call(fabric.node_of(end), "link", interface=end, disabled=True)
    yield
    episode.testbed.call(fabric.node_of(end), "link", interface=end, disabled=False)


@contextmanager
def without_power(episode: Episode, component: str, cuts_off: set[str]) -> Iterator[None]:
    node = fabric.node_of(component)
    episode.note(f"fail {component}", RESTARTED, cuts_off)
    episode.testbed.call(node, "component", component=component, action="fail")
    yield
    episode.testbed.call(node, "component", component=component, action="restore")


@contextmanager
def switch_failure(episode: Episode) -> Iterator[None]:
    switch = episode.dice.choice(SWITCHES)
    episode.explained |= TAKEN_OVER
    with without_power(episode, switch, BEHIND[switch]):
        yield


@contextmanager
def endpoint_failure(episode: Episode) -> Iterator[None]:
    """Not of mem2, which would lose its contents."""
    endpoint = episode.dice.choice(["host1", "host2", "mem0", "mem1"])
    episode.explained |= REMAPPED
    with without_power(episode, endpoint, {endpoint}):
        yield


@contextmanager
def memory_reset(episode: Episode) -> Iterator[None]:
    """Not on node a, which an outer fault may have stopped."""
    memory = episode.dice.choice(["mem1", "mem2"])
    episode.note(f"reset {memory}", RESTARTED | REMAPPED, {memory})
    episode.testbed.call(fabric.node_of(memory), "component", component=memory, action="reset")
    yield


@contextmanager
def key_rotation(episode: Episode) -> Iterator[None]:
    region = episode.dice.choice(list(fabric.LASTING_REGIONS))
    episode.note(f"rotate {region}", REKEYED)
    episode.testbed.call("a", "order", order="rotate region", names=[region])
    yield


@contextmanager
def hot_plug(episode: Episode) -> Iterator[None]:
    """Adds a memory, a bridge and two regions, and removes them while they are in use."""
    dice, testbed = episode.dice, episode.testbed
    plug = fabric.Plug(*(dice.choice(places) for places in (fabric.NODES, SWITCHES) * 2))
    episode.note(str(plug), RESTARTED | REMAPPED | UNPLUGGED, {"guest"})
    for node in dice.sample(fabric.NODES, len(fabric.NODES)):
        testbed.apply(node, fabric.topology(plug))
    visiting = {"guest": plug.guest_node}
    streams = [episode.start_stream(route, visiting) for route in fabric.PLUGGED_ROUTES]
    episode.visitors += streams
    try:
        rest(streams)
        for stream in streams:
            stream.go()
        yield
        rest(streams)
        for stream in streams:
            stream.go()
        for node in dice.sample(fabric.NODES, len(fabric.NODES)):
            testbed.apply(node, fabric.topology())
    finally:
        for stream in streams:
            stream.stop()


@contextmanager
def primary_failure(episode: Episode) -> Iterator[None]:
    with without_power(episode, fabric.PRIMARY, {fabric.PRIMARY}):
        await_takeover(episode)
        yield


@contextmanager
def cable_pull(episode: Episode) -> Iterator[None]:
    """The Linux bridge drops the node's frames, so only silence tells the others."""
    node, testbed = episode.dice.choice(fabric.NODES), episode.testbed

    def still_heard() -> str:
        up = any(peer["state"] == "up" for peer in testbed.show(node, "peers"))
        return f"node {node} still hears its peers" if up else ""

    episode.note(f"unplug node {node}", TAKEN_OVER | {BETWEEN_NODES}, set(fabric.COMPONENTS))
    testbed.network.core.ip(f"link set to-{node} nomaster")
    insist(still_heard)
    yield
    testbed.network.core.ip(f"link set to-{node} master br0")


@contextmanager
def node_freeze(episode: Episode) -> Iterator[None]:
    process = episode.testbed.nodes["a"]
    episode.note("freeze node a", UNREAD, fabric.components_on("a"))
    process.send_signal(signal.SIGSTOP)
    try:
        await_takeover(episode)
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextmanager
def node_kill(episode: Episode) -> Iterator[None]:
    testbed = episode.testbed
    episode.note("kill node a", RESTARTED | REMAPPED | {BETWEEN_NODES}, fabric.components_on("a"))
    episode.restarted.add("a")
    testbed.lab.kill(testbed.nodes.pop("a"))
    await_takeover(episode)
    yield
    testbed.start("a")


ALONE: list[Fault] = [calm, impair, link_down, switch_failure, endpoint_failure, memory_reset,
                      key_rotation, hot_plug, primary_failure, cable_pull, node_freeze, node_kill]

#: The second happens while the first lasts.
PAIRS: list[tuple[Fault, Fault]] = [
    (link_down, hot_plug),
    (link_down, key_rotation),
    (hot_plug, memory_reset),
    (hot_plug, primary_failure),
    (primary_failure, hot_plug),
    (primary_failure, link_down),
    (primary_failure, memory_reset),
    (switch_failure, link_down),
    (cable_pull, memory_reset),
    (node_freeze, link_down),
    (node_freeze, memory_reset),
    (node_kill, memory_reset),
]


def deal(dice: random.Random, first: bool, kills: bool) -> list[tuple[Fault, ...]]:
    """A round of episodes. The first has each fault alone; later ones also pile them up."""
    hands: list[tuple[Fault, ...]] = [(fault,) for fault in ALONE]
    if not first:
        hands += dice.sample(PAIRS, len(PAIRS) // 2)
        hands = [(impair, *hand) if hand[0] not in (calm, impair) and dice.random() < 0.5 else hand
                 for hand in hands]
    dice.shuffle(hands)
    return [hand for hand in hands if kills or node_kill not in hand]
