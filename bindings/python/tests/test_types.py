"""Every public callable, with arguments of the wrong type."""

import ctypes
import inspect
import re

import numpy as np
import public_names
import pytest
from support import HOST_FUNCTION

import ferry
from ferry import _errors, _extension
from ferry._library import lib

# The samples that each word of an annotation takes. All others must be refused.
TAKES = {
    "None": "none",
    "bool": "bool",
    "int": "int",
    "float": "float int",
    "complex": "complex",
    "SupportsFloat": "float int bool Tensor",
    "str": "str",
    "bytes": "bytes",
    "AnyPath": "str bytes path",
    "Literal": "str",
    "Mode": "str",
    "Caching": "str",
    "Placement": "str",
    "Progress": "function Kernel",
    "Allocate": "function Kernel",
    "Where": "str Device Queue",
    "Shape": "int ints",
    "Sequence[int]": "ints",
    "Sequence[object]": "ints strs",
    "Iterable[str]": "strs texts numbers Archive",  # the call itself refuses mappings
    "Mapping[str, str]": "texts",
    "Mapping[str, object]": "texts numbers Archive",
    "tuple": "ints",
    "View": "View Buffer",
}
UNTYPED = ("object", "Any")  # the cases in LOOSE cover these


@pytest.fixture
def samples(tmp_path):
    ferry.save(tmp_path / "a", {"a": np.ones(2)})
    host, buffer = ferry.device("host"), ferry.Buffer(8)
    program = ferry.Program(host={"k": HOST_FUNCTION(lambda tile, args: None)})
    fields = public_names.fields(ferry.PciDevice)
    card = object.__new__(ferry.PciDevice)  # this machine may have none
    vars(card).update(dict.fromkeys(fields))
    handles = [
        *(host, host.context, host.queue, host.queue.record(), buffer, buffer[:4]),
        *(ferry.Buffer(1).map("write"), ferry.tensor(b"ab", host), ferry.PinnedMemory(1, host)),
        *(ferry.Archive(tmp_path / "a"), ferry.File(tmp_path / "a"), program, program.kernel("k")),
        *(ferry.Topology(), card, ferry.plan(1)[0], ferry.Code(""), host.pool, ferry.Sharding()),
    ]
    plain = [None, True, 3, 2.5, 1j, "host", b"host", object(), tmp_path, len]
    words = ["none", "bool", "int", "float", "complex", "str", "bytes", "other", "path", "function"]
    containers = {"ints": (1, 2), "strs": ["a"], "texts": {"a": "b"}, "numbers": {"a": 1}}
    return {**dict(zip(words, plain)), **containers, **{type(h).__name__: h for h in handles}}


def taken_by(parameter):
    words = re.sub(r"\b(Literal|tuple)\[.*?\]", r"\1", parameter.annotation).split(" | ")
    return [sample for word in words for sample in TAKES.get(word, word).split()]


def callables():
    for name in ferry.__all__:
        thing = getattr(ferry, name)
        if inspect.isfunction(thing):
            yield name
        elif inspect.isclass(thing):
            is_result = public_names.is_record(thing) and thing is not ferry.Scratch
            if public_names.can_be_constructed(thing) and not is_result:
                yield name
            for member, value in public_names.members(thing).items():
                is_open = member[0] != "_" or member == "__call__"
                if (
                    is_open
                    and inspect.isfunction(value)
                    and value.__annotations__.keys() - {"return"}
                ):
                    yield f"{name}.{member}"


def call_with(function, parameters, values):
    """By place wherever Python allows it."""
    by_place = [values[p.name] for p in parameters if p.kind != p.KEYWORD_ONLY]
    by_name = {p.name: values[p.name] for p in parameters if p.kind == p.KEYWORD_ONLY}
    function(*by_place, **by_name)


@pytest.mark.parametrize("name", list(callables()))
def test_wrong_types_are_refused_by_name(name, samples):
    owner, _, method = name.partition(".")
    function = getattr(samples[owner], method) if method else getattr(ferry, name)
    parameters = inspect.signature(function).parameters.values()
    typed = [each for each in parameters if each.annotation not in UNTYPED]
    right = dict.fromkeys((each.name for each in parameters), samples["Tensor"])
    right.update({each.name: samples[taken_by(each)[0]] for each in typed})
    for parameter in typed:
        for wrong in samples.keys() - taken_by(parameter):
            with pytest.raises(TypeError, match=rf"\(\): {parameter.name} must be \S.*, not "):
                call_with(function, parameters, {**right, parameter.name: samples[wrong]})


