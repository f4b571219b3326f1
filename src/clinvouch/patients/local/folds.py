"""Folds that never divide a patient."""

import numpy as np
from numpy.typing import NDArray

Split = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The rows to train on, and those to test."""


def split_by_subject(subjects: NDArray[np.int64], classes: NDArray[np.int64], count: int) -> list[Split]:
    fold = folds_by_subject(subjects, classes, count)
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)]


def folds_by_subject(subjects: NDArray[np.int64], classes: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    """Each row's fold. Patients are dealt, largest first, to the fold that most lacks their classes."""
    _, subject_of = np.unique(subjects, return_inverse=True)
    shares = np.zeros((subject_of.max() + 1, classes.max() + 1))
    np.add.at(shares, (subject_of, classes), 1 / np.bincount(classes)[classes])
    shuffled = np.random.default_rng(0).permutation(len(shares))
    held, fold_of = np.zeros((count, shares.shape[1])), np.empty(len(shares), np.intp)
    for subject in shuffled[np.argsort(-shares.sum(axis=1)[shuffled], kind="stable")]:
        fold_of[subject] = np.lexsort((held.sum(axis=1), held @ shares[subject]))[0]
        held[fold_of[subject]] += shares[subject]
    return fold_of[subject_of]
