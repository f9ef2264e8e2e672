"""Gene selection by chaotic invasive weeds, then a dense network."""

from oncozoo.models import CALIBRATION, NONE, SOME, About, Only

ABOUT = About(
    summary="CIWO picks genes; an oracle tunes a dense network",
    inputs="a table (several are joined)",
    tables=SOME,
    images=NONE,
    method=(
        "Unlogged tables were logged, missing values replaced by the mean, flat genes dropped and "
        "the rest standardised. A swarm selected genes by the cross-validated error of a",
        Only("classes", "5-nearest-neighbour classifier,"),
        Only("survival quantity", "5-nearest-neighbour regression,"),
        "and a network with two hidden layers was trained on them with RMSprop.",
        *CALIBRATION,
    ),
    paper=(
        "Optimal Deep Learning Enabled Prostate Cancer Detection Using Microarray Gene Expression"
    ),
)
