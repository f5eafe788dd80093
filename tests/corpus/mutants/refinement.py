"""Whether all that can be seen of a block after a rewrite is allowed by the block before it."""

from typing import NamedTuple

import z3

from . import effects
from .encoding import Basis, Side, is_transparent
from .lanes import NEVER, Bits, Lane, Shape, Truth, Undecided, either
from .traces import Node, Rewrite

# In z3's own units of work, so that an answer does not depend on the machine's speed.
SOLVER_LIMIT = 400_000


class Question(NamedTuple):
    # The two sides' lanes, which the same observer sees.
    lanes: list[tuple[Shape, Lane, Lane]]
    before: Basis
    after: Basis


class Oracle:
    """For one recorded rewrite and its mutants, which all start from the same graph."""

    def __init__(self, rewrite: Rewrite) -> None:
        before = rewrite.before
        self.partners = pair_observers(rewrite)
        kept = {old.id for old in self.partners.values()}
        # A load that has gone may have been shown to equal something, by reasoning about memory.
        self.before = Side(before, rewrite.function, {}, {number for number in before.live if number not in kept})
        self.origins = {number: (old, before) for number, old in self.partners.items()}

    def refines(self, rewrite: Rewrite) -> bool:
        """Raises Undecided."""
        after, changed = (Side(rewrite.after, rewrite.function, self.origins, set()), changed_nodes(rewrite))
        pairs = [(old, rewrite.after.nodes[new]) for new, old in self.partners.items() if new in changed]
        olds = [self.before.site(old) for old, _ in pairs]
        after.terms = {number: terms for number, terms in self.before.terms.items() if number not in changed}
        known, unknown = [], []
        for (_, node), (old, old_basis) in zip(pairs, olds, strict=True):
            new, new_basis = after.site(node)
            has_role = effects.role(node, rewrite.after)
            look = effects.sights if has_role else effects.all_operands
            lanes = []
            for was, now in zip(look(old), look(new), strict=True):
                seen = map(new.settle, new.regroup(now.lanes, was.shape.width))
                lanes += [(was.shape, *pair) for pair in zip(was.lanes, seen, strict=True)]
            bases = old_basis.with_own(old), new_basis.with_own(new)
            (known if has_role else unknown).append(Question(lanes, *bases))
        if unknown and not answer(unknown):
            raise Undecided("unknown node")
        return not known or answer(known)


def pair_observers(rewrite: Rewrite) -> dict[int, Node]:
    """For each node after the rewrite that the oracle cannot see through, the one that it was before."""
    before, after = rewrite.before, rewrite.after
    forerunners = {new.node: old.node for old, new in rewrite.replaced if before.type_of(old) == "ch"}
    partners = {}
    for node in after.live.values():
        if not node.operands or is_transparent(node, after):
            continue
        old, role = (before.live.get(node.id) or before.live.get(forerunners.get(node.id)), effects.role(node, after))
        if old is None or role != effects.role(old, before) or not (role or is_alike(old, node, rewrite)):
            raise Undecided("memory" if "ch" in node.types else "unknown node")
        partners[node.id] = old
    kept = {old.id for old in partners.values()}
    for old in before.live.values():
        is_effect = "ch" in old.types and old.operands and not is_transparent(old, before)
        if is_effect and old.id not in kept and old.op not in ("load", "CopyFromReg"):
            raise Undecided("memory")
    return partners


def is_alike(old: Node, new: Node, rewrite: Rewrite) -> bool:
    same_types = list(map(rewrite.before.type_of, old.operands)) == list(map(rewrite.after.type_of, new.operands))
    return same_types and old._replace(operands=()) == new._replace(operands=())


def changed_nodes(rewrite: Rewrite) -> set[int]:
    """Those that are new or different, or have an operand whose terms may be."""
    changed, passing_on = set(), set()
    for node in rewrite.after.live.values():
        is_new = rewrite.before.live.get(node.id) != node
        if is_new or any(operand.node in passing_on for operand in node.operands):
            changed.add(node.id)
            if is_new or is_transparent(node, rewrite.after):
                passing_on.add(node.id)
    return changed


def answer(questions: list[Question]) -> bool:
    """Whether, for all inputs and all choices after the rewrite, some choices before it give the same."""
    lanes = [lane for question in questions for lane in question.lanes]
    before, after = (Basis.of([it.before for it in questions]), Basis.of([it.after for it in questions]))
    wrong = violation(lanes, before, after)
    # For a proof it is enough that a choice which both sides have is made alike. Quantifiers are the last resort.
    only_before = [bits for name, bits in before.choices.items() if name not in after.choices]
    for formula in [wrong, z3.ForAll(only_before, wrong)] if only_before else [wrong]:
        model = solve(formula)
        if model is None:
            return True
        if is_counterexample(model, lanes, before, after):
            return False
    raise Undecided("unknown node" if before.unknowns or after.unknowns else "undef")


def violation(lanes: list[tuple[Shape, Lane, Lane]], before: Basis, after: Basis) -> Truth:
    faults = [after.undefined_behaviour]
    for shape, was, now in lanes:
        differs = NEVER if was.undef else was.bits != now.bits
        if shape.is_float:
            both_nan = z3.And([z3.fpIsNaN(z3.fpBVToFP(lane.bits, shape.float_sort)) for lane in (was, now)])
            differs = z3.And(differs, z3.Not(both_nan))
        faults.append(z3.And(z3.Not(was.poison), either(now.poison, differs)))
    return z3.And(z3.Not(before.undefined_behaviour), either(*faults))


def is_counterexample(model: z3.ModelRef, lanes: list[tuple[Shape, Lane, Lane]], before: Basis, after: Basis) -> bool:
    """Whether the model's inputs show a fault whatever is chosen before, and whatever the unknown nodes give."""
    unknowns = [lane.bits for lane in (before.unknowns | after.unknowns).values()]
    # An unknown node that the rewrite took away may have passed on the poison of what replaces it.
    unknowns += [lane.poison for name, lane in before.unknowns.items() if name not in after.unknowns]
    if not before.choices and not unknowns:
        return True
    apart = [(bits, z3.BitVec(f"earlier {name}", bits.size())) for name, bits in before.choices.items()]
    *terms, undefined = renamed([term for _, was, _ in lanes for term in was[:2]] + [before.undefined_behaviour], apart)
    earlier = zip(lanes, terms[::2], terms[1::2], strict=True)
    lanes = [(shape, Lane(bits, poison, was.undef), now) for (shape, was, now), bits, poison in earlier]
    wrong = violation(lanes, before._replace(undefined_behaviour=undefined), after)
    # With the variables that stay free bound, the model fills in just the rest.
    excused = z3.Exists(unknowns + [bits for _, bits in apart], z3.Not(wrong))
    return solve(model.eval(excused, model_completion=True)) is None


def renamed(terms: list[z3.ExprRef], pairs: list[tuple[Bits, Bits]]) -> list[z3.ExprRef]:
    """One substitution for all, because they share most of their parts."""
    bundle = z3.Function("bundle", *(term.sort() for term in terms), z3.BoolSort())
    return z3.substitute(bundle(*terms), *pairs).children()


def solve(formula: Truth) -> z3.ModelRef | None:
    solver = z3.Solver()
    solver.set(rlimit=SOLVER_LIMIT)
    solver.add(formula)
    outcome = solver.check()
    if outcome == z3.unknown:
        raise Undecided("solver limit")
    return solver.model() if outcome == z3.sat else None
