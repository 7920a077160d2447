from simplednn.layers import CRF, Dense, Sequential
from tests.layer_cases import Case, vectors

CASES = [Case("CRF", lambda: Sequential(Dense(4, 3), CRF(["O", "B-X", "I-X"], "BIO")), vectors(4))]
