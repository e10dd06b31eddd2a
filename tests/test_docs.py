"""The manual's examples run as written, and the package's imports point one way."""

import ast
import re
import shlex
from pathlib import Path

import pytest

import graphgauge
from graphgauge.api.composing import compose
from graphgauge.config import Config
from graphgauge.training.checks import check
from small_graphs import config_for

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ("cli", "api", "report", "analysis", "studies", "training", "models", "encodings", "ops", "data")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_example_parts_pass_check(tmp_path):
    parts, net = tmp_path / "parts.py", tmp_path / "net.py"
    for file, source in zip((parts, net), blocks("docs/own-model.md", "python"), strict=True):
        file.write_text(source)
    own = {"attention": "GatedMean", "local": "Neighbours", "encodings": "is_leaf"}
    for config in config_for("gps", {f"model.{k}": f"{parts}:{v}" for k, v in own.items()}), config_for(f"{net}:Net"):
        assert [finding.verdict for finding in check(config)] == ["passed"] * 4


def test_the_example_study_expands(tmp_path):
    (tmp_path / "study.yaml").write_text(blocks("docs/configuration.md", "yaml")[0])
    variants = compose(tmp_path / "study.yaml")[1].variants
    assert len(variants) == 12 and [v.config.train.epochs for v in variants if v.is_base] == [200, 50]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("configuration", "scaling", "reproducing", "gpu", "tuning", "effects")),
    ],
)
def test_the_example_commands_are_accepted(page):
    from typer.testing import CliRunner

    from graphgauge.cli import app

    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if re.match("graphgauge (run|scale|tune)", line)]
    commands = [command for command in commands if not any(word.endswith((".csv", ".yaml")) for word in command)]
    assert commands
    for command in commands:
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
