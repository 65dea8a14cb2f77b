"""Every episode of a report, as CSV."""

import csv
import io

from activerec_ros.core.names import spreadsheet_text
from activerec_ros.report.assessment import Assessment

_COLUMNS = "run object sample label start status views guess confidence right path right_after"


def episodes_csv(runs: dict[str, Assessment]) -> bytes:
    """`path` and `right_after` list every view up to the limit, as if it had not stopped."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split())
    for name, run in runs.items():
        episodes, ends = run.episodes, run.ends
        classes = [spreadsheet_text(label) for label in run.bundle.manifest.classes]
        paths, rights = episodes.path.tolist(), (episodes.guesses == run.truth[:, None]).tolist()
        for number, index in enumerate(episodes.samples.tolist()):
            sample, views = run.store.samples[index], int(ends.views[number])
            writer.writerow(
                [
                    spreadsheet_text(name),
                    spreadsheet_text(sample.object),
                    index,
                    spreadsheet_text(sample.label),
                    paths[number][0],
                    ends.status[number],
                    views,
                    classes[ends.guesses[number]],
                    f"{episodes.confidence[number, views - 1]:.4f}",
                    int(rights[number][views - 1] and ends.status[number] != "unknown"),
                    " ".join(map(str, paths[number])),
                    " ".join("01"[right] for right in rights[number]),
                ]
            )
    return text.getvalue().encode("utf-8-sig")  # spreadsheets need the mark
