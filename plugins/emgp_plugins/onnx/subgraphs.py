"""Turns the marks that control.py leaves in a flat graph into `If` and `Loop` nodes."""

from __future__ import annotations

from collections.abc import Sequence

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper

Names = Sequence[str]

_MARKS = "emgp"  # their domain


def nest(model: ModelProto) -> None:
    """Rewrites the model in place. An inner body ends first, so it is the first to be nested."""
    graph = model.graph
    marked, nested = list(graph.node), _Nested({v.name: v.type for v in graph.value_info})
    last_read = {name: place for place, node in enumerate(marked) for name in node.input}
    last_read |= {port.name: len(marked) for port in graph.output}
    for place, node in enumerate(marked):
        if node.op_type == "Choose":
            nested.add_branch(node, {name for name, last in last_read.items() if last > place})
        elif node.op_type == "Leave":
            nested.add_loop(node)
        else:
            nested.nodes.append(node)
    ports = graph.input, graph.output
    graph.CopyFrom(helper.make_graph(nested.nodes, graph.name, *ports, graph.initializer))
    standard = [opset for opset in model.opset_import if opset.domain != _MARKS]
    del model.opset_import[:]
    model.opset_import.extend(standard)


class _Nested:
    """The `nodes` so far, in their order."""

    def __init__(self, types: dict[str, TypeProto]) -> None:
        self._types = types
        self.nodes: list[NodeProto] = []

    def add_branch(self, choose: NodeProto, needed: set[str]) -> None:
        """Moves into the branch each node that gives nothing which is `needed` elsewhere."""
        condition, *values = choose.input
        chosen, others = values[: len(choose.output)], values[len(choose.output) :]
        needed = needed | {condition, *others}
        inside, outside = [], []
        for node in reversed(self.nodes):
            if node.domain != _MARKS and needed.isdisjoint(node.output):
                inside.append(node)
            else:
                outside.append(node)
                needed |= _reads(node)
        bodies = {
            "then_branch": self._body(
                f"{choose.output[0]}/then", inside[::-1], [], chosen, choose.output
            ),
            "else_branch": self._body(f"{choose.output[0]}/else", [], [], others, choose.output),
        }
        self.nodes = [*outside[::-1], helper.make_node("If", [condition], choose.output, **bodies)]

    def add_loop(self, leave: NodeProto) -> None:
        """Moves into the loop each node that depends on its index or on a value that it changes."""
        index, entered, turned = leave.input[0], leave.input[1::2], leave.input[2::2]
        start = next(place for place, node in enumerate(self.nodes) if index in node.output)
        enter, rest = self.nodes[start], self.nodes[start + 1 :]
        firsts = dict(zip(enter.output, enter.input, strict=True))
        varying, inside, outside = {index, *entered}, [], []
        unchanged = set(turned).union(*map(_reads, rest)) - varying
        copies = [_copy(first, name) for name, first in firsts.items() if name in unchanged]
        for node in rest:
            if varying.isdisjoint(_reads(node)):
                outside.append(node)
            else:
                inside.append(node)
                varying.update(node.output)
        goes_on = f"{index}/goes_on"
        self._types[goes_on] = helper.make_tensor_type_proto(TensorProto.BOOL, [])
        carried = [goes_on, *entered]
        body = self._body(f"{index}/body", inside, [index, *carried], [goes_on, *turned], carried)
        inputs = [firsts[index], "", *(firsts[name] for name in entered)]
        loop = helper.make_node("Loop", inputs, leave.output, body=body)
        self.nodes = [*self.nodes[:start], *copies, *outside, loop]

    def _body(
        self, name: str, nodes: list[NodeProto], inputs: Names, results: Names, like: Names
    ) -> GraphProto:
        """A subgraph may read any value around it, but must make each of its outputs itself."""
        copies = [_copy(result, f"{name}/{place}") for place, result in enumerate(results)]
        ports = [helper.make_value_info(port, self._types[port]) for port in inputs]
        outputs = [
            helper.make_value_info(copy.output[0], self._types[model])
            for copy, model in zip(copies, like, strict=True)
        ]
        return helper.make_graph([*nodes, *copies], name, ports, outputs)


def _copy(source: str, target: str) -> NodeProto:
    return helper.make_node("Identity", [source], [target])


def _reads(node: NodeProto) -> set[str]:
    inner = (inner for attribute in node.attribute for inner in attribute.g.node)
    return set(node.input).union(*map(_reads, inner))
