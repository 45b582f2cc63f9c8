"""Many runs at once: how groups of them differ, and which forks go with success.

Runs of one task are not independent, so every interval and shuffle works task by task. Random numbers come from a
fixed seed and runs are taken in content order, so the figures do not depend on how the evidence was opened.
"""
