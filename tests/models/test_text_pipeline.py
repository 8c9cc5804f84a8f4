import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from gateway.models.linear import UNREADABLE, Linear, load_arrays, save_arrays
from gateway.models.text import Vocabulary, spellings, tags, terms

TEXTS = [
    "Black holes and black branes",
    "Quantum gravity near black holes",
    "Prime numbers in short intervals",
    "Gaps between primes",
    "Neural networks that learn to parse",
    "",
]


@pytest.mark.parametrize(
    "written", ["Schrödinger fields", 'SCHR\\"ODINGER field', "the Schro\u0308dinger\r\nﬁeld"]
)
def test_spellings_of_the_same_words_give_the_same_terms(written):
    assert terms(written).tolist() == terms("schrodinger field").tolist()


def test_terms_can_be_shown_as_the_words_that_gave_them():
    shown = spellings("The black holes")
    assert [shown[key] for key in terms("black hole")] == ["black", "holes", "black holes"]


def test_weights_are_those_of_sublinear_tf_idf():
    documents = [terms(text) for text in TEXTS]
    ours = Vocabulary.fit(documents).matrix(documents)
    theirs = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(documents)
    assert np.allclose(ours.toarray(), theirs.toarray())


def test_an_empty_vocabulary_knows_nothing():
    assert Vocabulary.fit([]).vector(tags(["Noether"])).columns.size == 0


def test_a_saved_model_scores_as_the_fitted_one(tmp_path):
    documents = [terms(text) for text in TEXTS]
    vocabulary = Vocabulary.fit(documents)
    svm = LinearSVC().fit(vocabulary.matrix(documents), [0, 0, 1, 1, 2, 2])
    fitted = Linear.from_dense(svm.coef_, svm.intercept_)
    save_arrays(tmp_path / "model.npz", vocabulary.arrays("text") | fitted.arrays("svm"))

    arrays = load_arrays(tmp_path / "model.npz")
    model, loaded = Linear.from_arrays(arrays, "svm"), Vocabulary.from_arrays(arrays, "text")
    for document in [*documents, terms("unheard-of black primes")]:
        vector = loaded.vector(document)
        expected = svm.decision_function(vocabulary.matrix([document]))[0]
        assert np.allclose(model.scores(vector), expected, atol=1e-6)
        assert np.allclose(model.weights_for(vector, 1), svm.coef_[1, vector.columns])


def test_a_cut_file_is_unreadable(tmp_path):
    path = tmp_path / "model.npz"
    save_arrays(path, {"numbers": np.arange(1000)})
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UNREADABLE):
        load_arrays(path)
