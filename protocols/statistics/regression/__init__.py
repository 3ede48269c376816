"""Regression on a frame.

protocol    from each party's table to the fit
design      the terms of a model, and the people who have them all
linear      least squares
logistic    the logistic likelihood, on `sigmoid` and `predictor`
newton      Newton's method with secret steps, for any such likelihood
solver      a linear system from shared moments
failures    why there is no fit
fit         the result
"""
