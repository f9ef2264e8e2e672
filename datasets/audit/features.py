"""Which columns become features: not identifiers, outcomes or restatements of the label."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.audit import follow_up, label_copies
from oncozoo.datasets.audit.codes import is_serial
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.labelling.targets import Targets
from oncozoo.datasets.modalities import Table
from oncozoo.datasets.roles import vocabulary
from oncozoo.datasets.roles.id_columns import are_record_numbers, whole_numbers
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.roles.values import DATE, is_text, make_table, one_spelling
from oncozoo.datasets.words import counted, listed

IDENTIFIERS, OUTCOMES, RESTATING = "identifiers", "outcomes or follow-up", "restating the label"
_UNLISTED = "-"  # the reason for columns that have another use, such as the label
MOST_LISTED = 40  # columns that were kept, in the summary


@dataclass(frozen=True)
class Requests:
    """The columns that the user named, by their titles."""

    used: Collection[str]  # as the label, time or group
    drop: Collection[str]
    keep: Collection[str]
    label: str


class Screening:
    """Each column of a sheet, with the reason for leaving it out or with none."""

    def __init__(
        self, sheet: Sheet, rows: np.ndarray, targets: Targets, requests: Requests
    ) -> None:
        """`rows` has the sheet's row for each sample of `targets`, or -1."""
        self.sheet, self.sample_rows, self.label = sheet, rows, requests.label
        self.rows, self.targets = rows[rows >= 0], targets.take(np.flatnonzero(rows >= 0))
        self.forced = self.positions(requests.keep)
        self.reasons = np.full(len(sheet.titles), "", object)
        self.reasons[self.positions(requests.drop)] = "by --drop"
        self.reasons[self.positions(requests.used)] = _UNLISTED
        self.is_text = np.zeros(len(sheet.titles), bool)
        self.namesakes = vocabulary.namesakes(sheet.phrases, self.label) if sheet.headed else []
        self.warnings: list[str] = []
        self.leave(sheet.aside, _UNLISTED)
        if sheet.headed:
            self._by_titles()
        self._by_text()
        self._by_numbers()

    def positions(self, titles: Iterable[str]) -> list[int]:
        return [j for title in titles if (j := self.sheet.find(title)) is not None]

    def leave(self, columns: Iterable[int], reason: str) -> bool:
        """Leave these columns out, unless the user keeps them, and say if any was still in."""
        leaving = [j for j in columns if not self.reasons[j] and j not in self.forced]
        self.reasons[leaving] = reason
        return bool(leaving)

    def remaining(self, text: bool) -> np.ndarray:
        return np.flatnonzero((self.reasons == "") & (self.is_text == text))

    def _by_titles(self) -> None:
        sheet, stated = self.sheet, self.sheet.grid.stated
        is_empty = _empty_columns(sheet, self.rows)
        self.leave(
            np.flatnonzero(is_empty & names.matches(sheet.keys, names.ROW_NUMBER)), _UNLISTED
        )
        self.leave(self.positions(stated.outcomes), OUTCOMES)
        self.leave(self.positions(stated.bookkeeping), "bookkeeping")
        if stated.clinical is not False:  # a matrix of genes has no other columns
            self.leave(np.flatnonzero(names.matches(sheet.keys, names.IDENTIFIER)), IDENTIFIERS)
            self.leave(self._named_outcomes(), OUTCOMES)
            self.leave(np.flatnonzero(vocabulary.bookkeeping(sheet.phrases)), "bookkeeping")
        self.reasons[is_empty & (self.reasons == "")] = "empty"
        if "stage" in names.words(self.label):
            is_tnm = names.matches(sheet.keys, "[tnm]") & ({"t", "n", "m"} <= set(sheet.keys))
            self.leave(np.flatnonzero(vocabulary.staging(sheet.phrases) | is_tnm), RESTATING)

    def _named_outcomes(self) -> list[int]:
        """Outcome words apply to clinical columns, and not to a table's molecular scores."""
        sheet = self.sheet
        is_molecular = self._is_mostly_scores() and not sheet.grid.stated.clinical
        return vocabulary.outcomes(sheet.phrases, sheet.has_fractions & is_molecular)

    def _is_mostly_scores(self) -> bool:
        scores = self.sheet.has_fractions[self.reasons == ""]
        return bool(2 * scores.sum() >= len(scores))

    def _by_text(self) -> None:
        targets = self.targets
        for j in np.flatnonzero((self.sheet.word_counts > 0) & (self.reasons == "")).tolist():
            self.is_text[j] = is_text(self.sheet, j)
            text = one_spelling(self.sheet.text(j))[self.rows]
            filled = text[text != ""]
            if not self.is_text[j] and not set(map(str.lower, filled)) <= {"true", "false"}:
                continue
            if len(filled) and all(map(DATE.fullmatch, set(filled))):
                self.leave([j], "dates")
            elif _is_free_text(filled):
                self.leave([j], "identifiers or free text")
            elif targets.time is not None and follow_up.follows_status(text, targets.labels):
                self.leave([j], OUTCOMES)
            elif not targets.is_quantity:
                self._leave_if_restating(j, label_copies.text_restates, text)

    def _by_numbers(self) -> None:
        sheet, rows, targets = self.sheet, self.rows, self.targets
        whole = [j for j in sheet.whole_columns if not self.reasons[j]]
        if sheet.grid.stated.clinical is not False:
            self.leave(
                [j for j in whole if j in sheet.code_columns and _numbers_rows(sheet, j)],
                IDENTIFIERS,
            )
        columns = self.remaining(text=False)
        if targets.is_quantity:
            self.leave(label_copies.same_order(sheet, rows, targets.labels, columns), RESTATING)
            return
        for j in label_copies.constant_in_classes(sheet, rows, targets.labels, columns):
            self._leave_if_restating(j, label_copies.numbers_restate, sheet.numbers(j)[rows])
        # A gene such as ESR1 may well split ESR1_status: then the label was cut from it.
        for j in self.namesakes:
            if label_copies.classes_are_ranges(sheet.numbers(j)[rows], targets.labels):
                self.leave([j], RESTATING)
        if targets.time is not None:
            timed = follow_up.follow_time(sheet, rows, columns, targets.time, targets.labels)
            flags = [
                j
                for j in whole
                if not vocabulary.names_gene(sheet.titles[j])
                and follow_up.follows_status(sheet.text(j)[rows], targets.labels)
            ]
            self.leave([*timed, *flags], OUTCOMES)

    def _leave_if_restating(
        self, column: int, restates: label_copies.Test, values: np.ndarray
    ) -> None:
        """A mutation may truly agree with the class in nearly all patients, as IDH1 does."""
        title, labels = self.sheet.titles[column], self.targets.labels
        if not restates(values, labels, label_copies.NEARLY):
            return
        is_gene = vocabulary.names_gene(title) and column not in self.namesakes
        if is_gene and self.sheet.headed and not restates(values, labels, 1):
            self.warnings.append(
                f"kept {title}, which agrees with the label for nearly every sample. If the label "
                "was made from it, give it to --drop."
            )
        else:
            self.leave([column], RESTATING)

    @property
    def has_features(self) -> bool:
        return bool((self.reasons == "").any())

    def table(self) -> Table:
        """The features of every sample."""
        if not self.has_features:
            raise InputError(
                f"{self.sheet.name} has no feature left; "
                f"{' '.join(self.notes()) or 'it has only IDs and labels.'} Give it to --labels, "
                "or bring a column back with --keep."
            )
        numbers, texts = (self.remaining(text).tolist() for text in (False, True))
        return make_table(self.sheet, self.sample_rows, numbers, texts)

    def notes(self) -> list[str]:
        """What was left out and why, and the clinical columns that were kept."""
        titles, notes = names.strings(self.sheet.titles), []
        for reason in dict.fromkeys(self.reasons.tolist()):
            if reason not in ("", _UNLISTED):
                left = titles[self.reasons == reason]
                notes.append(
                    f"left out {counted(len(left), 'column')} ({reason}): {listed(left, 12)}."
                )
        if self.sheet.headed and len(kept := titles[self._clinical_columns()]):
            notes.append(f"kept {listed(kept, MOST_LISTED)}.")
        return notes + self.warnings

    def _clinical_columns(self) -> np.ndarray:
        """All features of a clinical or narrow table; of a wide one, those unlike its genes."""
        kept, clinical = np.flatnonzero(self.reasons == ""), self.sheet.grid.stated.clinical
        if clinical is False or not len(kept):
            return np.intersect1d(kept, self.forced).astype(int)
        are_genes = np.mean([vocabulary.names_gene(self.sheet.titles[j]) for j in kept[:50]]) > 0.9
        if clinical or (len(kept) <= MOST_LISTED and not are_genes):
            return kept
        is_whole = ~self.sheet.has_fractions[kept] & self._is_mostly_scores()
        return kept[self.is_text[kept] | (is_whole & (is_whole.sum() <= MOST_LISTED))]


def _numbers_rows(sheet: Sheet, column: int) -> bool:
    text = sheet.text(column)
    numbers = whole_numbers(text := text[text != ""])
    return numbers is not None and (is_serial(numbers) or are_record_numbers(sheet, text))


def _is_free_text(filled: np.ndarray) -> bool:
    """Whether most samples have a value of their own. In a small cohort categories may too."""
    share = 0.9 if len(filled) < 100 else 0.5
    return len(filled) >= 6 and len(set(filled)) > share * len(filled)


def _empty_columns(sheet: Sheet, rows: np.ndarray) -> np.ndarray:
    """Which columns have no value in these rows."""
    columns = np.flatnonzero(sheet.cells.word_counts(sheet.rows[rows])[sheet.columns] == 0)
    for start in range(0, len(rows), 64):
        if not len(columns):
            break
        columns = columns[np.isnan(sheet.gather(rows[start : start + 64], columns)).all(axis=0)]
    is_empty = np.zeros(len(sheet.titles), bool)
    is_empty[columns] = True
    return is_empty
