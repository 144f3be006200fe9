import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from dasf.io.errors import InputError
from dasf.io.problem import Roles, prepare
from dasf.io.scaling import fit_matrix, fit_number
from dasf.io.table import from_arrays, from_frame
from tests.fixtures.tables import HEADER, changed, make_rows, with_cell

SOURCE, TARGET = make_rows(40, seed=0), make_rows(30, seed=1, shift=1)


def table(rows, origin="source.csv", **more):
    return from_frame(origin, pd.DataFrame(rows, columns=HEADER).assign(**more))


def settle(source=SOURCE, target=TARGET, **roles):
    source = table(source) if isinstance(source, list) else source
    target = table(target, "target.csv") if isinstance(target, list) else target
    roles = {"label": "kind", "id_column": "id", "text": ["note"]} | roles
    return prepare([source], target, Roles(**roles))


def features(problem, name):
    names = [column.name for column in problem.encoder.columns]
    pooled = sparse.vstack([problem.sources[0].X, problem.target.X]).toarray()
    return pooled[:, problem.encoder.spans[names.index(name)]]


def test_numbers_are_filled_and_scaled_over_both_domains():
    sizes = pd.to_numeric(pd.Series([row[1] for row in SOURCE + TARGET]))
    sizes = sizes.fillna(sizes.median())
    expected = (sizes - sizes.mean()) / sizes.std(ddof=0)
    np.testing.assert_allclose(features(settle(), "size")[:, 0], expected)


@pytest.mark.parametrize("unit", [1e-200, 1e-3, 1e200])
def test_a_long_tail_is_drawn_in_whatever_its_units(unit):
    values = np.random.default_rng(0).lognormal(0, 2, 500)
    expected = fit_number("x", values).features(values)
    assert np.abs(expected).max() < 5 < (values.max() - values.mean()) / values.std()
    scaled = values * unit
    np.testing.assert_allclose(fit_number("x", scaled).features(scaled), expected, atol=1e-9)


def test_text_and_counts_match_scikit_learns_tf_idf():
    expected = TfidfVectorizer(sublinear_tf=True).fit_transform(row[4] for row in SOURCE + TARGET)
    np.testing.assert_allclose(features(settle(), "note"), expected.toarray())
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.3, (30, 20)).astype(float))
    encoded = fit_matrix("x", counts).encode(from_arrays("X", counts), frozenset())
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    np.testing.assert_allclose(encoded.toarray(), expected.toarray())


def test_a_row_decodes_to_the_users_cells():
    problem = settle()
    _, size, dose, colour, note, _ = TARGET[0]
    decoded = problem.encoder.decode(problem.target.X[[0]])
    assert (decoded["size"], decoded["dose"]) == pytest.approx((float(size), float(dose)))
    assert (decoded["colour"], set(decoded["note"])) == (colour, set(note.split(", ")))


def test_types_are_not_guessed_again_from_a_later_file():
    codes = {"red": "1", "grün": "2", "blue": "3", "": ""}
    source = changed(SOURCE, "colour", codes.get)
    problem = settle(source, source, categorical=["colour"])
    later = table(changed(source, "colour", lambda text: text and text + ".0"))
    assert (problem.encoder.encode(later) != problem.target.X).nnz == 0
    with pytest.raises(InputError, match="row 1, column 'size': 'big' is not a number"):
        problem.encoder.encode(table(changed(source, "size", lambda _: "big")))


def test_a_spelling_named_as_missing_is_an_empty_cell():
    expected = features(settle(), "size")
    for text, option in (("n.d.", "N.D."), ("-999.0", "-999")):
        problem = settle(with_cell(SOURCE, 4, "size", text), missing=[option])
        np.testing.assert_array_equal(features(problem, "size"), expected)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (with_cell(SOURCE, 9, "size", "n.d."), "row 9, column 'size': 'n.d.' .*--missing"),
        (with_cell(SOURCE, 9, "size", "-inf"), "row 9, column 'size': '-inf' is not a finite"),
        (with_cell(SOURCE, 9, "size", "1e999"), "not a finite"),
        (with_cell(SOURCE, 9, "kind", "Pear"), "'pear' and 'Pear' .*--similar-labels"),
        (changed(SOURCE, "kind", lambda _: "pear"), "one class"),
        (changed(SOURCE, "kind", lambda _: ""), "no labels"),
        ([[*row[:5], row[2]] for row in SOURCE], "'kind' looks continuous"),
        ([[*SOURCE[0][:5], f"k{i}"] for i in range(501)], "501 classes and the limit is 500"),
        (
            [[*row[:3], f"c{i // 2}", *row[4:]] for i, row in enumerate(SOURCE * 251)],
            "more than 5,000 categories",
        ),
    ],
)
def test_an_unusable_source_is_refused_by_cause(source, message):
    with pytest.raises(InputError, match=f"source.csv: .*{message}"):
        settle(source)


def test_numbers_with_units_do_not_become_categories():
    source = changed(SOURCE, "dose", lambda text: f"{text}%")
    with pytest.raises(InputError, match="'dose' has 40 numbers with a unit"):
        settle(source, source)


def test_a_column_that_the_target_lacks_can_be_ignored():
    source = table(SOURCE, age=np.arange(40) % 7)
    with pytest.raises(InputError, match=r"target.csv: it lacks 'age'.*--ignore"):
        settle(source)
    assert (settle(source, ignore=["AGE"]).target.X != settle().target.X).nnz == 0


def test_labels_keep_their_spelling_and_rows_without_one_are_dropped():
    signs = changed(SOURCE, "kind", {"pear": "+1", "plum": "-1"}.get)
    part = settle(with_cell(with_cell(signs, 2, "kind", "?"), 3, "kind", " +1 ")).sources[0]
    assert part.labels[:3].tolist() == ["+1", "+1", "-1"]
    assert (part.unlabelled, part.table.rows[:3].tolist()) == (1, [1, 3, 4])
    assert settle(changed(SOURCE, "kind", {"pear": "none", "plum": "-"}.get)).classes.values == [
        "-",
        "none",
    ]


def test_similar_labels_are_merged_or_kept_as_asked():
    source = with_cell(SOURCE, 1, "kind", "Pear")
    assert settle(source, similar_labels="merge").classes.values == ["pear", "plum"]
    assert settle(source, similar_labels="keep").classes.values == ["Pear", "pear", "plum"]


def test_identifiers_and_columns_that_tell_the_files_apart_are_warned_of():
    source = table(SOURCE, board=1, day=np.arange(40) % 3, code=[f"s{i}" for i in range(40)])
    target = table(TARGET, board=2, day=np.arange(30) % 3 + 5, code="t")
    findings = settle(source, target, id_column=None).findings
    assert [" ".join(warning.split()[1:4]) for warning in findings.warnings] == [
        "'id' looks like",
        "'board' alone separates",
        "'day' alone separates",
        "'code' looks like",
    ]
    assert set(findings.left_out) == {"board", "code"}
    assert settle().findings.warnings == []


def test_labels_coded_otherwise_in_the_target_are_named():
    [warning] = settle(
        target=changed(TARGET, "kind", {"pear": "pear", "plum": "P"}.get)
    ).findings.warnings
    assert "labels that the source lacks, in 15 rows: 'P'" in warning


def test_labels_that_may_be_whole_measurements_are_warned_of():
    ages = [[*row[:-1], str(30 + i % 25)] for i, row in enumerate(SOURCE * 2)]
    [warning] = settle(ages, ages).findings.warnings
    assert "'kind' has 25 different numbers" in warning
