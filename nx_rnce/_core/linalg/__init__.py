"""Numerical building blocks: SIMD, sparse products, eigenvectors, top-k search. Arrays only."""
