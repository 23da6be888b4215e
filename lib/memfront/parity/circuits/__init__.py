"""The paper's circuits, with the authors' instruction sequences and memory layouts."""
