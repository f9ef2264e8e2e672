"""Our own entry: linear models, networks and trees, stacked out of fold."""

from oncozoo.models import ANY, About

ABOUT = About(
    summary="Recommended: linear models, tuned networks and trees, stacked",
    inputs="any mix of tables and images",
    tables=ANY,
    images=ANY,
    method=(
        "Tables were imputed and standardised, and images described by a frozen EfficientNet-B0. "
        "Ridge models were fitted to each modality and to all together, and a lasso, extremely "
        "randomised trees and an ensemble of small networks to the best-ranked features. Their "
        "out-of-fold log-odds were combined and calibrated by a logistic regression with "
        "non-negative weights."
    ),
)
