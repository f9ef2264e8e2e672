"""An LSTM on genes and a CNN on histology, with topologies and fusion set by ant lions."""

from oncozoo.models import ANY, About

ABOUT = About(
    summary="Genes and histology: ALO shapes an LSTM and a CNN, and weighs their fusion",
    inputs="tables, images, or both",
    tables=ANY,
    images=ANY,
    method=(
        "Gene tables were standardised, joined and reduced to principal components, which an "
        "LSTM classified. Each set of images, or table of image features, had a classifier of its "
        "own, and a sample's tiles were averaged. One search set each branch's hyperparameters. "
        "Another weighed the branches' probabilities by their out-of-fold log loss, over the "
        "branches that a patient has."
    ),
    paper="Multi-Modal Evolutionary Deep Learning Model for Ovarian Cancer Diagnosis",
)
