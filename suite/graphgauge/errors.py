"""The error that bad input raises, and the help that goes into its message."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and needs no traceback."""


class WorkerError(RuntimeError):
    """A process that a study cannot do without has failed."""


class StorageError(OSError):
    """A file could not be written. The fault is the disk's or the folder's, not the work's."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """An error for a name that does not exist, pointing to the nearest one that does."""
    choices = sorted(valid)
    # `epochs` for `train.epochs` is a likelier slip than spelling distance suggests.
    last_part = name.lower().rpartition(".")[2]
    nearest = [choice for choice in choices if choice.rpartition(".")[2] == last_part]
    nearest = difflib.get_close_matches(name.lower(), nearest or choices, n=1, cutoff=0 if nearest else 0.5)
    message = f"Unknown {kind} '{name}'."
    if nearest:
        message += f" Did you mean '{nearest[0]}'?"
    if len(choices) <= 16 or not nearest:
        message += f" Valid: {', '.join(choices)}."
    return InputError(message)
