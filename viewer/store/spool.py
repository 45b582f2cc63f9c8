"""A private temporary file for events that are not on disk as plain native lines."""

import os
import tempfile

from viewer.errors import TrajscopeError, cause_of


class Spool:
    """One job's file in the spool folder. It is made on first use, and removed with the folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path: str | None = None

    def add(self, data: bytes) -> tuple[str, int]:
        """The file and offset at which the bytes can be read back."""
        try:
            if self._path is None:
                handle, self._path = tempfile.mkstemp(suffix=".jsonl", dir=self._folder)
                os.close(handle)
            with open(self._path, "ab") as file:
                start = file.tell()
                file.write(data)
        except OSError as error:
            raise TrajscopeError(f"could not be copied to {self._folder} for reading: {cause_of(error)}") from None
        return self._path, start
