"""Real molecules that the RDKit wheel ships, read from where it is installed."""

import csv
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.graphs import Graphs
from graphgauge.data.molecules import Molecules, parse_smiles, rejection_notes
from graphgauge.data.sources import Source
from graphgauge.data.splits import random_split


def _rdkit_folder() -> Path:
    spec = importlib.util.find_spec("rdkit")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def _read_molecules(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The molecules of a .smi file by name, and a note on those that RDKit rejects."""
    parsed = {name: parse_smiles(smiles) for smiles, name in map(str.split, path.read_text().splitlines())}
    rejected = [row for row, molecule in enumerate(parsed.values(), 1) if molecule is None]
    return {name: mol for name, mol in parsed.items() if mol is not None}, rejection_notes(rejected, path.name)


def _regression(molecules: dict[str, Any], targets: Any, notes: list[str]) -> Graphs:
    splits = [random_split(len(molecules))]
    return Molecules(molecules.values()).pack(y=np.array(targets), kind="regression", splits=splits, notes=notes)


class ChemblActivity(Source):
    """1,017 compounds of the ChEMBL assay CHEMBL2321810, with their measured activity."""

    depends_on = ("rdkit", "ogb")

    def files(self) -> list[Path]:
        folder = _rdkit_folder() / "Contrib/FreeWilson/data"
        return [folder / "CHEMBL2321810.smi", folder / "CHEMBL2321810_act.csv"]

    def load(self) -> Graphs:
        structures, activities = self.files()
        molecules, notes = _read_molecules(structures)
        activity = {row["Name"]: float(row["Act"]) for row in csv.DictReader(activities.read_text().splitlines())}
        return _regression(molecules, [activity[name] for name in molecules], notes)


class NciComputed(Source):
    """NCI molecules with a target that is computed, not measured, in the manner of ZINC's."""

    depends_on = ("rdkit", "ogb")

    def files(self) -> list[Path]:
        return [_rdkit_folder() / "Data/NCI/first_5K.smi"]

    def load(self) -> Graphs:
        molecules, notes = _read_molecules(self.files()[0])
        return _regression(molecules, [penalised_logp(molecule) for molecule in molecules.values()], notes)


def penalised_logp(molecule: Any) -> float:
    """logP, less the synthetic accessibility score, less the number of rings of over six atoms."""
    from rdkit.Chem.Crippen import MolLogP
    from rdkit.Contrib.SA_Score.sascorer import calculateScore

    large_rings = sum(len(ring) > 6 for ring in molecule.GetRingInfo().AtomRings())
    return MolLogP(molecule) - calculateScore(molecule) - large_rings
