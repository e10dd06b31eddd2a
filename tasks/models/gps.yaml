description: "GraphGPS: message passing and global attention side by side in each layer"
set:
  model: {architecture: gps, local: gine, attention: dense, encodings: rwse, attention_dropout: 0.5}
node:
  model: {local: gcn, encodings: none}
