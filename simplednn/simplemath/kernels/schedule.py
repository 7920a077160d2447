"""Puts the steps of a graph in order, dropping those that nothing needs and merging element-wise ones into loops."""

from collections import Counter
from typing import NamedTuple

from .graph import Graph, Node, Product, Store
from .loops import COLUMN, ELEMENT, SCALAR, Result, Term


class Loop(NamedTuple):
    width: int
    terms: tuple[Term, ...]
    results: tuple[Result, ...]
    operands: list[Node]  # Loads and constants.


def _nodes(node: Node, found: dict[Node, None]) -> dict[Node, None]:
    """Every node under this one, in a repeatable order."""
    if node not in found:
        found[node] = None
        for source in node.inputs:
            _nodes(source, found)
    return found


def _writers(node: Node) -> list[Store | Product]:
    return [step for source in _nodes(node, {}) if source.buffer for step in source.buffer.writers]


def needed_for(nodes: list[Node]) -> dict[Node, None]:
    """Every node that these are computed from, also by way of memory."""
    everything: dict[Node, None] = {}
    waiting = list(nodes)
    while waiting:
        if (node := waiting.pop()) not in everything:
            everything |= _nodes(node, {})
            waiting += [step.left if isinstance(step, Product) else step.node for step in _writers(node)]
    return everything


def _assignments(graph: Graph, others: list[Node]) -> list[Store]:
    """The writes to arguments, which come last. If one could overwrite what another reads, they use copies."""
    everything = needed_for([*others, *graph.assigned.values()])
    sliced = any(
        node.buffer in graph.assigned and node.width != node.buffer.width for node in everything if node.buffer
    )
    direct = not sliced and len({buffer.width for buffer in graph.assigned}) == 1
    return [Store(node if direct else graph.copy(node), graph.load(buffer)) for buffer, node in graph.assigned.items()]


def schedule(graph: Graph, wanted: list[Node]) -> list[Loop | Product]:
    """The steps that leave the wanted loads in memory and make the graph's assignments."""
    last = _assignments(graph, wanted)
    needs: dict[Store | Product, list[Store | Product]] = {}

    def visit(step: Store | Product) -> None:
        if step not in needs:
            needs[step] = _writers(step.left if isinstance(step, Product) else step.node)
            for earlier in needs[step]:
                visit(earlier)

    roots = [*[step for node in wanted for step in _writers(node)], *last]
    for root in roots:
        visit(root)
    computed = [step.node for step in needs if isinstance(step, Store)]
    uses = Counter(computed + [source for node in needed_for(computed) for source in node.inputs])
    order: list[Loop | Product] = []
    done: set[Store | Product] = set()
    stored: dict[Node, Node] = {}

    def emit(step: Store | Product, assign: bool = False) -> None:
        for earlier in needs[step]:
            emit(earlier)
        if step in done:
            return
        if isinstance(step, Product):
            order.append(step)
            done.add(step)
            return
        ready = [other for other in needs if other not in done and done.issuperset(needs[other])]
        group = [s for s in ready if isinstance(s, Store) and s.node.width == step.node.width]
        group = [store for store in group if assign or store not in last]
        order.append(_merge(group, stored, uses))
        done.update(group)
        stored.update({s.node: s.target for s in group if s.how == "set" and s not in last and not s.node.buffer})

    for root in roots:
        for earlier in needs[root]:
            emit(earlier)
    widths = {store.node.width for store in last}
    for root in roots:
        if isinstance(root, Product) or (root not in last and (len(widths) > 1 or root.node.width not in widths)):
            emit(root)
    for root in last:
        emit(root, assign=True)
    return order


def _merge(group: list[Store], stored: dict[Node, Node], uses: Counter[Node]) -> Loop:
    width = group[0].node.width
    terms: list[Term] = []
    numbers: dict[Node, int] = {}
    operands: dict[Node, int] = {}

    def term(node: Node) -> int:
        node = stored.get(node, node)
        if node not in numbers:
            varies = SCALAR if node.width == 0 else ELEMENT if node.width == width else COLUMN
            if node.function == "constant" and node.start in (0, 1):
                new = Term("literal", (int(node.start),), varies)
            elif node.function in ("load", "constant"):  # Other constants are data, so new values need no new code.
                new = Term("load", (operands.setdefault(node, len(operands)),), varies)
            else:
                new = Term(node.function, tuple(map(term, node.inputs)), varies, uses[node] > 1)
            numbers[node] = len(terms)
            terms.append(new)
        return numbers[node]

    results = tuple(Result(term(s.node), operands.setdefault(s.target, len(operands)), s.how) for s in group)
    return Loop(width, tuple(terms), results, list(operands))
