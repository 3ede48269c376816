"""A fit of pooled or linked rows, and its comparison with that of statsmodels."""

import numpy as np
import pandas as pd
import pytest

import mpc
import mpc.testing
from protocols.statistics import regress
from tests.protocols.statistics.people import (
    ALICE,
    holders,
    pooled,
    schema_of,
)

USE = ["income", "region", "smoker", "share", "year"]
KINDS = ["pooled", "linked"]


def prepared(frame, kind):
    """Each party's input, the schema, and the rows of the fit."""
    if kind == "pooled":
        tables = pooled(frame, len(frame) * 2 // 5)
        return tables, schema_of(tables), frame
    tables, joined = holders(frame, columns=(ALICE, [c for c in frame if c not in ALICE]))
    return tables, schema_of(tables), joined


def model(target, use, **public):
    family = "binomial" if target in ("ill", "income") else "gaussian"
    return {"target": target, "use": use, "family": family, **public}


def fitted(frame, kind, target, use, runner=mpc.simulate, options=None, **public):
    inputs, schema, rows = prepared(frame, kind)
    public = model(target, use, schema=schema, **public)
    run = runner(regress, **inputs, public=public, options=options)
    assert run["alice"] == run["bob"]
    return run["alice"], rows


def in_the_clear(fit, rows, use, categorical=()):
    import statsmodels.api as sm

    rows = rows[[*use, fit.target]].dropna().astype(dict.fromkeys(categorical, str))
    x = pd.get_dummies(rows[use], prefix_sep="=", dtype=float).assign(**{"(Intercept)": 1.0})
    x, y = x[list(fit.terms)], rows[fit.target]
    if fit.event is None:
        return sm.OLS(y, x).fit(method="qr")
    return sm.Logit(y.astype(str) == fit.event, x).fit(disp=False, maxiter=100)


def assert_matches(fit, rows, use, categorical=()):
    """Within 1% of a standard error. A small fit may be off by its rounding too."""
    expected = in_the_clear(fit, rows, use, categorical)
    found = fit.to_frame().select("estimate", "std_error", "ci_low", "ci_high").to_numpy()
    wanted = np.column_stack([expected.params, expected.bse, expected.conf_int()])
    is_fine = fit.people.about >= 100 * len(fit.terms)
    allowed = 0.01 if is_fine else np.array([1 / 32 + 0.003, 0.01, 0.055, 0.055])
    assert (abs(found - wanted) / wanted[:, 1:2] < allowed).all()
    assert fit.people.about == 5 * round(expected.nobs / 5)
    assert fit.log_likelihood == pytest.approx(expected.llf, abs=0.06)
    if fit.event:
        assert fit.events == 5 * round(expected.model.endog.sum() / 5)
    atol = 0.005 if is_fine else 0.03
    np.testing.assert_allclose(fit.to_frame()["p_value"], expected.pvalues, atol=atol)
