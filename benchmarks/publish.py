"""`python -m benchmarks.publish results/NAME...` ships those studies' records, and rebuilds the published pages."""

import base64
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

import graphgauge
from graphgauge.api.claiming import judge_claims
from graphgauge.results import Results

ROOT = Path(__file__).parents[1]
RESULTS, REPORTS = ROOT / "results/published", ROOT / "reports/published"
SHOWN_IN_DOCS = {"scale-attention": "training-time.png"}


def copy_records(source: Results, target: Results) -> None:
    """Without the test predictions, which hold the datasets' labels and most of the bytes."""
    records, index = source.current(), source.index()
    if index is None:
        sys.exit(f"{source.folder} holds no study.")
    shutil.rmtree(target.folder, ignore_errors=True)
    target.write_index(index)
    for record in records:
        outcome = record.outcome.model_copy(update={"test_predictions": None})
        target.write_record(record.model_copy(update={"outcome": outcome}))


def _with_a_palette(png: re.Match[str]) -> str:
    """A third of the size."""
    stream, picture = io.BytesIO(), Image.open(io.BytesIO(base64.b64decode(png[0]))).convert("RGB")
    picture.quantize(dither=Image.Dither.NONE).save(stream, "png", optimize=True)
    return base64.b64encode(stream.getvalue()).decode()


def write_page(name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        graphgauge.summarise(shutil.copytree(RESULTS / name, Path(scratch, "results", name)))
        report = Path(scratch, "reports", name)
        page = re.sub(r"(?<=data:image/png;base64,)[\w+/=]+", _with_a_palette, (report / "index.html").read_text())
        (REPORTS / f"{name}.html").write_text(page)
        if plot := SHOWN_IN_DOCS.get(name):
            shutil.copy(report / plot, REPORTS / f"{name}.png")


if __name__ == "__main__":
    REPORTS.mkdir(parents=True, exist_ok=True)
    for folder in map(Path, sys.argv[1:]):
        copy_records(Results(folder), Results(RESULTS / folder.name))
        write_page(folder.name)
    judge_claims(RESULTS, REPORTS / "claims.md")
