"""The exported RTL, with its packages and wrapper, keeps to what Vivado's synthesis supports.

Yosys's front end, slang, elaborates it, and these rules read the tree. They list what is allowed,
so check any new construct against the tables in AMD's UG901 (2022.1) before adding it here.
"""

import json
import re

import pytest

from tools import rtl

ELABORATE = (
    "read_slang --threads 1 -D SYNTHESIS --top {top} --dump-ast --ast-compilation-only -f sources.f"
)

# In slang's names.
DECLARATIONS = """
    Attribute CompilationUnit ContinuousAssign EnumType EnumValue FormalArgument GenerateBlock
    GenerateBlockArray Genvar Instance InstanceBody Net NetType Package Parameter Port
    ProceduralBlock Root StatementBlock Subroutine TypeAlias TypeParameter Variable WildcardImport
"""
STATEMENTS = """
    Block Case Conditional ExpressionStatement ForLoop List Return SignalEvent Timed
    VariableDeclaration
"""
EXPRESSIONS = """
    Assignment BinaryOp Call Concatenation ConditionalOp Conversion DataType ElementSelect
    EmptyArgument HierarchicalValue IntegerLiteral LValueReference MemberAccess NamedValue
    RangeSelect Replication SimpleAssignmentPattern StringLiteral StructuredAssignmentPattern
    UnaryOp UnbasedUnsizedIntegerLiteral
"""
ALLOWED = {
    "kind": set((DECLARATIONS + STATEMENTS + EXPRESSIONS).split()),
    "procedureKind": {"AlwaysComb", "AlwaysFF"},
    "subroutineKind": {"Function"},
    "blockKind": {"Sequential"},
}

# These depend on types and parameters alone. UG901 lists others, such as $countones, but Vivado is
# reported to refuse them on a signal.
SYSTEM_FUNCTIONS = {"$bits", "$clog2"}

# A DSP48E1 multiplies 25 bits by 18, and Vivado spends more of them on wider operands.
DSP_BITS = [18, 25]
# The first presets' requantizer leaves it to synthesis to share an int32 sum between two.
WIDER_PRODUCTS = {("ferrule_rescale", (17, 32))}


def nodes_in(tree, module=None):
    """Each node, with the name of its module or package."""
    if isinstance(tree, dict):
        if tree.get("kind") in ("InstanceBody", "Package"):
            module = tree["name"]
        yield module, tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes_in(child, module)


def address_of(reference):
    """A reference is a declaration's address and then its name."""
    return int(reference.split()[0])


class Design:
    def __init__(self, sources, top, folder):
        rtl.run_yosys(ELABORATE.format(top=top), sources, folder)
        log = (folder / "yosys.log").read_text()
        tree, _ = json.JSONDecoder().raw_decode(log, log.index("{\n"))
        self.nodes = list(nodes_in(tree))
        self.declared = {node["addr"]: node for _, node in self.nodes if "addr" in node}
        loops = (node for _, node in self.nodes if node.get("kind") == "ForLoop")
        self.counters = {loop["stopExpr"]["left"].get("symbol") for loop in loops}

    def signals_in(self, tree):
        """The references to anything that isn't a constant once loops are unrolled."""
        names = (node for _, node in nodes_in(tree) if "symbol" in node and "constant" not in node)
        return {
            symbol
            for symbol in {node["symbol"] for node in names} - self.counters
            if self.declared[address_of(symbol)]["kind"] not in ("Parameter", "EnumValue")
        }

    def bits_of(self, expression):
        """Leaving out any that merely extend it."""
        name = expression["type"]
        while name[0].isdigit():
            name = self.declared[address_of(name)]["target"]
        vector = re.fullmatch(r"(?:logic|bit)(?: signed)?\[(\d+):0\]", name)
        bits = int(vector[1]) + 1 if vector else {"int": 32}[name]
        if expression["kind"] == "Conversion":
            return min(bits, self.bits_of(expression["operand"]))
        return bits

    def products(self):
        """For each product of two signals, its module and its operands' widths, lesser first."""
        return {
            (module, tuple(sorted(map(self.bits_of, (node["left"], node["right"])))))
            for module, node in self.nodes
            if node.get("op") == "Multiply"
            and self.signals_in(node["left"])
            and self.signals_in(node["right"])
        }

    def faults_of(self, node):
        for key, allowed in ALLOWED.items():
            if key in node and node[key] not in allowed:
                yield f"uses {node[key]}"
        kind = node.get("kind")
        called = node["subroutine"] if kind == "Call" else ""
        if called and not called[0].isdigit() and called not in SYSTEM_FUNCTIONS:
            yield f"calls {called}"
        if called == "$clog2" and self.signals_in(node):
            yield "calls $clog2 on a signal"
        if node.get("op") in ("Divide", "Mod", "Power") and self.signals_in(node["right"]):
            yield f"uses {node['op']} by a signal"
        if kind == "ForLoop" and self.signals_in(node["stopExpr"]):
            yield "loops to a bound that isn't constant"
        if kind == "Subroutine":
            own = {inner.get("addr") for _, inner in nodes_in(node)}
            for signal in self.signals_in(node):
                if address_of(signal) not in own:
                    yield f"reads {signal.split()[1]} in {node['name']}, not as an argument"

    def faults(self):
        found = {f"{module} {text}" for module, node in self.nodes for text in self.faults_of(node)}
        for module, (lesser, greater) in self.products() - WIDER_PRODUCTS:
            if lesser > DSP_BITS[0] or greater > DSP_BITS[1]:
                found.add(f"{module} multiplies {greater} bits by {lesser}")
        return found


