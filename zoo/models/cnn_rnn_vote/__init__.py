"""A 1-D CNN for each table, then an LSTM and a GRU on their stacked features, and a vote."""

from oncozoo.models import CALIBRATION, NONE, SOME, About

ABOUT = About(
    summary="Survival from several tables: mRMR, a 1-D CNN each, and the vote of an LSTM and a GRU",
    inputs="one or more tables",
    tables=SOME,
    images=NONE,
    method=(
        "Each table was standardised, and its gaps filled from each feature's ten nearest "
        "features. In every inner fold, mRMR on discretised values selected features from wide "
        "tables, and a one-dimensional convolutional network was trained on each table. An LSTM "
        "and a GRU were trained on those networks' stacked out-of-fold hidden features, and their "
        "estimates were averaged.",
        *CALIBRATION,
    ),
    paper=(
        "A Hybrid Deep Learning Framework with Decision-Level Fusion for Breast Cancer Survival "
        "Prediction"
    ),
)
