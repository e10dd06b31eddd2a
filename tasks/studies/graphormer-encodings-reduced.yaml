description: Graphormer on ZINC without each of its three encodings, with half the layers and for 12 epochs
extends: graphormer-encodings
margin: 0.03
set: {model.layers: 6, train: {epochs: 12, batch_size: 32, lr: 5e-4}}
