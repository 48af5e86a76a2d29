"""One description of a result, shown as text in a terminal and as HTML in a notebook."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd


@dataclass(frozen=True)
class Summary:
    title: str
    facts: dict[str, str]
    table: pd.DataFrame
    notes: Sequence[str] = ()

    def text(self) -> str:
        width = max(map(len, self.facts))
        facts = [f"  {name:<{width}}  {value}" for name, value in self.facts.items()]
        table = textwrap.indent(self.table.to_string(index=False, max_rows=30), "  ")
        notes = [textwrap.fill(f"Note: {note}", 96) for note in self.notes]
        return "\n".join([self.title, *facts, "", table, *([""] if notes else []), *notes])

    def html(self) -> str:
        facts = "".join(
            f'<tr><th style="text-align:left">{name}</th>'
            f'<td style="text-align:left">{escape(value)}</td></tr>'
            for name, value in self.facts.items()
        )
        table = self.table.to_html(index=False, max_rows=30, border=0)
        notes = "".join(f"<p><b>Note:</b> {escape(note)}</p>" for note in self.notes)
        # The classes keep a notebook from typesetting dollar signs in labels.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(self.title)}</b>'
            f"<table>{facts}</table>{table}{notes}</div>"
        )


class Summarized:
    """Shows a result's summary wherever it is printed."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def pass_facts(passes: int) -> dict[str, str]:
    return {"Passes": f"{passes:,} over the data"} if passes else {}
