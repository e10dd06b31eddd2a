description: Exphormer on all of Coauthor CS at once, against a network that sees no edges
tasks: coauthor-cs
seeds: 5
margin: 0.005
base: exphormer
variants:
  exphormer: {model: exphormer}
  mlp: {model: mlp}
