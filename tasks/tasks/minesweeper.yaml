description: Which cells of a 100 x 100 grid hold mines (10 official splits)
size: 10,000 nodes
extends: _heterophilous
set: {data.name: minesweeper}
