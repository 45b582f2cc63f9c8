"""The replay-admissibility verifier. Rules do no I/O: the caller supplies the record, the target and the date."""
