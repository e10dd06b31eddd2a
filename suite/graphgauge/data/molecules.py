"""Molecules as graphs with OGB's atom and bond features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphgauge.config.data import Kind
from graphgauge.data.graphs import Graphs, Split, pack
from graphgauge.data.ogb_import import ogb_module


def pack_molecules(
    molecules: Sequence[dict[str, Any]],
    y: np.ndarray,
    kind: Kind,
    splits: Sequence[Split],
    notes: Sequence[str] = (),
) -> Graphs:
    """`molecules` are in OGB's form: `num_nodes`, `edge_index`, `node_feat` and `edge_feat`."""
    features = ogb_module("utils.features")
    senders, receivers = np.concatenate([molecule["edge_index"] for molecule in molecules], axis=1)
    return pack(
        level="graph",
        kind=kind,
        node_counts=[molecule["num_nodes"] for molecule in molecules],
        edge_counts=[molecule["edge_index"].shape[1] for molecule in molecules],
        senders=senders,
        receivers=receivers,
        node_categories=np.concatenate([molecule["node_feat"] for molecule in molecules]),
        edge_categories=np.concatenate([molecule["edge_feat"] for molecule in molecules]),
        node_vocabulary=features.get_atom_feature_dims(),
        edge_vocabulary=features.get_bond_feature_dims(),
        y=y,
        splits=splits,
        notes=notes,
    )


def parse_smiles(smiles: str) -> Any:
    """An RDKit molecule, or None if the text is no molecule."""
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
    return molecule if molecule is not None and molecule.GetNumAtoms() else None


def featurise(molecule: Any) -> dict[str, Any]:
    features = ogb_module("utils.features")
    bonds = list(molecule.GetBonds())
    ends = np.array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds], np.int32).reshape(-1, 2)
    kinds = np.array([features.bond_to_feature_vector(bond) for bond in bonds], np.int32).reshape(-1, 3)
    return {
        "num_nodes": molecule.GetNumAtoms(),
        "node_feat": np.array([features.atom_to_feature_vector(atom) for atom in molecule.GetAtoms()], np.int32),
        "edge_index": np.concatenate([ends, ends[:, ::-1]]).T,
        "edge_feat": np.concatenate([kinds, kinds]),
    }
