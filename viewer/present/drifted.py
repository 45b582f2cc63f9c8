from viewer.graph.drifted import certain_drift

__all__ = ["certain_drift"]
