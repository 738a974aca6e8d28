"""The commands that show and measure what the methods do."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from regiontag.cli import options as o

if TYPE_CHECKING:
    from regiontag.actions.evaluate import Evaluation

commands = typer.Typer()

_TAGGING = (
    "precision",
    "recall",
    "f",
    "first_right",
    "tag_precision",
    "tag_recall",
    "tag_f1",
    "tags_recalled",
)
_SEARCH = ("precision", "recall", "f", "first_right", "mean_average_precision", "curve_area")


@commands.command()
def explain(
    picture: Annotated[
        str, typer.Argument(metavar="PICTURE", help="A photo or video, in the collection or not.")
    ],
    other: Annotated[str | None, typer.Argument(metavar="[OTHER]", help="One to match it with.")] = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method", metavar="METHOD", help="Draw this method's cues. By default one of each kind."
        ),
    ] = None,
    keypoints: o.Keypoints = "sift",
    tag: Annotated[str | None, typer.Option(help="Draw the tagged photos behind this proposed tag.")] = None,
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="The shot of a video. By default the first."),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE.png", help="By default named after the picture, here."),
    ] = None,
    collection: o.CollectionOption = None,
) -> None:
    """Draw what the methods see or match.

    For one picture: its texture areas, significant regions and keypoints. For two: what each cue matches,
    and its score. Prints the path of the PNG.
    """
    from regiontag.cli import terminal

    with terminal.session(collection) as opened:
        explanation = opened.explain(picture, other, method=method, keypoints=keypoints, tag=tag, at=at)
        path = explanation.save(output)
    for line in explanation.summary:
        terminal.say(line)
    print(path)


@commands.command()
def evaluate(
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="METHOD", help="May be given several times. By default all."),
    ] = None,
    keypoints: o.Keypoints = "sift",
    truth: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table of photos and their true tags. Neither is added."),
    ] = None,
    task: Annotated[
        Literal["annotate", "search", "both"], typer.Option(case_sensitive=False, help="What to measure.")
    ] = "both",
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Tags a photo, for the per-tag measures.")] = 5,
    at: Annotated[int, typer.Option(min=1, metavar="K", help="Hits a query, for precision and recall.")] = 30,
    sample: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most queries. For leave-one-out, 1,000 by default."),
    ] = None,
    exhaustive: o.Exhaustive = False,
    format: Annotated[
        Literal["table", "json", "jsonl", "csv"],
        typer.Option(
            case_sensitive=False, help="json and jsonl also give the rows by tag, curves and misses."
        ),
    ] = "table",
    report: Annotated[
        str | None,
        typer.Option(metavar="FILE.html", help="Also write a page with plots and the worst misses."),
    ] = None,
    strict: o.Strict = False,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Measure how well each method tags and searches.

    Each tagged photo is left out in turn, and the answers for it are checked against its tags. With --truth,
    that table's photos are the queries. No tag or proposal changes.
    """
    from regiontag.actions.evaluate.report import require_report_path
    from regiontag.cli import terminal

    if report:
        require_report_path(report)
    with terminal.session(collection, broker, processes) as opened:
        evaluation = opened.evaluate(
            methods=methods or (),
            truth=truth,
            task=task,
            top=top,
            at=at,
            sample=sample,
            keypoints=keypoints,
            exhaustive=exhaustive,
        )
    _show_evaluation(evaluation, format)
    for note in evaluation.notes:
        terminal.say(note)
    if report:
        evaluation.write_report(report)
        terminal.say(f"Wrote {report}")
    terminal.report_failures(evaluation.failures, strict)


def _show_evaluation(evaluation: "Evaluation", format: str) -> None:
    from regiontag.actions.evaluate.summary import search_summary, tagging_summary
    from regiontag.cli import output

    if format == "json":
        output.print_jsonl([evaluation.to_json()])
    elif format == "jsonl":
        output.print_jsonl(evaluation.to_json()["methods"])
    elif format == "csv":
        output.print_csv(("method", "task", "queries", "measure", "value"), _measures(evaluation))
    else:
        for place, table in enumerate(
            filter(None, [tagging_summary(evaluation), search_summary(evaluation)])
        ):
            print("\n" * bool(place) + table.title)
            output.print_table(table.header, table.rows)


def _measures(evaluation: "Evaluation") -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    for each in evaluation.methods:
        for task, names in (("annotate", _TAGGING), ("search", _SEARCH)):
            if scores := getattr(each, task):
                values = {name: getattr(scores, name) for name in names}
                if (calibration := getattr(scores, "calibration", None)) and calibration.proposed:
                    values["calibration_error"] = calibration.error
                rows += [
                    (each.method, task, scores.queries, name, round(value, 6))
                    for name, value in values.items()
                ]
    return rows
