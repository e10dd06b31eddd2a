"""A table with a column of SMILES and one or more of targets."""

import dataclasses
import re

import numpy as np

from graphgauge.config.data import Kind, Level
from graphgauge.data.graphs import PARTS, Graphs, Split
from graphgauge.data.molecules import Molecules, parse_smiles, rejection_notes
from graphgauge.data.own import OwnSource
from graphgauge.data.own.cells import Column
from graphgauge.data.own.draft import made_splits, refuse_any, split_note
from graphgauge.data.own.labels import Labels, read_labels
from graphgauge.data.own.split_columns import MADE, as_split, part_of_rows, split_columns
from graphgauge.data.own.tables import Table, plain, read_table
from graphgauge.data.splits import scaffold_split
from graphgauge.errors import InputError

_OTHER_NAMES = ("smi", "mol", "molecule", "structure")
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|name|index|idx|cid|cas|no|nr)\.?|unnamed.*|#|num|row", re.IGNORECASE)


class SmilesTable(OwnSource):
    depends_on = ("rdkit", "ogb")

    def survey(self) -> tuple[Level, Kind, bool]:
        return "graph", self._read()[-1].kind, True

    def load(self) -> Graphs:
        from rdkit import Chem
        from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

        table, smiles, marks, labels = self._read()
        how = (self.config.split or ("column" if marks else "scaffold")).lower()
        parts = None if how in MADE else part_of_rows(table, marks)
        molecules, kept, identities = Molecules(), [], []
        for row, text in enumerate(smiles.texts):
            if (molecule := parse_smiles(text)) is not None:
                molecules.add(molecule)
                kept.append(row)
                is_scaffold = how == "scaffold"
                identities.append(
                    MurckoScaffoldSmiles(mol=molecule, includeChirality=True)
                    if is_scaffold
                    else Chem.MolToSmiles(molecule)
                )
        if 2 * len(kept) < len(table):
            raise InputError(
                f"{self.path}: RDKit reads only {len(kept):,} of the {len(table):,} cells of '{smiles.name}' as "
                "molecules. Name the column of SMILES as data.smiles."
            )
        rejected = np.delete(table.rows, kept).tolist()
        notes = [*table.notes, *labels.notes, *rejection_notes(rejected, self.path.name)]
        labels = dataclasses.replace(labels, y=labels.y[kept])
        if how == "scaffold":
            splits = [scaffold_split(identities)]
        elif parts is None:
            splits = made_splits(how, labels, False, len(kept))
            if leaked := int((_twin_elsewhere(identities, splits[0]) >= 0).sum()):
                notes.append(f"{leaked:,} molecules repeat one in another part of the split, which flatters scores.")
        else:
            splits, how = [as_split(parts[kept])], f"by the column '{marks[0].name}'"
            twins, rows = _twin_elsewhere(identities, splits[0]), table.rows[kept]
            refuse_any(
                twins >= 0,
                lambda number: table.locate(kept[number]),
                lambda number: f"the splits overlap: row {rows[twins[number]]} has the same molecule in another part",
            )
            if unmarked := int((parts[kept] < 0).sum()):
                notes.append(f"{unmarked:,} molecules are marked for no part of the split, and are not used.")
        notes.append(split_note(splits, how, str(self.path)))
        return molecules.pack(y=labels.y, kind=labels.kind, splits=splits, notes=notes, codebook=labels.codebook)

    def table_of_smiles(self, or_usual: bool = False) -> tuple[Table, Column]:
        """`or_usual` accepts a column of a usual name where the one that data.smiles names is missing."""
        named = self.config.smiles

        def is_smiles(name: str) -> bool:
            is_usual = "smiles" in name or name in _OTHER_NAMES
            return name == plain(named) or (or_usual and is_usual) if named else is_usual

        table = read_table(self.path, is_smiles, self.config.decimal)
        if not table.has_header:
            raise InputError(
                f"{self.path} has no column named '{named or 'smiles'}'. Its first row: "
                f"{', '.join(column.texts[0] for column in table.columns)}. Name the column as data.smiles; "
                "or, if this is a table of nodes, name the table of edges as data.edges."
            )
        if named and (not or_usual or table.usual([plain(named)])):
            return table, table.column(named, "data.smiles")
        return table, _smiles_column(table)

    def _read(self) -> tuple[Table, Column, list[Column], Labels]:
        """The table, its SMILES column, those that hold a split, and the labels."""
        table, smiles = self.table_of_smiles()
        marks = split_columns(table, self.config.split)
        if self.config.targets:
            targets = [table.column(name, "data.targets").target(self.kind) for name in self.config.targets]
        else:
            others = [column for column in table.columns if column not in (smiles, *marks)]
            targets = [column.target(self.kind) for column in _evident_targets(table, others)]
        return table, smiles, marks, read_labels(targets, self.kind, str(self.path))


def _smiles_column(table: Table) -> Column:
    found = [column for column in table.columns if "smiles" in plain(column.name)]
    if column := table.usual(["smiles"]) or (
        found[0] if len(found) == 1 else None if found else table.usual(_OTHER_NAMES)
    ):
        return column
    raise InputError(f"{table.path} has several columns of SMILES. Name one as data.smiles. {table.listing()}")


def _evident_targets(table: Table, columns: list[Column]) -> list[Column]:
    """The one column that could be a target, or several if they are all 0/1 labels."""
    candidates = [
        column
        for column in columns
        if column.is_named and not (_IDENTIFIER.fullmatch(column.name) or column.is_empty() or column.is_names())
    ]
    flags = {"0", "1", "0.0", "1.0", "true", "false"}
    if len(candidates) == 1 or (candidates and all(set(column.words()[1]) <= flags for column in candidates)):
        return candidates
    raise InputError(f"{table.path}: say what to predict, as in --set 'data.targets=[NAME]'. {table.listing()}")


def _twin_elsewhere(identities: list[str], split: Split) -> np.ndarray:
    """[molecules]: the number of the same molecule in an earlier part, or -1."""
    twins, earlier = np.full(len(identities), -1), dict[str, int]()
    for part in PARTS:
        members = getattr(split, part).tolist()
        twins[members] = [earlier.get(identities[number], -1) for number in members]
        earlier |= {identities[number]: number for number in members}
    return twins
