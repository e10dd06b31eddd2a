"""Molecules as graphs with OGB's atom and bond features."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphgauge.data.edges import both_ways
from graphgauge.data.graphs import Graphs, pack
from graphgauge.data.ogb_import import ogb_module
from graphgauge.errors import InputError

_ROWS_NAMED = 50


def vocabularies() -> dict[str, Any]:
    features = ogb_module("utils.features")
    return {
        "node_vocabulary": features.get_atom_feature_dims(),
        "edge_vocabulary": features.get_bond_feature_dims(),
    }


def pack_bonds(
    atom_counts: np.ndarray,
    bond_counts: np.ndarray,
    atoms: np.ndarray,
    ends: np.ndarray,
    bonds: np.ndarray,
    **rest: Any,
) -> Graphs:
    """`atoms` is [atoms, 9]; `ends` [bonds, 2] and `bonds` [bonds, 3] hold each bond once."""
    senders, receivers = both_ways(ends)
    return pack(
        level="graph",
        node_counts=atom_counts,
        edge_counts=2 * bond_counts,
        senders=senders,
        receivers=receivers,
        node_categories=atoms,
        edge_categories=bonds.repeat(2, axis=0),
        **vocabularies(),
        **rest,
    )


def parse_smiles(smiles: str) -> Any:
    """An RDKit molecule, or None if the text is no molecule."""
    from rdkit import Chem, rdBase

    settings: Any = Chem.SmilesParserParams()
    settings.parseName = False  # or `CC O` would be ethane, named O
    with rdBase.BlockLogs():
        # RDKit drops other characters from the ends of the text, and reads what is left.
        molecule = Chem.MolFromSmiles(smiles, settings) if smiles.isascii() else None
    return molecule if molecule is not None and molecule.GetNumAtoms() else None


def rejection_notes(rows: Sequence[int], file_name: str) -> list[str]:
    named = ", ".join(map(str, rows[:_ROWS_NAMED])) + (", ..." if len(rows) > _ROWS_NAMED else "")
    note = f"Left out, since RDKit cannot read them: {len(rows):,} of the molecules in {file_name} (rows {named})."
    return [note] if rows else []


class Molecules:
    """Keeps the features and lets the RDKit objects go, which are a hundred times larger."""

    def __init__(self, molecules: Iterable[Any] = ()) -> None:
        self._features = ogb_module("utils.features")
        self._sizes, self._ends, self._atoms, self._bonds = array("i"), array("i"), bytearray(), bytearray()
        for molecule in molecules:
            self.add(molecule)

    @classmethod
    def all_of(cls, smiles: Iterable[str], file_name: str) -> "Molecules":
        """For a benchmark, whose split would no longer be the official one without some molecule."""
        molecules = cls()
        for row, text in enumerate(smiles, 2):
            if (molecule := parse_smiles(text)) is None:
                raise InputError(f"{file_name}, row {row}: this version of RDKit cannot read the molecule.")
            molecules.add(molecule)
        return molecules

    def add(self, molecule: Any) -> None:
        atoms, bonds = molecule.GetNumAtoms(), molecule.GetNumBonds()
        self._sizes.extend((atoms, bonds))
        # By number, since RDKit's iterators are written in Python and cost as much as the features.
        for atom in map(molecule.GetAtomWithIdx, range(atoms)):
            self._atoms.extend(self._features.atom_to_feature_vector(atom))
        for bond in map(molecule.GetBondWithIdx, range(bonds)):
            self._ends.extend((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
            self._bonds.extend(self._features.bond_to_feature_vector(bond))

    def pack(self, **rest: Any) -> Graphs:
        atom_counts, bond_counts = np.asarray(self._sizes).reshape(-1, 2).T
        atoms = np.frombuffer(self._atoms, np.uint8).reshape(atom_counts.sum(), -1)
        bonds = np.frombuffer(self._bonds, np.uint8).reshape(-1, 3)
        return pack_bonds(atom_counts, bond_counts, atoms, np.asarray(self._ends).reshape(-1, 2), bonds, **rest)
