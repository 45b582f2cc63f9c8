"""Reads a run's other files back, refusing bytes that changed since they were opened."""

from hashlib import sha256

from viewer.errors import TrajscopeError
from viewer.files.storage import Storage
from viewer.model.run import EvidenceFile, Provenance
from viewer.store.blocks import CHANGED


def artifact_files(provenance: Provenance) -> dict[str, EvidenceFile]:
    """The artifacts that the run holds, by digest."""
    files = provenance.files if provenance.artifacts else ()
    return {file.sha256: file for file in files if file.sha256 in provenance.artifacts}


def read_unchanged(storage: Storage, file: EvidenceFile) -> bytes:
    data = storage.read(file.location)
    if sha256(data).hexdigest() != file.sha256:
        raise TrajscopeError(CHANGED, str(file.location))
    return data
