description: Toxicity assays of the Tox21 challenge, 12 labels
extends: _ogbg-mol
set: {data.name: ogbg-moltox21}
