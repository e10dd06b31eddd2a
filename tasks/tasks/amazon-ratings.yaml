description: Rating of each product in a co-purchase graph (10 official splits)
size: 24,492 nodes
extends: _heterophilous
set: {data.name: amazon_ratings, data.kind: multiclass}
