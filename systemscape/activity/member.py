"""One session: the ledgers that tell of it, and what they add up to."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from systemscape.activity import districts
from systemscape.activity.evidence import Life, Subject
from systemscape.activity.ledger import Ledger
from systemscape.activity.source import Source
from systemscape.activity.states import Verdict
from systemscape.activity.store import Annotation, Store
from systemscape.activity.turn import Outcome, Turn
from systemscape.model import Clash, Counts, Event, Kind, Presence, Session, State, Tokens

_ALERT_SECONDS, _CALM_SECONDS = 0.9, 2.9
_NO_ANNOTATION = Annotation()
_SEEMS_FINISHED = Outcome.SEEMS_FINISHED


class Member:
    def __init__(self, id: str) -> None:
        self.id = id
        self.parts: set[Ledger] = set()  # every ledger on screen that names it
        self.presences: Sequence[tuple[Presence, Source]] = ()
        self.ledgers: list[Ledger] = []  # the parts that count, the one with the latest word last
        self.turn = Turn()
        self.latest = 0.0
        self.parent = self.project = self.title = self.place = ""
        self.head = self  # the top of its family
        self.children: list[Member] = []
        self.peers: list[Member] = []  # the sessions of its harness in its folder, itself among them
        self.clashes: tuple[Clash, ...] = ()
        self.life = Life()
        self.judged_at = 0.0
        self.verdict: Verdict | None = None
        self.state: State | None = None
        self.session: Session | None = None  # None while there is nothing to show
        self._muted: set[str] = set()

    @property
    def patience(self) -> float:
        """Seconds for which a verdict stands. Only a call that may be held up, or a doubtful ending, turns soon."""
        turn = self.turn
        held = not all(call.running for call in turn.calls.values())
        return _ALERT_SECONDS if held or turn.waits or turn.outcome is _SEEMS_FINISHED else _CALM_SECONDS

    def gather(self, store: Store) -> None:
        """Take in what its parts now say."""
        parts = [ledger for ledger in self.parts if ledger.events or ledger.counts.events]
        originals = [ledger for ledger in parts if not ledger.journal.reader.echo]
        self.ledgers = ledgers = sorted(originals or parts, key=_recency)
        self._muted = {ledger.journal.source for ledger in parts if ledger not in ledgers}
        self.turn = ledgers[-1].turn if ledgers else Turn()
        self.latest = min(store.now, _recency(ledgers[-1])[0]) if ledgers else 0  # a log's clock may be ahead of ours
        told = store.annotations.get(self.id, _NO_ANNOTATION)
        aliased = store.annotations.get(_last(ledgers, "alias"), _NO_ANNOTATION)
        stated = self.presences[0][0].project if self.presences else ""
        self.parent = _last(ledgers, "parent") or told.parent
        self.title = _last(ledgers, "title") or told.title or _last(ledgers[::-1], "opening") or _first_words(ledgers)
        self.project = _last(ledgers, "origin.project") or told.project or aliased.project or stated or self.project
        for ledger in ledgers:
            if self.project and not ledger.origin.project:
                ledger.locate(self.project)
            if self.parent:
                ledger.demote_prompts()

    def echoes(self, event: Event) -> bool:
        """Whether the event comes from a file that only repeats this session's own log."""
        return event.origin.source in self._muted

    def subject(self) -> Subject:
        presences = [presence for presence, _ in self.presences]
        if not self.ledgers:
            return Subject(self.id, self.latest, presences=presences)
        source, latest = self.ledgers[-1].journal.reader, self.latest
        newer = len([peer for peer in self.peers if peer.latest > latest])
        root = source.found.root.path
        return Subject(self.id, latest, source.manifest, root, source.path, self.project, presences, newer)

    def describe(self, verdict: Verdict, subagents: int, pid: int | None, now: float) -> Session:
        ledgers, error = self.ledgers, self.turn.error
        last = ledgers[-1] if ledgers else None
        journal = last.journal if last else self.presences[0][1].journal
        assert journal
        tokens, counts = (last.tokens, last.counts) if last else (Tokens(), Counts())
        for ledger in ledgers[:-1]:
            tokens = Tokens(*map(sum, zip(tokens, ledger.tokens, strict=True)))._replace(context=tokens.context)
            counts = Counts(*map(sum, zip(counts, ledger.counts, strict=True)))
        return Session(
            id=self.id,
            agent=last.origin.agent if last else journal.agent,
            state=verdict.state,
            since=min(verdict.since, now),
            started=min([ledger.first for ledger in ledgers], default=verdict.since),
            latest=self.latest or verdict.since,
            certain=verdict.certain,
            reason=str(verdict.reason),
            doing=verdict.doing,
            doing_since=verdict.doing_since,
            last_failure=error.text if error else "",
            title=self.title,
            project=self.project,
            district=districts.key(self.project),
            place=self.place,
            worktree=districts.address(self.project).worktree,
            branch=_last(ledgers, "branch"),
            model=_last(ledgers, "model"),
            parent=self.parent or None,
            subagents=subagents,
            tokens=tokens,
            context_window=(last and last.context_window) or None,
            rate_limit=last.rate_limit if last else None,
            counts=counts,
            floors=b"".join([ledger.floors for ledger in ledgers]),
            clashes=self.clashes,
            source=journal.source,
            pid=pid,
            partial=any(ledger.journal.reader.partial for ledger in ledgers),
        )


def _recency(ledger: Ledger) -> tuple[float, float]:
    return max(ledger.latest, ledger.turn.latest), ledger.journal.modified


def _last(ledgers: Sequence[Ledger], fact: str) -> str:
    return next(filter(None, map(attrgetter(fact), reversed(ledgers))), "")


def _first_words(ledgers: Iterable[Ledger]) -> str:
    """For a session with no title and no human prompt, such as a subagent's."""
    firsts = (next(iter(ledger.events.values()), None) for ledger in ledgers)
    return next((event.text for event in firsts if event and event.kind is Kind.EVENT), "")
