"""Runs episodes under traffic, and after each checks the data, the packets, the tables and time."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from lab import Row

from . import fabric, faults, losses, resources
from .streams import Stream, Work, rest
from .testbed import PATIENCE, Testbed, patiently

#: A clock that says that it is locked, after links with jitter, may still be off by about that.
CLOCK_ERROR_MAX_NS = 1_000_000

#: A node's resources are followed from its last start, so kills end after this share of the run.
KILLS_END = 1 / 3

#: A run of this many seconds goes on until it can judge memory, however slow the machine is.
LONG_RUN = 20 * 60

PROBLEMS_MAX = 50
EXTRA_EPISODES = 20


class Soak:
    def __init__(self, testbed: Testbed, seed: int, pace: int, tell: Callable[[str], None]) -> None:
        self.testbed, self.pace, self.tell = testbed, pace, tell
        self.dice = random.Random(seed)
        self.patience: float = PATIENCE
        self.problems: list[str] = []
        self.episodes = 0
        self.faults: Counter[str] = Counter()
        self.effects: Counter[str] = Counter()
        self.packets = losses.Books()
        self.excused_failures = 0
        self.visitors_work = Work()
        self.clock_errors: list[int] = []
        self.readings: dict[str, list[Row]] = {node: [] for node in fabric.NODES}
        testbed.await_whole()
        self.books = losses.read_books(testbed)
        self.streams = [self.start_stream(route, {}) for route in fabric.ROUTES]

    def start_stream(self, route: fabric.Route, visiting: dict[str, str]) -> Stream:
        nodes = {bridge: fabric.node_of(bridge) for bridge in fabric.BRIDGES} | visiting
        sockets = {bridge: self.testbed.socket(node) for bridge, node in nodes.items()}
        return Stream(self.testbed.lab, route, sockets, self.dice.getrandbits(63), self.pace)

    def new_episode(self) -> faults.Episode:
        return faults.Episode(self.testbed, self.dice, self.start_stream)

    def begin(self) -> None:
        """Closes the books on the start, in which all was new."""
        episode = self.new_episode()
        episode.note("start", losses.RESTARTED | losses.TAKEN_OVER | {losses.BETWEEN_NODES})
        self.books = {node: losses.Books() for node in fabric.NODES}
        self.check(episode)

    def run(self, seconds: float) -> None:
        self.play_rounds(seconds)
        # A short run may have impaired only a link that carried next to nothing.
        for _ in range(EXTRA_EPISODES):
            if self.omissions() and not self.problems:
                self.play([faults.impair], longest_hold=1)

    def play_rounds(self, seconds: float) -> None:
        """At least one, which with no time to fill holds each fault only briefly."""
        start, first = time.monotonic(), True
        while first or not self.is_over(start, seconds):
            kills = first or time.monotonic() < start + seconds * KILLS_END
            for hand in faults.deal(self.dice, first, kills):
                self.play(hand, longest_hold=1.5 if seconds else 0.1)
                if len(self.problems) >= PROBLEMS_MAX:
                    return
                if not first and self.is_over(start, seconds):
                    return
            first = False

    def is_over(self, start: float, seconds: float) -> bool:
        judged = min(map(len, self.readings.values())) >= resources.READINGS_FOR_MEMORY
        return time.monotonic() >= start + seconds and (judged or seconds < LONG_RUN)

    def play(self, hand: Sequence[faults.Fault], longest_hold: float) -> None:
        episode = self.new_episode()
        self.episodes += 1
        for stream in self.streams:
            stream.go()
        try:
            with ExitStack() as in_force:
                for fault in hand:
                    time.sleep(self.dice.uniform(0, longest_hold / 5))
                    in_force.enter_context(fault(episode))
                    self.faults[faults.name_of(fault)] += 1
                time.sleep(self.dice.uniform(0, longest_hold))
        finally:
            self.tell(f"episode {self.episodes}: {', '.join(episode.story)}")
        self.check(episode)

    def check(self, episode: faults.Episode) -> None:
        self.testbed.await_whole()
        rest(self.streams)
        found = self.check_streams(episode) + self.check_clocks() + self.check_tables()
        found += self.check_packets(episode)
        self.effects.update(episode.effects)
        for node, readings in self.readings.items():
            if node in episode.restarted:
                readings.clear()
            readings.append(resources.read(self.testbed, node))
        for problem in found:
            self.problems.append(f"episode {self.episodes} ({', '.join(episode.story)}): {problem}")
            self.tell(self.problems[-1])

    def check_streams(self, episode: faults.Episode) -> list[str]:
        found = []
        for stream in self.streams + episode.visitors:
            first_of_each_kind = {line.split()[1]: line for line in reversed(stream.wrong)}
            found += [f"stream {stream.route} got {line}" for line in first_of_each_kind.values()]
            for line, times in Counter(stream.failures).items():
                self.tell(f"  stream {stream.route} {line} ({times} times)")
            if stream.route.needs() & episode.cut_off:
                self.excused_failures += len(stream.failures)
            elif stream.failures:
                found.append(f"stream {stream.route} {stream.failures[0]}")
            stream.wrong, stream.failures = [], []
        for stream in episode.visitors:
            self.visitors_work += stream.work
            found += exit_problems(stream)
        return found

    def check_clocks(self) -> list[str]:
        clocks: list[Row] = []

        def objection() -> str:
            clocks[:] = (row for node in fabric.NODES for row in self.testbed.show(node, "time"))
            for clock in clocks:
                follows = clock["locked"] and clock["grandmaster"] == "primary"
                if not follows or abs(clock["error_ns"]) > CLOCK_ERROR_MAX_NS:
                    return f"a clock lacks the grandmaster's time: {clock}"
            missing = set(fabric.COMPONENTS) - {clock["component"] for clock in clocks}
            return f"there is no clock in {sorted(missing)}" if missing else ""

        if text := patiently(objection, self.patience):
            return [text]
        self.clock_errors += (abs(row["error_ns"]) for row in clocks if row["role"] != "gtc")
        return []

    def check_tables(self) -> list[str]:
        proof = self.testbed.lab.zfab("verify", "--socket", self.testbed.socket("a"), status=None)
        return [f"zfab verify says: {proof.out}{proof.err}".strip()] if proof.status else []

    def check_packets(self, episode: faults.Episode) -> list[str]:
        before = self.books | {node: losses.Books() for node in episode.restarted}
        changes: dict[str, losses.Books] = {}

        def objection() -> str:
            self.books = losses.read_books(self.testbed)
            changes.update({node: self.books[node] - before[node] for node in fabric.NODES})
            return losses.imbalance(self.books) or losses.loss_between(changes, episode.explained)

        text = patiently(objection, self.patience)
        for books in changes.values():
            self.packets.totals += books.totals
            self.packets.drops += books.drops
        return ([text] if text else []) + losses.unexplained(changes, episode.explained)

    def work(self) -> Work:
        return sum((stream.work for stream in self.streams), self.visitors_work)

    def leaks(self) -> list[str]:
        return [
            f"node {node}'s {trend.key} rose from {trend.early} to {trend.late}"
            for node, readings in self.readings.items()
            for trend in (resources.trends(readings) if readings else [])
            if trend.rises
        ]

    def omissions(self) -> list[str]:
        """What a soak must have done, lest it pass for having done nothing."""
        drops, work = self.packets.drops, self.work()
        deeds = {faults.name_of(fault): 0 for fault in faults.ALONE} | self.faults
        deeds |= {
            "write": work.bytes_written,
            "atomic": work.atomics,
            "use of what was plugged in": self.visitors_work.atomics,
            "takeover": self.effects["takeovers"],
            "lost packet": drops["impaired-loss"],
            "damaged packet": drops["bad-pcrc"] + drops["bad-ecrc"],
            "repeated request": drops["duplicate-request"],
            "locked clock": len(self.clock_errors),
        }
        return [f"there was no {deed}" for deed, count in deeds.items() if not count]

    def stop(self) -> None:
        for stream in self.streams:
            stream.stop()
            self.problems += exit_problems(stream)


def exit_problems(stream: Stream) -> list[str]:
    status = stream.process.returncode
    return [f"stream {stream.route} exited with {status}"] if status else []
