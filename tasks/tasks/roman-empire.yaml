description: Syntactic role of each word of an article (10 official splits)
size: 22,662 nodes
extends: _heterophilous
set: {data.name: roman_empire, data.kind: multiclass}
