"""An LSTM on genes and a CNN on histology, with topologies and fusion set by ant lions."""

from oncozoo.models import ANY, CALIBRATION, About, Only

ABOUT = About(
    summary="Genes and histology: ALO shapes an LSTM and a CNN, and weighs their fusion",
    inputs="tables, images, or both",
    tables=ANY,
    images=ANY,
    method=(
        Only(
            "table",
            "Gene tables were standardised, joined and reduced to principal components, which an "
            "LSTM read. Any table of image features had a network of its own.",
        ),
        Only(
            "images",
            "Each set of images had a network of its own, and a sample's tiles were averaged.",
        ),
        "One search set each branch's hyperparameters. Where there were several branches, another "
        "weighed their estimates by their out-of-fold loss, over the branches that a patient has.",
        *CALIBRATION,
    ),
    paper="Multi-Modal Evolutionary Deep Learning Model for Ovarian Cancer Diagnosis",
)
