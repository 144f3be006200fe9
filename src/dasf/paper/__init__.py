"""The paper's method, as plain functions on arrays.

Problems (2) and (3) are in `problems`, Figure 1 in `reverse` and Algorithm 1 in `algorithm`.
"""
