"""The sessions, judged and listed again only where something has changed."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from operator import attrgetter

from systemscape.activity import districts
from systemscape.activity.clashes import Editor, clashes
from systemscape.activity.evidence import Inspector, Life
from systemscape.activity.ledger import Ledger
from systemscape.activity.member import Member
from systemscape.activity.source import Source
from systemscape.activity.states import Case, judge
from systemscape.activity.store import Store
from systemscape.activity.timeline import Latest, Run, newest_first
from systemscape.model import Event, Presence, Session, State

Presences = Mapping[str, Sequence[tuple[Presence, Source]]]
_AT_WORK = (State.WORKING, State.NEEDS_YOU)
_GENERATIONS = 32
_WORKING, _ENDED = State.WORKING, State.ENDED
_urgency = attrgetter("urgency")


class Again(Enum):
    """Who is checked against the clock and the process table, although no file of theirs has changed."""

    OVERDUE = auto()
    LIVING = auto()
    EVERYONE = auto()


class Roster:
    def __init__(self, store: Store, inspector: Inspector) -> None:
        self.members: dict[str, Member] = {}
        self.sessions: list[Session] = []
        self._store = store
        self._inspector = inspector
        self._presences: Presences = {}
        self._living: set[Member] = set()
        self._living_sources: set[Source] | None = None
        self._ended: list[Session] | None = None  # in order; None when one of them has changed
        self._editors: dict[str, Editor] = {}
        self._edits_changed = False
        self._put_off: set[Ledger] = set()
        self._latest = Latest(self._runs)

    def count_living(self) -> int:
        return len(self._living)

    def living(self) -> set[Source]:
        if self._living_sources is None:
            self._living_sources = {ledger.journal.reader for member in self._living for ledger in member.ledgers}
        return self._living_sources

    def events(self, session: str | None, start: float, end: float, limit: int | None) -> list[Event]:
        if session is None and limit and (start, end) == (0, math.inf):
            return self._latest.take(limit)
        return newest_first(self._runs(None if session is None else [session]), start, end, limit)

    def put_off(self, presences: Presences) -> bool:
        """If the only news is more work by sessions at work, hand it to `events` alone until the next refresh."""
        store = self._store
        if not store.touched or store.annotated or presences != self._presences:
            return False
        for ledger in store.touched:
            member, turn = self.members.get(ledger.id), ledger.turn
            if not (member and member.state is _WORKING and member.turn is turn and turn.plain and ledger.events):
                return False
        self._latest.outdate([ledger.id for ledger in store.touched])
        self._put_off |= store.touched
        store.touched.clear()
        return True

    def refresh(self, presences: Presences | None, *, again: Again | None = None) -> bool:
        """Rebuild the sessions whose files have changed, and judge some others again. True if any differs."""
        changed = self._collect(self._presences if presences is None else presences)
        self._latest.outdate([member.id for member in changed])
        different = self._gather(changed)
        due = changed.union(self._chosen(again) if again else ())
        for head in {member.head for member in due if member.id in self.members}:
            different |= self._judge(head, None, changed)
        if self._edits_changed:
            self._edits_changed = False
            found = clashes(list(self._editors.values()))
            for member in self.members.values():
                if member.clashes != (shared := found.get(member.id, ())):
                    member.clashes, different = shared, True
                    self._show(member, member.session and replace(member.session, clashes=shared))
        if different:
            if self._ended is None:
                self._ended = sorted(
                    filter(None, (m.session for m in self.members.values() if m.state is _ENDED)), key=_urgency
                )
            self.sessions = (
                sorted(filter(None, [member.session for member in self._living]), key=_urgency) + self._ended
            )
        return different

    def _chosen(self, again: Again) -> Iterable[Member]:
        if again is Again.OVERDUE:
            now = self._store.now
            return [member for member in self._living if not 0 <= now - member.judged_at < member.patience]
        return self._living if again is Again.LIVING else self.members.values()

    def _runs(self, sessions: Collection[str] | None) -> list[Run]:
        members = self.members.values() if sessions is None else filter(None, map(self.members.get, sessions))
        return [(ledger.latest, ledger.events) for member in members for ledger in member.ledgers]

    def _member(self, id: str) -> Member:
        return self.members.get(id) or self.members.setdefault(id, Member(id))

    def _collect(self, presences: Presences) -> set[Member]:
        """Hand each member the news of it, and say which had any."""
        store, changed = self._store, set()
        if presences != self._presences:
            for id in presences.keys() | self._presences.keys():
                if presences.get(id) != self._presences.get(id):
                    changed.add(member := self._member(id))
                    member.presences = presences.get(id, ())
            self._presences = presences
        for ledger in store.touched | self._put_off:
            changed.add(member := self._member(ledger.id))
            (member.parts.add if ledger in store.ledgers and ledger.journal.shown else member.parts.discard)(ledger)
        for member in self.members.values() if store.annotated else ():
            if not store.annotated.isdisjoint([member.id, *(ledger.alias for ledger in member.ledgers)]):
                changed.add(member)
        store.touched.clear()
        store.annotated.clear()
        self._put_off.clear()
        return changed

    def _gather(self, changed: set[Member]) -> bool:
        """True if a session has come, gone or moved."""
        moved = False
        for member in changed:
            before, ledgers = member.state and (member.parent, member.project, bool(member.ledgers)), member.ledgers
            member.gather(self._store)
            moved |= before != (member.parent, member.project, bool(member.ledgers))
            if member.ledgers != ledgers:
                self._living_sources = None
            if not member.parts and not member.presences:
                del self.members[member.id]
                self._show(member, None)
                self._living.discard(member)
                self._inspector.forget(member.id)
                moved = True
        if moved:
            self._relate()
            self._name_places()
        return moved

    def _relate(self) -> None:
        peers: dict[tuple[str, str], list[Member]] = {}
        for member in self.members.values():
            member.children, member.peers = [], []
        for member in self.members.values():
            # A line of parents that is circular, or longer than any real one, is cut here.
            line = [member]
            while len(line) <= _GENERATIONS and (parent := self.members.get(line[-1].parent)) and parent.ledgers:
                line.append(parent)
            member.head = member if len(line) > _GENERATIONS else line[-1]
            if member.head is not member:
                line[1].children.append(member)
                member.project = member.project or member.head.project
            elif member.ledgers:
                member.peers = peers.setdefault((member.ledgers[-1].journal.harness, member.project), [])
                member.peers.append(member)

    def _name_places(self) -> None:
        repositories = {member: districts.address(member.project).repository for member in self.members.values()}
        places = districts.names(repositories.values())
        for member, repository in repositories.items():
            if member.place != places[repository]:
                member.place = places[repository]
                self._show(member, member.session and replace(member.session, place=member.place))

    def _judge(self, member: Member, parent: Member | None, changed: set[Member]) -> bool:
        """Life passes down a family, and work passes up."""
        now = self._store.now
        life = parent.life if parent and parent.life.alive is not None else self._inspector.life(member.subject(), now)
        if parent and life.alive is None and parent.turn.exited >= member.latest:
            life = Life(False, True)
        member.life, member.judged_at = life, now
        different, busy, oldest_call = False, 0, None
        for child in member.children:
            if child in changed or child.state is not _ENDED or child.children:
                different |= self._judge(child, member, changed)
            busy += child.state in _AT_WORK
            for call in child.turn.calls.values() if child.state is not _ENDED else ():
                oldest_call = oldest_call if oldest_call and oldest_call.event.at <= call.event.at else call
        unattended = bool(member.ledgers and member.ledgers[-1].unattended)
        case = Case(
            member.turn, member.latest, life, self._inspector.runs, unattended, bool(member.parent), busy, oldest_call
        )
        verdict, before, pid = judge(case, now), member.session, None if life.shared else life.pid
        if (
            member not in changed
            and verdict == member.verdict
            and (not before or (busy, pid) == (before.subagents, before.pid))
        ):
            return different
        member.verdict = verdict
        # With no log, it is only a status file, which a dead process may have left behind.
        real = member.ledgers or (
            life.presence and life.presence.pid and (life.alive or verdict.state is State.NEEDS_YOU)
        )
        session = member.describe(verdict, busy, pid, now) if real else None
        self._show(member, before if session == before else session)
        return different or member.session is not before

    def _show(self, member: Member, session: Session | None) -> None:
        state = session.state if session else member.verdict and member.verdict.state
        if session is not member.session and (_ENDED in (state, member.state) or not session):
            self._ended = None
        if (state is _ENDED) == (member in self._living):
            self._living_sources = None
        member.session, member.state = session, state
        (self._living.discard if state is _ENDED else self._living.add)(member)
        paths = frozenset().union(*[ledger.edited for ledger in member.ledgers])
        editor = (
            Editor(member.id, member.parent, session.state.rank <= State.QUIET.rank, paths)
            if session and paths
            else None
        )
        if editor != self._editors.get(member.id):
            self._edits_changed = True
            if editor:
                self._editors[member.id] = editor
            else:
                del self._editors[member.id]
