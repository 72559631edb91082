"""Learn which of a host's pages need rendering, by rendering some and comparing the text.

Pages are grouped by their script signature, and within that by their URL's first folder.
"""

import json

from nightcrawl.tasks.web.render.compare import SHELL, SLOT
from nightcrawl.tasks.web.urls.names import split

_TRIAL_EVERY, _CHECK_EVERY = 25, 60  # visits for each render that added nothing
_BENEFIT = {SHELL: 2, SLOT: 1}  # the initial credit of a group, by its kind of page
_MAX_CREDIT = 8  # renders that may add nothing before a group is given up
_MAX_GROUPS = 300


class RenderPredictor:
    def __init__(self, state: str | None = None) -> None:
        stored: tuple[int, int, dict[str, int]] = json.loads(state) if state else (0, 0, {})
        self._visits, self._wasted, self._credit = stored
        self.proved: list[str] = []  # script signatures just found to need rendering

    @property
    def expects_rendering(self) -> bool:
        return not self._visits or any(self._credit.values())

    def wants(self, url: str, scripts: str) -> bool:
        if not scripts:
            return False
        if self._credit_of(url, scripts) or not self._wasted:
            return True
        every = _CHECK_EVERY if _group(url, scripts) in self._credit else _TRIAL_EVERY
        return (self._wasted + 1) * every <= self._visits

    def visit(self) -> None:
        self._visits += 1

    def learn(self, url: str, scripts: str, *, gained: bool) -> None:
        before = self._credit_of(url, scripts)
        credit = min(before + 2, _MAX_CREDIT) if gained else max(before - 1, 0)
        if gained and not before and self._wasted:
            self.proved.append(scripts)
        self._wasted += not gained
        for group in (scripts, _group(url, scripts)):
            self._credit.pop(group, None)
            self._credit[group] = credit
        while len(self._credit) > _MAX_GROUPS:
            del self._credit[next(iter(self._credit))]

    def dump(self) -> str | None:
        return json.dumps([self._visits, self._wasted, self._credit]) if self._visits else None

    def _credit_of(self, url: str, scripts: str) -> int:
        benefit = _BENEFIT.get(scripts.partition(" ")[0], 0)
        return self._credit.get(_group(url, scripts), self._credit.get(scripts, benefit))


def _group(url: str, scripts: str) -> str:
    segments, _ = split(url)
    return (
        f"{scripts} {segments[0][:40] if len(segments) > 1 and not segments[0].isdigit() else ''}"
    )
