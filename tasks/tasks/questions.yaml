description: Which users of a question site stayed active (10 official splits)
size: 48,921 nodes
extends: _heterophilous
set: {data.name: questions}
