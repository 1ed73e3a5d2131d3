"""The sessions, built from the ledgers and rebuilt only where something has changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from systemscape.activity import districts
from systemscape.activity.clashes import clashes
from systemscape.activity.evidence import Inspector, Life, Subject
from systemscape.activity.ledger import Ledger
from systemscape.activity.source import Source
from systemscape.activity.states import Case, Verdict, judge
from systemscape.activity.store import Annotation, Store
from systemscape.activity.timeline import newest_first
from systemscape.activity.turn import Turn
from systemscape.model import Clash, Counts, Event, Kind, Presence, Session, State, Tokens

Presences = Mapping[str, Sequence[tuple[Presence, Source]]]
_AT_WORK = (State.WORKING, State.NEEDS_YOU)
_GENERATIONS = 32
_NO_ANNOTATION = Annotation()


class Member:
    """One session: the ledgers that tell of it, and what was last made of them."""

    __slots__ = ("head", "heard", "id", "ledgers", "life", "muted", "parent", "project", "session", "title", "verdict")

    def __init__(self, id: str) -> None:
        self.id = id
        self.ledgers: list[Ledger] = []  # the one with the latest word last
        self.parent = self.project = self.title = ""
        self.heard = 0.0  # when its log last changed, by our clock, which bounds the times in it
        self.head = self  # the top of its family
        self.muted: set[str] = set()
        self.life = Life()
        self.verdict: Verdict | None = None
        self.session: Session | None = None

    @property
    def turn(self) -> Turn:
        return self.ledgers[-1].turn if self.ledgers else Turn()

    def echoes(self, event: Event) -> bool:
        """Whether the event comes from a file that only repeats this session's own log."""
        return event.origin.source in self.muted

    @property
    def state(self) -> State | None:
        return self.verdict and self.verdict.state

    @property
    def latest(self) -> float:
        return min(self.heard, _latest(self.ledgers[-1])) if self.ledgers else 0


