"""Writing vector code for LLVM: values with Python's operators, loops, and the step from a module to addresses."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from . import cache, host

I1, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)


class Mask(NamedTuple):
    """The lanes in the first bytes of a vector."""

    truth: Any
    n_bytes: Any  # From 0 to the whole vector's.


class Lanes:
    """Makes, loads and stores vectors of `count` floats of `size` bytes each."""

    def __init__(self, builder: Any, size: int, count: int) -> None:
        self.builder, self.size, self.count = builder, size, count
        self.scalar = ir.FloatType() if size == 4 else ir.DoubleType()
        self.type = ir.VectorType(self.scalar, count)
        self.integers = ir.VectorType(ir.IntType(8 * size), count)

    def intrinsic(self, name: str, result: Any, *arguments: Any, suffix: str = "") -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.{name}.v{self.count}f{8 * self.size}{suffix}"
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)

    def constant(self, number: float) -> Vector:
        return Vector(self, ir.Constant(self.type, [float(number)] * self.count))

    def shuffle(self, first: Any, second: Any, order: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), list(order)))

    def _repeat(self, scalar: Any) -> Any:
        one = self.builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, I32(0))
        return self.shuffle(one, one, [0] * self.count)

    def splat(self, scalar: Any) -> Vector:
        """One float in every lane."""
        return Vector(self, self._repeat(scalar))

    def broadcast(self, address: Any) -> Vector:
        return self.splat(self.builder.load(self.builder.inttoptr(address, self.scalar.as_pointer())))

    def first(self, n_bytes: Any) -> Mask:
        """The mask of the lanes that lie in the first `n_bytes` bytes, of which there may be none."""
        b, whole = self.builder, I64(self.count * self.size)
        limit = b.select(b.icmp_signed("<", n_bytes, whole), n_bytes, whole)
        limit = b.select(b.icmp_signed("<", limit, I64(0)), I64(0), limit)
        starts = ir.Constant(self.integers, list(range(0, self.count * self.size, self.size)))
        return Mask(b.icmp_signed("<", starts, self._repeat(b.trunc(limit, self.integers.element))), limit)

    def load(self, address: Any, mask: Mask | None = None) -> Vector:
        """Lanes outside the mask are 0, and their memory is not touched."""
        pointer = self.builder.inttoptr(address, self.type.as_pointer())
        if mask is None:
            return Vector(self, self.builder.load(pointer, align=self.size))
        arguments = pointer, I32(self.size), mask.truth, ir.Constant(self.type, None)
        return Vector(self, self.intrinsic("masked.load", self.type, *arguments, suffix=".p0"))

    def prefetch(self, address: Any) -> None:
        """Start bringing a vector into the cache. Any address will do: this never faults."""
        b = self.builder
        for line in range(0, self.count * self.size, 64):
            arguments = b.inttoptr(b.add(address, I64(line)), cgutils.voidptr_t), I32(0), I32(3), I32(1)
            signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
            b.call(cgutils.get_or_insert_function(b.module, signature, "llvm.prefetch.p0"), arguments)

    def store(self, vector: Vector, address: Any, mask: Mask | None = None) -> None:
        self.store_all([vector.number], [address], mask)

    def store_all(self, values: Sequence[Any], addresses: Sequence[Any], mask: Mask | None) -> None:
        """Write each value to its address: the lanes of the mask, or all."""
        if mask and values and host.VECTOR_BYTES < 64:  # Without AVX-512, a masked store can take dozens of cycles.
            self._store_in_pieces(values, addresses, mask.n_bytes)
            return
        for value, address in zip(values, addresses, strict=True):
            pointer = self.builder.inttoptr(address, self.type.as_pointer())
            if mask is None:
                self.builder.store(value, pointer, align=self.size)
            else:
                self.intrinsic("masked.store", ir.VoidType(), value, pointer, I32(self.size), mask.truth, suffix=".p0")

    def _store_in_pieces(self, values: Sequence[Any], addresses: Sequence[Any], n_bytes: Any) -> None:
        """The first `count` lanes if that bit of `n_bytes` is set, and then what is left in halves of that."""
        b, count, length = self.builder, self.count, values[0].type.count
        piece, before = b.and_(n_bytes, I64(count * self.size)), b.block
        low = [self.shuffle(value, value, range(count)) for value in values]
        with b.if_then(b.icmp_signed("!=", piece, I64(0))):
            self.store_all(low, addresses, None)
            high, inside = [self.shuffle(value, value, range(length - count, length)) for value in values], b.block
        if count > 1:
            rest = [b.phi(self.type) for _ in values]
            for phi, unwritten, following in zip(rest, low, high, strict=True):
                phi.add_incoming(unwritten, before)
                phi.add_incoming(following, inside)
            Lanes(b, self.size, count // 2)._store_in_pieces(rest, [b.add(at, piece) for at in addresses], n_bytes)


class Vector:
    """A vector of floats, or of truth values that count as 0 and 1.

    A product that is added to something becomes one multiply-add here rather than at LLVM's discretion, so that an
    element is rounded in the same way wherever it lies in its array.
    """

    def __init__(self, lanes: Lanes, value: Any, factors: tuple[Vector, Vector] | None = None) -> None:
        self.lanes, self.value, self.factors = lanes, value, factors

    @property
    def number(self) -> Any:
        if self.value.type.element != I1:
            return self.value
        return self.lanes.builder.select(self.value, self.like(1).value, self.like(0).value)

    @property
    def truth(self) -> Any:
        return self.value if self.value.type.element == I1 else self.compare("!=", 0).value

    def like(self, other: Vector | float) -> Vector:
        return other if isinstance(other, Vector) else self.lanes.constant(other)

    def _apply(self, instruction: str, other: Vector | float) -> Any:
        return getattr(self.lanes.builder, instruction)(self.number, self.like(other).number)

    def call(self, name: str, *others: Vector) -> Vector:
        arguments = [vector.number for vector in (self, *others)]
        return Vector(self.lanes, self.lanes.intrinsic(name, self.lanes.type, *arguments))

    def __add__(self, other: Vector | float) -> Vector:
        other = self.like(other)
        for term, rest in (self, other), (other, self):
            if term.factors:
                return term.factors[0].call("fmuladd", term.factors[1], rest)
        return Vector(self.lanes, self._apply("fadd", other))

    def __neg__(self) -> Vector:
        if self.factors:
            return self.factors[0] * -self.factors[1]
        return Vector(self.lanes, self.lanes.builder.fneg(self.number))

    def __sub__(self, other: Vector | float) -> Vector:
        return self + -other

    def __mul__(self, other: Vector | float) -> Vector:
        return Vector(self.lanes, self._apply("fmul", other), (self, self.like(other)))

    def __truediv__(self, other: Vector | float) -> Vector:
        return Vector(self.lanes, self._apply("fdiv", other))

    def rounded(self) -> Vector:
        """The same value, no longer to be merged into a multiply-add."""
        return Vector(self.lanes, self.value)

    def compare(self, relation: str, other: Vector | float) -> Vector:
        b = self.lanes.builder
        test = b.fcmp_unordered if relation == "!=" else b.fcmp_ordered
        return Vector(self.lanes, test(relation, self.number, self.like(other).number))

    def where(self, yes: Vector | float, no: Vector | float) -> Vector:
        return Vector(self.lanes, self.lanes.builder.select(self.truth, self.like(yes).number, self.like(no).number))

    def bitwise(self, instruction: str, operand: int) -> Vector:
        """An integer instruction on the bits of each float."""
        b, integers = self.lanes.builder, self.lanes.integers
        operands = b.bitcast(self.number, integers), ir.Constant(integers, [operand] * self.lanes.count)
        return Vector(self.lanes, b.bitcast(getattr(b, instruction)(*operands), self.lanes.type))


def loop(b: Any, start: Any, stop: Any, step: int, body: Callable[..., Any], carried: Sequence[Any] = ()) -> list[Any]:
    """`for index in range(start, stop, step): carried = body(index, *carried)`; returns the last `carried`."""
    before, inside, after = b.block, b.append_basic_block("loop"), b.append_basic_block("done")
    b.cbranch(b.icmp_signed("<", start, stop), inside, after)
    b.position_at_end(inside)
    initial = [start, *carried]
    current = [b.phi(value.type) for value in initial]
    results = body(*current) or ()
    following, end = [b.add(current[0], I64(step)), *results], b.block
    b.cbranch(b.icmp_signed("<", following[0], stop), inside, after)
    b.position_at_end(after)
    final = [b.phi(value.type) for value in initial]
    for phis in current, final:
        for phi, first, later in zip(phis, initial, following, strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, end)
    return final[1:]


@functools.cache
def _compiler() -> tuple[Any, Any]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    options = {"cpu": host.CPU_NAME, "features": host.CPU_FEATURES, "opt": 2, "jit": True}
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.create_target_machine(**options))
    return target.create_target_machine(**options), engine


_addresses: dict[str, int] = {}


@global_compiler_lock
def assemble(emit: Callable[..., None], n_arguments: int, *settings: object) -> int:
    """The address of the function that `emit(builder, arguments, *settings)` writes, from the cache if it is there.

    The function takes 64-bit integers and returns nothing.
    """
    name = f"{emit.__name__}_{cache.digest(settings)}"
    if name not in _addresses:
        machine, engine = _compiler()
        code = cache.read(name)
        if code is None:
            function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [I64] * n_arguments), name)
            function.module.triple, function.module.data_layout = machine.triple, str(machine.target_data)
            function.attributes.add("nounwind")
            builder = ir.IRBuilder(function.append_basic_block())
            emit(builder, function.args, *settings)
            builder.ret_void()
            code = machine.emit_object(llvm.parse_assembly(str(function.module)))
            cache.write(name, code)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _addresses[name] = engine.get_function_address(name)
    return _addresses[name]
