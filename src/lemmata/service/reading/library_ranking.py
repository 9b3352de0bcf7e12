"""What a search of the library matches, and in which order.

A declaration has a cost of its own, which grows with the length of its name. Each way to match a query adds a cost.
The answer is the declarations with the least sum.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from operator import itemgetter

from lemmata.lean.declarations import Declared
from lemmata.service.reading import terms
from lemmata.store.library_index import Column, Condition, LibraryIndex, cost_of, last_part
from lemmata.store.text_index import stems_of

_Query = Callable[[], list[int]]
_WORD_COST = 6
_DEPRECATED_COST, _INSTANCE_COST, _MACHINERY_COST, _NICHE_COST = 80, 30, 50, 15
_MACHINERY = re.compile(r"(?:^|\.)(?:Lean|Tactic|Meta|Linter|Internal|Grind|Omega|Impl|Raw|Util|Simproc)(?:\.|$)")
_NICHE = re.compile(r"Std\.|U?Int\d|[IU]Size|BitVec|Float")
_INSTANCE = re.compile(r"(?:^|\.)inst[A-Z_]")
_HELPER = re.compile(r"(?:^|\.)inst[A-Z][^.]*\.|\.(?:formatter|parenthesizer)$")
"""What `deriving` and the syntax commands declare on the side."""
_WORD_START = re.compile(r"[._]|[a-z][A-Z]")
_SENTENCE_END = re.compile(r"\.\s|\n\n")
_NAME: list[Column] = ["name"]
_SUMMARY: list[Column] = ["name", "summary"]
_ANYWHERE: list[Column] = ["name", "summary", "doc", "type"]
_FILLERS = frozenset(terms.words_in("a an the of is are in to for and or that with on by if its it be as from"))
_ABBREVIATIONS = """
    absolute:abs addition:add sum:add plus:add antisymmetric:antisymm associative:assoc cardinality:card
    commutative:comm complement:compl composition:comp concatenation:append congruence:congr derivative:deriv
    determinant:det difference:sub distributive:distrib divides:dvd divisible:dvd divisor:dvd division:div equal:eq
    equivalence:equiv exponential:exp extensionality:ext greater:gt greater:ge identity:id infimum:inf injective:inj
    integer:int intersection:inter inverse:inv irreflexive:irrefl less:lt less:le logarithm:log maximum:max member:mem
    membership:mem minimum:min minus:sub modulo:mod monotone:mono monotonicity:mono multiplication:mul natural:nat
    negation:neg negative:neg nonnegative:nonneg permutation:perm positive:pos power:pow predecessor:pred product:mul
    product:prod rational:rat reflexive:refl remainder:mod square:sq subtraction:sub successor:succ supremum:sup
    symmetric:symm symmetry:symm transitive:trans
"""
"""English words, and how the library's names spell them."""


@lru_cache(maxsize=2**16)
def _terms_of_part(part: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms.terms_in(part)))


def _terms_of_name(name: str) -> list[str]:
    return [term for part in name.replace(".", "_").split("_") for term in _terms_of_part(part)]


@lru_cache(maxsize=2**16)
def _terms_of_constant(name: str) -> str:
    words = [] if _INSTANCE.search(name) else _terms_of_name(name)
    return " ".join([terms.of_constant(name), *words]) if name else ""


def split(name: str, doc: str, constants: Sequence[str]) -> tuple[str, str, str, str]:
    """Returns the terms of a declaration's name, of its docstring's first sentence, of the rest, and of its type."""
    summary, rest = [*_SENTENCE_END.split(doc, maxsplit=1), ""][:2]
    return (
        " ".join(_terms_of_name(name)),
        " ".join(terms.terms_in(summary)) if summary else "",
        " ".join(terms.words_in(rest)) if rest else "",
        " ".join(map(_terms_of_constant, constants)),
    )


def is_generated(declared: Declared) -> bool:
    return declared.is_generated or (not declared.doc and bool(_HELPER.search(declared.name)))


def cost(module: str, declared: Declared) -> int:
    """Returns a declaration's own cost. Short names and simple types come first, and what few proofs use last."""
    name = declared.name
    total = len(name) // 2 + _WORD_COST * len(_WORD_START.findall(name)) + min(len(declared.constants), 30) // 3
    if declared.is_deprecated:
        total += _DEPRECATED_COST
    if _INSTANCE.search(name):
        total += _INSTANCE_COST
    if _MACHINERY.search(name) or (declared.kind != "theorem" and _MACHINERY.search(module)):
        total += _MACHINERY_COST
    elif _NICHE.match(name):
        total += _NICHE_COST
    return total


