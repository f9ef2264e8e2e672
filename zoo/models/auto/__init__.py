"""Our own entry: linear models, networks and trees, stacked out of fold."""

from oncozoo.models import ANY, About, Only

ABOUT = About(
    summary="Recommended: linear models, tuned networks and trees, stacked",
    inputs="any mix of tables and images",
    tables=ANY,
    images=ANY,
    tile_features=True,
    method=(
        Only("tables", "Tables were imputed and standardised."),
        Only("images", "Images were described by a frozen EfficientNet-B0."),
        "Ridge models were fitted to each modality and to all together, and",
        Only("classes", "a lasso,"),
        Only("survival quantity", "an adaptive ridge,"),
        "extremely randomised trees and an ensemble of small networks to the best-ranked features. "
        "Their out-of-fold scores were combined with non-negative weights, and calibrated, by the "
        "outcome's likelihood.",
        Only(
            "survival quantity",
            "Features were mapped to normal scores, any clinical columns were nearly unpenalised, "
            "and ridge models were averaged over their penalties.",
        ),
    ),
)
