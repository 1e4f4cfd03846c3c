"""Going down a need's choices to the first that can be had, from two hosts that may each be out of reach."""

from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.models import origins
from dragoman.models.catalogue import ModelListing
from dragoman.models.failures import CONNECT, HubUnreachable, Unusable
from dragoman.models.installer import Installer
from dragoman.models.model import AnyModel
from dragoman.models.need import Need
from dragoman.models.storage.outage import Outage


@dataclass(frozen=True, slots=True)
class Taken:
    """The model that was taken, and `why`. It is `lasting` unless it only makes do while offline."""

    model: AnyModel
    why: str
    lasting: bool


@dataclass(frozen=True, slots=True)
class Chooser:
    installer: Installer
    mirror_outage: Outage

    def first_to_be_had(
        self, need: Need, entries: Sequence[ModelListing], *, offline: bool, afresh: bool
    ) -> Taken:
        """Raise `HubUnreachable` if trying later may help, and else `Unusable`. `afresh` does not make do."""
        causes: dict[str, str] = {}
        # By host. After an outage a host is not asked again, so that it costs one timeout at most.
        outages: dict[str, ModelListing] = {}
        for entry in self._in_turn(entries, afresh):
            out = outages.get(entry.host)
            try:
                origin = origins.published(entry.name)
                model = self.installer.obtain(need, origin, offline=offline or bool(out))
            except Unusable as failure:
                causes[entry.name] = str(failure)
            except HubUnreachable as failure:
                causes[entry.name] = causes[out.name] if out else str(failure)
                outages.setdefault(entry.host, entry)
                if entry.host == "mirror" and not (offline or out):
                    self.mirror_outage.note()
            else:
                if afresh and out and entry.host == "hub":
                    break
                # A model from the other host lasts: else a network that bars one would wait at every start.
                lasting = not out and not (offline and outages)
                return Taken(model, _why(entries[: entries.index(entry)], causes), lasting)
        if not outages:
            raise Unusable(_listed(causes))
        first = (outages.get("hub") or outages["mirror"]).name
        cause = causes.pop(first)
        others = {name: other for name, other in causes.items() if other != cause}
        also = f" (nor could another be had: {_listed(others)})" if others else ""
        raise HubUnreachable(f"cannot download {first} for {need}: {cause}{also}; {CONNECT}")

    def _in_turn(self, entries: Sequence[ModelListing], afresh: bool) -> Sequence[ModelListing]:
        """A mirror that was lately out of reach is asked only if nothing else can be had."""
        if not self.mirror_outage.is_recent(here=afresh):
            return entries
        is_installed = self.installer.storage.find
        return sorted(entries, key=lambda entry: entry.host == "mirror" and not is_installed(entry.name))


def _why(ahead: Sequence[ModelListing], causes: dict[str, str]) -> str:
    unasked = "its host was out of reach a short while ago"
    passed_over = {entry.name: causes.get(entry.name, unasked) for entry in ahead}
    return f"instead of {_listed(passed_over)}" if ahead else "the first choice"


def _listed(causes: dict[str, str]) -> str:
    return "; ".join(f"{name}: {cause}" for name, cause in causes.items())
