"""Sample names whose projects specify where the patient and the kind of tissue stand."""

import re
from typing import NamedTuple

# Project, site or disease, and participant; then the sample type, which TCGA and TARGET share.
# R writes dots in place of the dashes.
_GDC = re.compile(
    r"(?:^|[^A-Z])(?:(TCGA)[-._](\w\w)[-._]([A-Z0-9]{4})|(TARGET)[-._](\d\d)[-._]([A-Z0-9]{6}))"
    r"(?![A-Z0-9])(?:[-._](\d\d)(?:[A-Z]\b|[A-Z]_|\b))?"
)
_GDC_NORMAL_TYPES = range(10, 30)  # normal tissue and controls; 01 to 09 are tumours
_MSK = re.compile(r"P[-.](\d{7})(?:[-.]([TN])\d\d[-.]\w+)?")
_GTEX = re.compile(r"GTEX[-.]([A-Z0-9]{4,5})(?:[-.].*)?")


class Barcode(NamedTuple):
    """What a sample's name says."""

    patient: str
    specimen: str = ""  # the patient and the sample type, as TCGA-04-1331-01; "" if not given
    normal: bool = False  # normal tissue of a patient who has a tumour

    @property
    def site(self) -> str:
        """The hospital that sent the tissue. Only TCGA's barcodes give it."""
        return self.patient[5:7] if self.patient.startswith("TCGA-") else ""


def read_barcode(name: str) -> Barcode | None:
    """The patient in a TCGA, TARGET, MSK-IMPACT or GTEx name.

    Args:
        name: A sample ID or a file name.

    Returns:
        What the barcode says, or None if the name holds none.

    Example:
        >>> read_barcode("TCGA.04.1331.11A")
        Barcode(patient='TCGA-04-1331', specimen='TCGA-04-1331-11', normal=True)
    """
    name = name.upper()
    if match := _GDC.search(name):
        *fields, sample_type = match.groups()
        patient = "-".join(filter(None, fields))
        if sample_type is None:
            return Barcode(patient)
        return Barcode(patient, f"{patient}-{sample_type}", int(sample_type) in _GDC_NORMAL_TYPES)
    if match := _MSK.fullmatch(name):
        return Barcode(f"P-{match[1]}", normal=match[2] == "N")
    if match := _GTEX.fullmatch(name):
        return Barcode(f"GTEX-{match[1]}")
    return None
