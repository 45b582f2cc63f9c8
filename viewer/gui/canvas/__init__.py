"""The graph: a culling pyqtgraph item over a laid-out scene."""
