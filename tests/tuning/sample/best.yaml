tasks:
- chembl-activity
model: gin
seeds:
- 0
- 1
set:
  train.epochs: 4
  data.limit: 32
  model.layers: 1
tuned:
- task: chembl-activity
  model: gin
  set:
    train.lr: 0.01
    model.dropout: 0.028966754312155018
    model.encodings: []
