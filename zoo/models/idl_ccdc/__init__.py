"""IDL-CCDC: colorectal histology through a fuzzy filter, EfficientNet and a VAE classifier."""

from oncozoo.models import CALIBRATION, NONE, About, Only

ABOUT = About(
    summary="Colorectal histology: fuzzy filter, EfficientNet-B0 and a VAE, tuned by WWO and CGSO",
    inputs="one set of images",
    tables=NONE,
    images=range(1, 2),
    method=(
        "Images passed through a fuzzy noise filter and EfficientNet-B0 with ImageNet weights. "
        "One search tuned the feature extractor's stage with a",
        Only("classes", "softmax"),
        Only("survival quantity", "linear"),
        "layer on it, and a second tuned the variational autoencoder whose latent mean gives the "
        "prediction.",
        *CALIBRATION,
    ),
    paper=(
        "Optimized Deep Learning Model for Colorectal Cancer Detection and Classification Model, "
        "by Ragab, Eljaaly, Sabir, Ashary, Abo-Dahab and Khalil"
    ),
)
