description: PubChem bioassays, 128 labels
extends: _ogbg-mol
set: {data.name: ogbg-molpcba, train.metric: ap, train.batch_size: 512}
