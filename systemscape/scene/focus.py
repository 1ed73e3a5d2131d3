"""Makes the subject stand out: the rest of the city falls into shadow, and towers in the way turn to glass."""

from systemscape.scene.camera import View
from systemscape.scene.city import City, Tower
from systemscape.scene.framing import blockers

FADE_SECONDS = 0.8
HIDDEN_SHARE = 0.2  # of the subject, that a tower may hide


class Focus:
    def __init__(self) -> None:
        self.shadows: dict[Tower, float] = {}  # how far each has fallen into shadow, 0..1
        self.veils: dict[Tower, float] = {}  # how far each has turned to glass, 0..1
        self.subject: Tower | None = None
        self.changing = False
        self._t = 0.0

    def follow(self, city: City, subject: str | None, view: View, t: float, *, arrived: bool, at_once: bool) -> None:
        change = 1.0 if at_once else (abs(t - self._t) if self.changing else 0.1) / FADE_SECONDS
        self._t = t
        bystanders: set[Tower] = set()
        in_the_way: set[Tower] = set()
        self.subject = city.find(subject)
        if tower := self.subject:
            session = tower.session
            kin = {session.id, session.parent, *(clash.session for clash in session.clashes if clash.active)}
            bystanders = {
                other
                for id, other in city.towers.items()
                if id not in kin and other.session.parent != subject and not other.session.calling
            }
            # One that is already glass stays so until it is well clear.
            hiding = blockers(tower, city.standing if arrived else (), view).items()
            in_the_way = {other for other, share in hiding if share > HIDDEN_SHARE / (1 + (other in self.veils))}
        elif not arrived:  # the lights come up as the camera gets back, which also keeps the move cheap to send
            bystanders = set(self.shadows)
        self.shadows, self.veils = _eased(self.shadows, bystanders, change), _eased(self.veils, in_the_way, change)
        self.changing = any(share < 1 for share in (*self.shadows.values(), *self.veils.values()))


def _eased(shares: dict[Tower, float], rising: set[Tower], change: float) -> dict[Tower, float]:
    eased = {tower: share - change for tower, share in shares.items() if tower not in rising and share > change}
    return eased | {tower: min(shares.get(tower, 0) + change, 1) for tower in rising}
