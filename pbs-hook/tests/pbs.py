"""A stand-in for the `pbs` module, with the behaviour of OpenPBS 23.06 that the hook relies on."""

from types import SimpleNamespace
from typing import Any, Dict, List, NoReturn, Optional

QUEUEJOB, MODIFYJOB = 1, 2
EXECJOB_END, EXECJOB_LAUNCH, EXECJOB_ATTACH = 512, 2048, 8192
LOG_WARNING = 1

BUILT_IN = {"walltime", "soft_walltime", "min_walltime", "max_walltime", "select", "nodes"}
BUILT_IN |= {"nodect", "ncpus", "mem", "pmem", "vmem"}


class duration(int):
    """Prints as seconds when new, as PBS's does."""


class Resources:
    """A resource that is not set is None; one that the site has not created raises."""

    def __init__(self, values: Dict[str, Any], custom: str = "foretime") -> None:
        self.values = dict(values)
        self.defined = BUILT_IN | set(custom.split())

    def __getitem__(self, name: str) -> Any:
        if name not in self.defined:
            raise ValueError(f"{name!r} is not a resource")
        return self.values.get(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self[name]
        self.values[name] = value

    def keys(self) -> List[str]:
        return list(self.values)


class Event(SimpleNamespace):
    accepted = False

    def accept(self) -> NoReturn:
        self.accepted = True
        raise SystemExit(0)


current: Optional[Event] = None
log: List[str] = []


def event() -> Event:
    assert current is not None
    return current


def server() -> SimpleNamespace:
    return SimpleNamespace(default_queue="workq")


def logmsg(level: int, message: str) -> None:
    log.append(message)
