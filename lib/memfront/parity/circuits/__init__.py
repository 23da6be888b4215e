"""The paper's circuits, with the authors' instruction sequences and memory layouts."""

from memfront.parity.circuits.candidates import decode_to_mask
from memfront.parity.circuits.elimination import Eliminator
from memfront.parity.circuits.instance import predict
from memfront.parity.circuits.isd import information_sets
from memfront.parity.circuits.scan import SolutionSpace, gray_walk

__all__ = [
    "Eliminator",
    "SolutionSpace",
    "decode_to_mask",
    "gray_walk",
    "information_sets",
    "predict",
]
