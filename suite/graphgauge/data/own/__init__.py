"""Readers of the user's own files. What cannot be read in one way only is refused, with the file and the row."""

from pathlib import Path

from graphgauge.config import DataConfig
from graphgauge.config.data import Kind, Level
from graphgauge.data.sources import Source


class OwnSource(Source):
    """`kind` and `level` are None until the user or an earlier look at the files has set them."""

    def __init__(self, config: DataConfig, root: Path) -> None:
        super().__init__(config, root)
        self.path = Path(str(config.path))
        self.kind: Kind | None = config.kind if "kind" in config.model_fields_set else None
        self.level: Level | None = config.level if "level" in config.model_fields_set else None

    def files(self) -> list[Path]:
        return [self.path]

    def survey(self) -> tuple[Level, Kind, bool]:
        """The task's level and kind, and whether there are several graphs."""
        info = self.load().info
        return info.level, info.kind, info.graphs > 1
