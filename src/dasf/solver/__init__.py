"""An exact solver for the L1-penalised hinge program."""

from dasf.solver.solve import HingeResult, UncertifiedWarning, solve_hinge_l1

__all__ = ["HingeResult", "UncertifiedWarning", "solve_hinge_l1"]
