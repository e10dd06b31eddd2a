description: Graphormer on ZINC without each of its three encodings, with half the layers and for 8 epochs
extends: graphormer-encodings
seeds: 3
margin: 0.03
set: {model.layers: 6, train: {epochs: 8, batch_size: 32, lr: 5e-4}}
