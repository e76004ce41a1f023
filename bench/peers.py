"""Other libraries' models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from bench.r import run_r

# earth's default stops at 21 terms for ten predictors, however many rows there are.
# Unless `fast.k` is 0 it stops near there whatever `nk` is.
EARTH_TERMS = "nk = 201, fast.k = 0"

# A cubic regression spline has ten coefficients, so a column with fewer values enters as a line.
GAM_FORMULA = """
data <- data.frame(X, y = y[, 1])
smooth <- apply(X, 2, function(x) length(unique(x)) >= 10)
formula <- reformulate(sprintf(ifelse(smooth, 's(X%d, bs = "cr")', "X%d"), seq_len(ncol(X))), "y")
"""


def ridge():
    return RidgeCV(np.logspace(-6, 5, 45))


def logit():
    return LogisticRegressionCV(
        scoring="neg_log_loss", max_iter=300, l1_ratios=(0,), use_legacy_attributes=False
    )


def encoded(model, drop=None):
    """The model on a one-hot, mean-imputed, standardised copy of a data frame."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, drop=drop)
    columns = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        (one_hot, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, StandardScaler(), model)


def as_categories(X: pd.DataFrame):
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


def with_categories(model):
    """The model on a data frame whose text is marked as categories."""
    return make_pipeline(FunctionTransformer(as_categories), model)


FOLD_LOOP = """
every <- list(X = X, y = y)
predictions <- numeric(nrow(X)); seconds <- c()
for (fold in unique(folds)) {{
  X <- every$X[folds != fold, , drop = FALSE]; y <- every$y[folds != fold, , drop = FALSE]
  new <- every$X[folds == fold, , drop = FALSE]
  {setup}
  seconds <- c(seconds, sum(system.time(fit <- {call}, gcFirst = FALSE)[1:2]))
  predictions[folds == fold] <- predict(fit, {new}, type = "response")
}}
"""


@dataclass
class RModel:
    """A model whose folds are all fitted in one run of R, as R is slow to start."""

    package: str
    call: str
    new: str = "new"
    setup: str = ""

    def held_out(self, X, y, folds):
        """The predictions, and the mean CPU seconds of a fit."""
        if isinstance(X, pd.DataFrame):
            X = encoded("passthrough", drop="first").fit_transform(X)
        code = FOLD_LOOP.format(**vars(self))
        output = run_r(self.package, code, "c(predictions, mean(seconds))", X=X, y=y, folds=folds)
        return output[:-1], output[-1]


def earth(*options):
    return RModel("earth", f"earth({', '.join(['X', 'y', *options])})")


def bam(family):
    call = f"bam(formula, {family}, data, discrete = TRUE)"
    return RModel("mgcv", call, "data.frame(new)", GAM_FORMULA)
