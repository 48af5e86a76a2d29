"""The `tensorviz` command. Everything heavy is imported by the subcommand that needs it."""

import re
from typing import Any

import click

import tensorviz as tv
from tensorviz.errors import InputError


class _Commands(click.Group):
    """Opens the dashboard when no subcommand is named, and reports bad input in one line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            args = ["dashboard", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error
        except (InputError, MemoryError) as error:
            raise click.ClickException(" ".join(str(error).split())) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(tv.__version__)
def main() -> None:
    """Find and show the structure in multiway data.

    Without a command, `tensorviz [FILE] [--port N] [--no-browser]` opens the dashboard.
    """


variable_option = click.option("--variable", help="The tensor to take, if FILE holds several.")


@main.command()
@click.argument("file", required=False)
@variable_option
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 5006, or any free port]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def dashboard(file: str | None, variable: str | None, port: int | None, no_browser: bool) -> None:
    """Open the dashboard, on FILE or on a simulated example."""
    data = None if file is None else tv.load(file, variable)
    from tensorviz.dashboard.server import serve

    serve(data, file, port, browser=not no_browser)


@main.command()
@click.argument("file")
@click.option("--rank", "-r", type=int, required=True, help="The number of components.")
@variable_option
@click.option("--loss", default="gaussian", show_default=True, help="Such as poisson or huber.")
@click.option("--solver", default="auto", show_default=True, help="Such as als, lbfgs or adam.")
@click.option(
    "--nonnegative",
    is_flag=False,
    flag_value="all",
    metavar="[MODES]",
    help="Keep factors nonnegative: all of them, or those of the modes listed with commas.",
)
@click.option("--starts", type=int, help="How many starts to try.  [default: the solver's]")
@click.option("--seed", type=int, default=0, show_default=True)
def fit(file: str, variable: str | None, nonnegative: str | None, **settings: Any) -> None:
    """Decompose the tensor in FILE and print a summary."""
    click.echo(tv.decompose(tv.load(file, variable), nonnegative=_modes(nonnegative), **settings))


@main.command()
@click.argument("file")
@click.option("--components", "-k", required=True, help="A count, or a range such as 1-8.")
@click.option("--columns", help="The columns to use, listed with commas.  [default: all numbers]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt.")
@click.option("--drop-missing", is_flag=True, help="Leave out rows with missing values.")
@click.option("--order", type=int, default=3, show_default=True, help="The order of the moment.")
@click.option(
    "--solver", default="auto", help="auto, debiased, em, explicit, implicit or stochastic."
)
@click.option("--seed", type=int, default=0, show_default=True)
def mixture(
    file: str, components: str, columns: str | None, decimal: str | None, **settings: Any
) -> None:
    """Find Gaussian clusters among the points in FILE, one a row."""
    counts = _counts("--components", components)
    points = tv.load_points(file, columns.split(",") if columns else None, decimal=decimal)
    click.echo(tv.fit_mixture(points, counts if len(counts) > 1 else counts[0], **settings))


def _counts(option: str, text: str) -> list[int]:
    """The numbers in "3", "1-8" or "2,4,6-8"."""
    if not re.fullmatch(r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*", text.replace(" ", "")):
        raise InputError(f"{option} must be a number or a range such as 1-8, not {text!r}.")
    spans = [sorted(map(int, part.split("-"))) for part in text.split(",")]
    return [count for span in spans for count in range(span[0], span[-1] + 1)]


def _modes(text: str | None) -> bool | list[str | int]:
    if text is None or text == "all":
        return text == "all"
    names = [name.strip() for name in text.split(",")]
    return [int(name) if name.isdecimal() else name for name in names]
