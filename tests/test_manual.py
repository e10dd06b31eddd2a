"""The manual's quick examples, run as a reader would: in an empty folder, with the files that they name."""

import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from commands import ENVIRONMENT, cli
from manual import ROOT, blocks, commands

SHORT = ["--seeds=1", "--set=train.epochs=2"]


def python(folder, source):
    done = subprocess.run([sys.executable, "-c", source], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_all(folder, page):
    """Training is cut short, unless the page does that itself."""
    for command in commands(page):
        is_long = command[0] == "run" and "train.epochs" not in shlex.join(command)
        cli(folder, *command, *(SHORT if is_long else SHORT[:1] if command[0] == "run" else []))


@pytest.fixture
def molecules():
    smiles = [f"{'C' * n}{ring}" for n in range(1, 6) for size in range(1, 13) for ring in [f"C1{'C' * size}C1"]]
    return pd.DataFrame({"smiles": smiles, "logS": [0.5 - len(text) / 3 for text in smiles]})


def test_own_model(tmp_path):
    for name, source in zip(("parts.py", "net.py"), blocks("docs/own-model.md", "python"), strict=True):
        (tmp_path / name).write_text(source)
    run_all(tmp_path, "docs/own-model.md")
    variants = {name for table in tmp_path.glob("results/*/runs.csv") for name in pd.read_csv(table)["variant"]}
    assert len(variants) == 4


def test_own_data(tmp_path, molecules):
    molecules.to_csv(tmp_path / "molecules.csv", index=False)
    nodes, edges = np.arange(40), np.column_stack([np.arange(39), np.arange(1, 40)])
    np.savez(tmp_path / "graph.npz", edges=edges, y=nodes % 2, x=nodes[:, None] / 40)
    (tmp_path / "my_graph").mkdir()
    pd.DataFrame({"id": nodes, "size": nodes / 40, "label": nodes % 2}).to_csv(
        tmp_path / "my_graph/nodes.csv", index=False
    )
    pd.DataFrame(edges, columns=["source", "target"]).to_csv(tmp_path / "my_graph/edges.csv", index=False)
    run_all(tmp_path, "docs/own-data.md")
    assert len(list(tmp_path.glob("reports/*/index.html"))) == 3


def test_predicting(tmp_path, molecules):
    molecules.to_csv(tmp_path / "solubility.csv", index=False)
    (tmp_path / "new-molecules.csv").write_text("smiles\nCCO\nc1ccccc1N\n")
    run_all(tmp_path, "docs/predicting.md")
    *setup, last = blocks("docs/predicting.md", "python")[0].splitlines()
    printed = python(tmp_path, "\n".join([*setup, f"print(*{last}['logS'])"]))
    assert list(map(float, printed.split())) == pytest.approx(list(pd.read_csv(tmp_path / "predictions.csv")["logS"]))


def test_the_published_page_of_claims_follows_from_the_published_records(tmp_path):
    cli(tmp_path, "claims", str(ROOT / "results/published"))
    assert (tmp_path / "reports/claims.md").read_text() == (ROOT / "reports/published/claims.md").read_text()