LOOSE = {
    "empty's dtype": lambda s, x: ferry.empty(1, x, "host"),
    "pinned's dtype": lambda s, x: ferry.pinned(1, x, "host"),
    "tensor_over's dtype": lambda s, x: ferry.tensor_over(s["View"], x, 1, device="host"),
    "tensor": lambda s, x: ferry.tensor(x, "host"),
    "from_dlpack": lambda s, x: ferry.from_dlpack(x),
    "copy to": lambda s, x: ferry.copy(x, b"ab"),
    "copy from": lambda s, x: ferry.copy(s["Tensor"], x),
    "fill": lambda s, x: ferry.fill(x, 0),
    "read": lambda s, x: s["File"].read(x),
    "write": lambda s, x: s["File"].write(x),
    "save": lambda s, x: ferry.save(s["path"] / "b", x),
    "save under a name": lambda s, x: ferry.save(s["path"] / "b", {"a": x}),
    "save as a name": lambda s, x: ferry.save(s["path"] / "b", {x: b"ab"}),
    "load_into": lambda s, x: ferry.load_into(s["path"] / "a", {"a": x}),
    "names": lambda s, x: s["Archive"].load("host", names=iter([x])),
    "slices": lambda s, x: s["Archive"].load("host", slices={"a": (x,)}),
    "a tensor's index": lambda s, x: s["Tensor"][x],
    "a view's index": lambda s, x: s["View"][x],
    "a host kernel": lambda s, x: ferry.Program(host={"k": x}),
    "a portable kernel": lambda s, x: ferry.Program(portable=[x]),
    "a kernel's argument": lambda s, x: s["Kernel"](1, x, on="host"),
}


@pytest.mark.parametrize("call", LOOSE.values(), ids=LOOSE)
def test_what_takes_many_types_refuses_the_rest(call, samples):
    for wrong in (
        "none",
        "bool",
        "float",
        "other",
        "function",
        "Context",
        "Device",
        "Queue",
        "Event",
    ):
        with pytest.raises(TypeError):
            call(samples, samples[wrong])


@pytest.mark.parametrize("address", [3, "k", b"k", ctypes.c_int(3)])
def test_code_is_not_taken_from_a_bare_address(address):
    for code in {"host": {"k": address}}, {"portable": [address]}:
        with pytest.raises(TypeError, match="c_void_p"):
            ferry.Program(**code)


def test_the_message_says_what_is_wanted():
    with pytest.raises(TypeError) as raised:
        ferry.Queue(ferry.default_context())
    wanted = "str or ferry.Device or ferry.Queue"
    assert str(raised.value) == f"Queue(): device must be {wanted}, not ferry.Context"


def test_c_gets_only_handles_of_the_right_kind(samples):
    for wrong in "none", "int", "str", "Queue":
        with pytest.raises(TypeError, match=r"ferry\.Device is needed"):
            lib.device_wait(samples[wrong])


def test_every_failure_has_an_exception():
    assert {"ok", *_errors.BY_STATUS} == set(_extension.ENUMS["status"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ferry.Buffer(-1), "-1 is negative or too large"),
        (lambda: ferry.Buffer(1 << 64), "too large"),
        (lambda: ferry.Context(worker_count=1 << 32), "too large"),
        (lambda: ferry.Buffer(1, name="a\0b"), "has a NUL"),
        (lambda: ferry.Buffer(1, placement="far"), "none of auto, resident, zero_copy, managed$"),
        (lambda: ferry.Context(engine="none"), "none of auto, io_uring, threads$"),
    ],
)
def test_no_value_is_cut_to_fit_c(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_attributes_are_read_only(samples):
    for sample in samples.values():
        if type(sample).__module__ == "ferry":
            for name in dir(sample):
                if name[0] != "_" and not inspect.isfunction(inspect.getattr_static(sample, name)):
                    with pytest.raises(AttributeError):
                        setattr(sample, name, None)