@cache
def _abbreviations() -> dict[str, list[str]]:
    by_stem: dict[str, list[str]] = {}
    for pair in _ABBREVIATIONS.split():
        word, short = pair.split(":")
        by_stem.setdefault(stems_of([word])[0], []).append(short)
    return by_stem


def _having(columns: list[Column], words: Iterable[str]) -> list[Condition]:
    return [Condition(columns, [word]) for word in words]


def _meaning(columns: list[Column], words: Iterable[str]) -> list[Condition]:
    """Returns a condition for each word, which the word or its abbreviation meets."""
    known = _abbreviations()
    return [
        Condition(columns, [word, *(short for stem in stems_of([word]) for short in known.get(stem, []))])
        for word in words
    ]


def _is_constant(index: LibraryIndex, token: str) -> bool:
    """Returns whether a token is taken for a constant, as `Nat.gcd` and `List` are, and `max` is not."""
    return ("." in token or token[0].isupper()) and any(row.kind != "theorem" for row in index.rows(index.named(token)))


def _ways(index: LibraryIndex, text: str, constants: Sequence[str], limit: int) -> Iterator[tuple[int, _Query]]:
    """Yields, for each way to match, its cost and a query for its best declarations."""
    tokens = list(dict.fromkeys(text.split()))
    required = _having(["type"], map(terms.of_constant, constants))

    def matching(*conditions: Condition) -> _Query:
        return partial(index.matching, [*conditions, *required], limit)

    words = terms.query_words(text)
    is_name = len(tokens) == 1 and bool(_WORD_START.search(tokens[0]))
    if not constants:
        yield -1000, partial(index.named, text.strip())
        for name in dict.fromkeys(separator.join(tokens) for separator in "._"):
            yield -30, partial(index.ending_in, name, limit)
        # A plain word inside another, as `ring` is in `String`, is seldom what was meant.
        yield (5 if is_name else 45), partial(index.containing, tokens, limit, start_words=True)
        yield (35 if is_name else 90), partial(index.containing, tokens, limit)
    if named := [token for token in tokens if _is_constant(index, token)]:
        in_type = _having(["type"], map(terms.of_constant, named))
        others = terms.words_in(" ".join(token for token in tokens if token not in named))
        last_parts = terms.words_in(" ".join(map(last_part, named)))
        yield -10, matching(*in_type, *_meaning(_NAME, others), *_having(_NAME, last_parts))
        yield 10, matching(*in_type, *_meaning(_NAME, others))
        if others:
            yield 50, matching(*in_type, *_meaning(_ANYWHERE, others))
    # The words of a name count for less in another order.
    added = 20 if is_name else 0
    yield 15 + added, matching(*_having(_NAME, words))
    if words := [word for word in words if word not in _FILLERS] or words:
        yield 20 + added, matching(*_meaning(_NAME, words))
        yield 40 + added, matching(*_meaning(_SUMMARY, words))
        yield 75 + added, matching(*_meaning(_ANYWHERE, words))


def best(index: LibraryIndex, text: str, constants: Sequence[str], limit: int) -> list[int]:
    """Returns the best matches, the best first. A longer list begins with the shorter."""
    costs: dict[int, int] = {}
    for added, query in sorted(_ways(index, text, constants, limit), key=itemgetter(0)):
        if sum(total < added for total in costs.values()) >= limit:
            break  # the list is full of better ones than this way can give
        for id in query():
            costs.setdefault(id, added + cost_of(id))
    return sorted(costs, key=lambda id: (costs[id], id))[:limit]


def near(index: LibraryIndex, name: str) -> list[int]:
    """Returns the declarations that may have been meant, in no order."""
    last = name.rpartition(".")[2]
    ids = index.ending_in(last, 20) + index.neighbours(name, 40)
    # A slip spoils one end of a name, and leaves the other.
    for part in (name, name[: len(name) * 2 // 3], name[len(name) // 3 :], last[len(last) // 2 :]):
        ids += index.containing([part], 30)
    if words := terms.words_in(name)[: terms.MAX_WORDS]:
        ids += index.matching(_having(_NAME, words), 20)
    return list(dict.fromkeys(ids))


def closest(name: str, candidates: Iterable[str], count: int) -> list[str]:
    """Returns the candidates that are most like a name, if they are like it at all."""
    words, last = sorted(terms.words_in(name)), last_part(name)

    def likeness(candidate: str) -> float:
        ratio = difflib.SequenceMatcher(None, name.casefold(), candidate.casefold()).ratio()
        has_same_parts = last_part(candidate) == last or sorted(terms.words_in(candidate)) == words
        return 0.75 + ratio / 4 if has_same_parts else ratio

    scored = sorted((-likeness(candidate), candidate) for candidate in set(candidates))
    return [candidate for score, candidate in scored[:count] if score <= -0.65]
