description: Which crowd workers were banned (10 official splits)
size: 11,758 nodes
extends: _heterophilous
set: {data.name: tolokers}
