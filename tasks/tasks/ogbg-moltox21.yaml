description: Toxicity assays of the Tox21 challenge, 12 labels
size: 7,831 graphs
extends: _ogbg-mol
set: {data.name: ogbg-moltox21}
