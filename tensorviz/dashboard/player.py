"""Step-by-step replay of a finished run."""

from collections.abc import Callable
from time import perf_counter

import panel as pn
import panel_material_ui as mui

from tensorviz.dashboard import widgets
from tensorviz.dashboard.widgets import WIDE


class Player:
    """A slider over a run's snapshots, and a button that moves it along."""

    def __init__(self, show: Callable[[int], str]) -> None:
        """`show` draws a frame, counted from 0, and returns its caption."""
        self._show, self._due = show, 0.0
        self.playing = False
        self._button = widgets.button(
            "Replay",
            self._toggle,
            True,
            variant="outlined",
            sizing_mode="fixed",
            width=80,
            height=32,
        )
        self._slider = mui.IntSlider(
            start=0,
            end=1,
            show_value=False,
            size="small",
            sizing_mode="stretch_width",
            margin=(6, 16),
        )
        self._caption = widgets.text(small=True, css_classes=["frame"], margin=(0, 10))
        self._slider.param.watch(lambda _: self.refresh(), "value")
        self.view = pn.Column(pn.Row(self._button, self._slider, **WIDE), self._caption, **WIDE)

    def load(self, frames: int) -> None:
        """Offer this many frames and go to the last. Zero switches the player off."""
        self._play(False)
        self._button.disabled = self._slider.disabled = frames < 2
        self._frames = 0
        self._slider.param.update(end=max(frames - 1, 1), value=max(frames - 1, 0))
        self._frames = frames
        self.refresh()

    def refresh(self) -> None:
        frame = min(self._slider.value, self._frames - 1)
        self._caption.object = self._show(frame) if self._frames else ""

    def advance(self) -> None:
        if self.playing and perf_counter() >= self._due:
            self._due = perf_counter() + min(0.5, 6 / self._frames)
            self._slider.value = min(self._slider.value + 1, self._slider.end)
            self._play(self._slider.value < self._slider.end)

    def _toggle(self) -> None:
        if not self.playing and self._slider.value == self._slider.end:
            self._slider.value = 0
        self._due = perf_counter() + 0.4
        self._play(not self.playing)

    def _play(self, playing: bool) -> None:
        self.playing = playing
        self._button.label = "Pause" if playing else "Replay"