@pytest.mark.parametrize("target", ["small", "pynq-z2", "kv260", "pynq-z2-plus", "kv260-plus"])
def test_the_exported_rtl_keeps_to_the_subset(ferrule, tmp_path, target):
    folder = tmp_path / "hardware"
    ferrule("export", "--target", target, "-o", folder)
    sources = [folder / name for name in (folder / "files.f").read_text().split()]
    design = Design(sources, "ferrule_top", tmp_path)
    is_plus = target.endswith("plus")
    first_only = {"dot_tree", "reduce", "table_buffer", "vector_unit"}
    plus_only = {"curve", "curve_buffer", "dot_cascade", "pair_array", "pair_reduce", "pairs"}
    plus_only |= {"lane_products", "row_unit", "split", "write_dealer"}
    unused = first_only if is_plus else plus_only
    unused |= set() if target == "pynq-z2-plus" else {"array_clock"}
    left_out = {f"ferrule_{name}" for name in unused}
    modules = {module for module, _ in design.nodes} - {None}
    assert modules == {path.stem for path in sources} - left_out
    assert design.faults() == set()
    first = WIDER_PRODUCTS | {
        ("ferrule_dot_tree", (9, 25)),
        ("ferrule_requantize", (9, 17)),
        ("ferrule_vector_unit", (9, 9)),
    }
    plus = {
        ("ferrule_curve", (11, 17)),
        ("ferrule_dot_cascade", (2, 2)),
        ("ferrule_dot_cascade", (9, 25)),
        ("ferrule_lane_products", (17, 17)),
        ("ferrule_requantize", (17, 23)),
        ("ferrule_rescale", (15, 17)),
        ("ferrule_rescale", (17, 18)),
    }
    assert design.products() == (plus if is_plus else first)

    styles = {node["value"] for _, node in design.nodes if node.get("name") == "ram_style"}
    assert len(styles) == (3 if target.startswith("kv260") else 2), (
        "distributed, block and perhaps ultra"
    )


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("assign y = $countones(a);", "calls $countones"),
        ("assign y = $clog2(a);", "calls $clog2 on a signal"),
        ("assign y = a inside {1, 2};", "uses Inside"),
        ("assign y = {<<{a}};", "uses Streaming"),
        ("assign y = a / b;", "uses Divide by a signal"),
        ("assign y = ((int'(a) <<< 16) + int'(b)) * int'(b);", "multiplies 32 bits by 8"),
        ("initial y = 0;", "uses Initial"),
        ("task automatic t(); endtask", "uses Task"),
        ("always_comb for (int i = 0; i < a; ++i) y = i;", "loops to a bound that isn't constant"),
        (
            "function automatic int f(int i); return i + b; endfunction assign y = f(a);",
            "reads b in f, not as an argument",
        ),
    ],
)
def test_each_rule_finds_its_construct(tmp_path, body, fault):
    source = tmp_path / "m.sv"
    source.write_text(f"module m(input logic [7:0] a, b, output int y); {body} endmodule\n")
    assert Design([source], "m", tmp_path).faults() == {f"m {fault}"}
