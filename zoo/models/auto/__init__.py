"""Our own entry: linear models, networks and trees, stacked out of fold."""

from oncozoo.models import ANY, LESION_METHOD, About, Only

ABOUT = About(
    summary="Recommended: linear models, tuned networks and trees, stacked",
    inputs="any mix of tables and images",
    tables=ANY,
    images=ANY,
    tile_features=True,
    method=(
        Only("table", "Tables were imputed and standardised."),
        Only("images", "Images were described by a frozen EfficientNet-B0."),
        Only("features", "Slides were described by the given features of their tiles."),
        "Ridge models were fitted to",
        Only("several", "each modality and to"),
        "all features, and",
        Only("classes", "a weighted ridge, a lasso, shrunken centroids,"),
        "extremely randomised trees and an ensemble of small networks to the best-ranked ones.",
        Only(
            "images features",
            "Where samples had several tiles, those models saw their mean. On the tiles' principal "
            "components, small networks were then trained through mean, log-sum-exp and gated "
            "attention pooling, and ridge models were fitted with Gaussian kernels and to each "
            "bag's most extreme tiles.",
        ),
        Only(
            "survival quantity",
            "Features were mapped to normal scores, and ridge models were averaged over their "
            "penalties. Any clinical columns were nearly unpenalised, and any others also had an "
            "adaptive ridge.",
        ),
        "The out-of-fold scores were combined with non-negative weights, and calibrated, by the "
        "outcome's likelihood.",
    ),
    lesion_method=LESION_METHOD,
)
