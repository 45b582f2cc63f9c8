"""The open evidence, and the operations on it that both front ends call."""
