"""From paths to runs: discovery, references, rereading and sealing."""
