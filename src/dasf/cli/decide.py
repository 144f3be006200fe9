"""`dasf decide`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dasf.cli.command import as_flag, run_words, shell_word
from dasf.cli.console import say, say_result, warn
from dasf.cli.options import LayoutOptions, Overwrite, named_shares


def decide(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that dasf fit wrote.")],
    target: Annotated[Path, Argument(metavar="TARGET", help="The target of that fit, unchanged.")],
    *,
    labels: Annotated[Path, Option(metavar="SHEET", help="An audit's filled sheet.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the new model and the rows to review.")
    ],
    precision: Annotated[
        float | None, Option(metavar="SHARE", help="Accept rows that are right this often.")
    ] = None,
    sensitivity: Annotated[
        str | None,
        Option(metavar="CLASS=SHARE", help="Or flag rows to find this share of a class."),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="ERROR", help="In a regression, the error that counts as right."),
    ] = None,
    overwrite: Overwrite = False,
    layout: LayoutOptions,
) -> None:
    """Find the rows that are safe to accept, and save that rule with the model."""
    from dasf.report.verdict import result_lines
    from dasf.workflow.decide import FILES, check_decision_folder, run_decide
    from dasf.workflow.rules import Goal

    shares = None if sensitivity is None else named_shares("sensitivity", [sensitivity])
    goal, checked = Goal(precision, shares, tolerance), layout.checked()
    check_decision_folder(out, [target, labels], overwrite=overwrite)
    decision = run_decide(run, target, labels, goal, checked, as_flag)
    decision.write(out, overwrite=overwrite)
    names, result = run_words(run, target, checked.of_file(0)), decision.report.result
    for caution in result.cautions:
        warn(caution)
    say_result(result_lines(result, as_flag, sheet=shell_word(labels), **names))
    say()
    say(f"Wrote {', '.join(FILES)} in {out}.")
