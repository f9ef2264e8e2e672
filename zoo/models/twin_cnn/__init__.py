"""TwinCNN: breast histology and mammograms, with BEOSA feature selection and probability fusion."""

from oncozoo.models import CALIBRATION, LESION_METHOD, NONE, About, Only

ABOUT = About(
    summary="Breast histology and mammograms: two CNNs, BEOSA feature selection and fusion",
    inputs="images named histology, mammogram, or both",
    tables=NONE,
    images=range(1, 3),
    method=(
        "Each modality had a convolutional network of its own, whose pooled features were "
        "selected by a binary search and",
        Only("classes", "classified by a softmax layer."),
        Only("survival quantity", "scored by a linear layer."),
        "Nearest neighbours, a random forest, a multilayer perceptron and a decision tree were "
        "scored on the same features.",
        Only(
            "several",
            "For patients with both modalities, the two branches' estimates were averaged, with a "
            "weight fitted on validation patients who had both.",
        ),
        *CALIBRATION,
    ),
    lesion_method=LESION_METHOD,
    paper=(
        "A twin convolutional neural network with hybrid binary optimizer for multimodal breast "
        "cancer digital image classification"
    ),
)
