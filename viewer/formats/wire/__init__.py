"""The requests and replies of model APIs, for the readers and the recorder alike."""
