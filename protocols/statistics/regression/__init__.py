"""Regression on a frame.

protocol, model     from each party's table to the fit; the analysis that it runs
formula, design     the terms of a model, and the people who have them all
linear              least squares
glm, cox            the logistic, Poisson and Cox likelihoods
predictor, curves   the linear predictor of each row, and functions of it
newton, solver      Newton's method with secret steps, and its linear system
failures, fit       why there is no fit, or else the result
"""
