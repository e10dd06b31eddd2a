"""The manual's long examples are accepted, its links hold, and the package's imports point one way."""

import ast
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import graphgauge
from graphgauge.api.composing import compose
from graphgauge.cli import app
from graphgauge.config import Config
from manual import PAGES, blocks, commands

LAYERS = ("cli", "api", "report", "analysis", "studies", "training", "models", "encodings", "ops", "data")


def test_the_example_study_expands(tmp_path):
    (tmp_path / "study.yaml").write_text(blocks("docs/configuration.md", "yaml")[0])
    variants = compose(tmp_path / "study.yaml")[1].variants
    assert len(variants) == 12 and [v.config.train.epochs for v in variants if v.is_base] == [200, 50]


@pytest.mark.parametrize(
    "page",
    ["README.md"]
    + [
        f"docs/{name}.md"
        for name in ("clusters", "configuration", "diagnostics", "effects", "gpu", "reproducing", "scaling", "tuning")
    ],
)
def test_the_example_commands_are_accepted(page):
    planned = [command for command in commands(page) if command[0] in ("run", "scale", "tune")]
    planned = [command for command in planned if not any(word.endswith((".csv", ".yaml")) for word in command)]
    assert planned
    for command in planned:
        result = CliRunner().invoke(app, [*command, "--dry-run"])
        assert result.exit_code == 0, (command, result.exception)


def test_links_lead_somewhere_and_every_key_is_mentioned():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
    manual = "".join(page.read_text() for page in PAGES)
    assert not [key for key in Config.dotted_keys() if not re.search(rf"[`.]{key.rpartition('.')[2]}\b", manual)]


def test_imports_point_down():
    package = Path(graphgauge.__file__).parent
    for file in package.rglob("*.py"):
        own = file.relative_to(package).parts[0].removesuffix(".py")
        above = LAYERS[: LAYERS.index(own)] if own in LAYERS else () if own.startswith("__") else LAYERS
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("graphgauge"):
                imported = {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names}
                assert not imported & set(above), (file, node.module)
