"""What the estimators on curves share."""

from __future__ import annotations

from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from splinefast._frames import column_names
from splinefast._inputs import Array, Data
from splinefast.curves.inputs import as_curves
from splinefast.data.columns import Columns
from splinefast.estimators.base import Estimator


class CurveEstimator(Estimator):
    def _read_curves(self, curves: Data) -> Array:
        """New curves as (sites, variables, times)."""
        model, array = self._model, as_curves(curves)
        shape = model.function.site_shape
        is_table = array.ndim == 2 and len(shape) == 1
        if is_table and Columns.of(column_names(curves), array.shape[1]) != model.schema.predictors:
            # It raises or warns in scikit-learn's words, but is too slow to call every time.
            validate_data(self, curves, reset=False, skip_check_array=True)
        if array.shape[1:] != shape:
            raise ValueError(
                f"curves has shape {array.shape[1:]} at each site, but {type(self).__name__} was "
                f"fitted with {shape}. Use NaN for times that were not observed"
            )
        return array if array.ndim == 3 else array[:, None]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