class Roster:
    def __init__(self, store: Store, inspector: Inspector) -> None:
        self.members: dict[str, Member] = {}
        self.sessions: list[Session] = []
        self._store = store
        self._inspector = inspector
        self._parts: dict[str, set[Ledger]] = {}
        self._presences: Presences = {}
        self._children: dict[str, list[Member]] = {}
        self._peers: dict[tuple[str, str], list[Member]] = {}  # by harness and project
        self._clashes: dict[str, tuple[Clash, ...]] = {}
        self._clashes_of: object = None

    def living(self) -> set[Source]:
        members = (member for member in self.members.values() if member.state is not State.ENDED)
        return {ledger.journal.reader for member in members for ledger in member.ledgers}

    def events(self, session: str | None, start: float, end: float, limit: int | None) -> list[Event]:
        members = self.members.values() if session is None else filter(None, [self.members.get(session)])
        runs = [(ledger.latest, ledger.events) for member in members for ledger in member.ledgers]
        return newest_first(runs, start, end, limit)

    def refresh(self, presences: Presences | None, *, living: bool = False, everyone: bool = False) -> bool:
        """Rebuild the sessions whose files have changed; judge again the living, or everyone. True if any differs."""
        changed = self._regroup(self._presences if presences is None else presences)
        if not changed and not living and not everyone:
            return False
        due = set(changed)
        for id, member in self.members.items():
            if everyone or (living and member.state is not State.ENDED):
                due.add(id)
        families = {self.members[id].head for id in due if id in self.members}
        different = any(id not in self.members for id in changed)
        for head in families:
            different |= self._judge(head, None, changed)
        if different:
            self._list()
        return different

    def _regroup(self, presences: Presences) -> set[str]:
        store = self._store
        changed = {
            id for id in presences.keys() | self._presences.keys() if presences.get(id) != self._presences.get(id)
        }
        self._presences = presences
        for ledger in store.touched:
            parts = self._parts.setdefault(ledger.id, set())
            (parts.add if ledger in store.ledgers and ledger.journal.shown else parts.discard)(ledger)
            changed.add(ledger.id)
        if store.annotated:
            changed.update(
                id
                for id, member in self.members.items()
                if id in store.annotated or any(ledger.alias in store.annotated for ledger in member.ledgers)
            )
        store.touched.clear()
        store.annotated.clear()
        relations = False
        for id in changed:
            before = self.members.get(id)
            known = before and (before.parent, before.project)
            member = self._gather(id)
            relations |= known != (member and (member.parent, member.project))
        if relations:
            self._relate()
        return changed

    def _gather(self, id: str) -> Member | None:
        parts = [ledger for ledger in self._parts.get(id, ()) if ledger.counts.events]
        if not self._parts.get(id):
            self._parts.pop(id, None)
        if not parts and not any(presence.pid for presence, _ in self._presences.get(id, ())):
            self.members.pop(id, None)
            self._inspector.forget(id)
            return None
        member = self.members.get(id) or self.members.setdefault(id, Member(id))
        originals = [ledger for ledger in parts if not ledger.journal.reader.echo]
        member.ledgers = ledgers = sorted(
            originals or parts, key=lambda ledger: (_latest(ledger), ledger.journal.modified)
        )
        member.muted = {ledger.journal.source for ledger in parts if ledger not in ledgers}
        member.heard = self._store.now
        annotations = self._store.annotations
        told = annotations.get(id, _NO_ANNOTATION)
        aliased = annotations.get(_last(ledgers, "alias"), _NO_ANNOTATION)
        member.parent = _last(ledgers, "parent") or told.parent
        member.title = _last(ledgers, "title") or told.title or _last(ledgers[::-1], "opening")
        stated = next((presence.project for presence, _ in self._presences.get(id, ())), "")
        member.project = _last(ledgers, "origin.project") or told.project or aliased.project or stated
        for ledger in ledgers:
            if member.project and not ledger.origin.project:
                ledger.locate(member.project)
            if member.parent:
                ledger.demote_prompts()
        return member

    def _relate(self) -> None:
        self._children, self._peers = {}, {}
        for member in self.members.values():
            # A line of parents that is circular, or longer than any real one, is cut here.
            line = [member]
            while len(line) <= _GENERATIONS and (parent := self.members.get(line[-1].parent)):
                line.append(parent)
            member.head = member if len(line) > _GENERATIONS else line[-1]
            if member.head is not member:
                self._children.setdefault(member.parent, []).append(member)
            elif member.ledgers:
                self._peers.setdefault((member.ledgers[-1].journal.harness, member.project), []).append(member)

    def _judge(self, member: Member, parent: Member | None, changed: set[str]) -> bool:
        """Life passes down a family, and work passes up."""
        now = self._store.now
        life = parent.life if parent and parent.life.alive is not None else self._life(member, now)
        if parent and life.alive is None and parent.turn.exited >= member.latest:
            life = Life(False, True)
        member.life = life
        different = False
        children = self._children.get(member.id, ())
        for child in children:
            child.project = child.project or member.project
            if child.id in changed or child.state is not State.ENDED or child.id in self._children:
                different |= self._judge(child, member, changed)
        busy = [child for child in children if child.state in _AT_WORK]
        calls = [call for child in children if child.state is not State.ENDED for call in child.turn.calls.values()]
        case = Case(
            member.turn,
            member.latest,
            life,
            self._inspector.runs,
            unattended=bool(member.ledgers and member.ledgers[-1].unattended),
            is_subagent=bool(member.parent),
            subagents=len(busy),
            subagent_call=min(calls, key=lambda call: call.event.at, default=None),
        )
        verdict, before = judge(case, now), member.session
        pid = life.pid if not life.shared else None
        if (
            before
            and member.id not in changed
            and (verdict, len(busy), pid) == (member.verdict, before.subagents, before.pid)
        ):
            return different
        member.verdict = verdict
        if not member.ledgers and not life.alive and verdict.state is not State.NEEDS_YOU:
            member.session = None  # only a status file that its process left behind
        else:
            member.session = self._build(member, verdict, len(busy), pid)
        return different or member.session != before

    def _life(self, member: Member, now: float) -> Life:
        presences = [presence for presence, _ in self._presences.get(member.id, ())]
        subject = Subject(member.id, member.latest, presences=presences, project=member.project)
        if member.ledgers:
            journal = member.ledgers[-1].journal
            source = journal.reader
            peers = self._peers.get((journal.harness, member.project), ())
            lacks_own = source.manifest and not source.manifest.holds_log and not presences
            newer = sum(peer.latest > subject.latest for peer in peers) if lacks_own and len(peers) > 1 else 0
            subject = subject._replace(
                manifest=source.manifest, root=source.found.root.path, path=source.path, newer=newer
            )
        return self._inspector.life(subject, now)

    def _build(self, member: Member, verdict: Verdict, subagents: int, pid: int | None) -> Session:
        ledgers, before = member.ledgers, member.session
        last = ledgers[-1] if ledgers else None
        journal = last.journal if last else self._presences[member.id][0][1].journal
        assert journal
        worktree = districts.address(member.project).worktree
        tokens = [ledger.tokens for ledger in ledgers] or [Tokens()]
        error = member.turn.error
        return Session(
            id=member.id,
            agent=last.origin.agent if last else journal.agent,
            state=verdict.state,
            since=min(verdict.since, self._store.now),
            started=min((ledger.first for ledger in ledgers), default=verdict.since),
            latest=member.latest or verdict.since,
            certain=verdict.certain,
            reason=str(verdict.reason),
            doing=verdict.doing,
            doing_since=verdict.doing_since,
            last_failure=error.text if error else "",
            title=member.title or _first_words(ledgers),
            project=member.project,
            district=districts.key(member.project),
            place=before.place if before and before.project == member.project else "",
            worktree=worktree,
            branch=_last(ledgers, "branch"),
            model=_last(ledgers, "model"),
            parent=member.parent or None,
            subagents=subagents,
            tokens=Tokens(*map(sum, zip(*tokens, strict=True)))._replace(context=tokens[-1].context),
            context_window=(last and last.context_window) or None,
            rate_limit=last.rate_limit if last else None,
            counts=Counts(*map(sum, zip(*(ledger.counts for ledger in ledgers), strict=True))),
            floors=b"".join(ledger.floors for ledger in ledgers),
            clashes=self._clashes.get(member.id, ()),
            source=journal.source,
            pid=pid,
            partial=any(ledger.journal.reader.partial for ledger in ledgers),
        )

    def _list(self) -> None:
        """Add what depends on the other sessions: district names and shared files."""
        members = [member for member in self.members.values() if member.session]
        sessions = [member.session for member in members if member.session]
        editors = [
            (
                member.id,
                member.parent,
                session.state.rank <= State.QUIET.rank,
                [ledger.edited for ledger in member.ledgers],
            )
            for member, session in zip(members, sessions, strict=True)
        ]
        basis = [
            (id, active, [(len(paths), next(reversed(paths), "")) for paths in edited])
            for id, _, active, edited in editors
        ]
        if basis != self._clashes_of:
            self._clashes_of, self._clashes = basis, clashes(editors)
        places = districts.names({districts.address(member.project).repository for member in members})
        for member, session in zip(members, sessions, strict=True):
            place, shared = places[districts.address(session.project).repository], self._clashes.get(member.id, ())
            if session.place != place or session.clashes != shared:
                member.session = replace(session, place=place, clashes=shared)
        self.sessions = sorted((member.session for member in members if member.session), key=attrgetter("urgency"))


def _latest(ledger: Ledger) -> float:
    return max(ledger.latest, ledger.turn.latest)


def _last(ledgers: Sequence[Ledger], fact: str) -> str:
    return next(filter(None, map(attrgetter(fact), reversed(ledgers))), "")


def _first_words(ledgers: Iterable[Ledger]) -> str:
    """For a session with no title and no human prompt, such as a subagent's."""
    firsts = (next(iter(ledger.events.values()), None) for ledger in ledgers)
    return next((event.text for event in firsts if event and event.kind is Kind.EVENT), "")
