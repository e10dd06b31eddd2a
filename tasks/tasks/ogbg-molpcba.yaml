description: PubChem bioassays, 128 labels
size: 437,929 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molpcba, train.metric: ap, train.batch_size: 512}
