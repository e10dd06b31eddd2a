"""GINE, with a checkpoint after every epoch and, on request, a fault.

With `model.options.folder`, each run notes its start and its steps there, and pauses in its third epoch while
`hold` exists.
"""

import os
import signal
import time
from pathlib import Path

from graphgauge.models.local import Gine
from graphgauge.training import loop

_STEP = 7  # of this process, at three steps an epoch


class Local(Gine):
    def __init__(self, config):
        super().__init__(config)
        self.fault, self.folder, self.steps = config.options.get("fault"), config.options.get("folder"), 0
        loop.CHECKPOINT_EVERY_S = 0

    def forward(self, h, context):
        self.steps += self.training
        if self.training and self.folder:
            self._misbehave(Path(self.folder))
        return super().forward(h, context) * (float("nan") if self.fault == "nan" and self.steps >= _STEP else 1)

    def _misbehave(self, folder):
        with (folder / "steps").open("a") as ledger:
            ledger.write(".")
        if self.steps == 1:
            (folder / f"started-{os.getpid()}").touch()
        if self.fault == "killed" and (folder / "watchdog").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "too-large":
            raise MemoryError("planted")
        if self.steps != _STEP:
            return
        if self.fault == "killed-once" and not (folder / "was-killed").exists():
            (folder / "was-killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "raises":
            raise KeyError("planted")
        while (folder / "hold").exists():
            (folder / f"held-{os.getpid()}").touch()
            time.sleep(0.05)
