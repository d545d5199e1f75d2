"""foretime's PBS hook. `foretime pbs install` prints the commands that install it.

On the server it asks foretime for each new job's estimate; on the nodes it tells the agent which
processes are a job's. PBS rejects a job when a hook raises, so every path here ends in `accept`.
"""

import pbs

try:
    import json
    import os
    import re
    import socket
    import sys
    import time
    from typing import Any, Callable, Dict, Optional
except Exception as error:  # Some builds of PBS embed a Python that lacks its extension modules.
    pbs.logmsg(pbs.LOG_WARNING, f"foretime: {error!r}")
    pbs.event().accept()

# `foretime pbs hook` puts the configured paths here.
SUBMIT_SOCKET = "/run/foretime/submit.sock"
AGENT_SOCKET = "/run/foretime-agent/agent.sock"

VERSION = 1
MAX_LINE = 64 * 1024
# The whole PBS server waits for a submission's answer; only one job waits for the agent's.
SUBMIT_TIMEOUT_S = 0.05
AGENT_TIMEOUT_S = 1.0
FAILURES_BEFORE_REST = 3
REST_S = 30.0

# The custom resource that carries the tag. Users opt out with `-l foretime=off`.
RESOURCE = "foretime"
OPT_OUT = "foretime:off"
OWN_MINIMUMS = ("soft_walltime", "min_walltime", "max_walltime")
LIMITS = ("walltime", "min_walltime", "max_walltime")
DESCRIBED = {"walltime", "select", "nodes", "nodect", "ncpus", "ngpus", "mem", "pmem", "vmem"}

Message = Dict[str, Any]


def exchange(path: str, message: Message, timeout_s: float) -> Any:
    """Sends one JSON line and reads one back, all within the timeout."""
    deadline = time.monotonic() + timeout_s
    line = json.dumps(dict(message, version=VERSION)).encode() + b"\n"
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as connection:
        connection.settimeout(timeout_s)
        connection.connect(path)
        connection.sendall(line)
        reply = b""
        while not reply.endswith(b"\n"):
            connection.settimeout(max(deadline - time.monotonic(), 0))
            more = connection.recv(MAX_LINE)
            if not more or len(reply) > MAX_LINE:
                raise ValueError("the answer is cut short or too long")
            reply += more
    return json.loads(reply.decode())


def ask_server(message: Message) -> Any:
    """An exchange that is skipped for a while once several in a row have failed."""
    # PBS runs the hook afresh for each event, so only the interpreter's own modules remember.
    health = vars(sys).setdefault("foretime_health", {"failures": 0, "rest_until": 0.0})
    if time.monotonic() < health["rest_until"]:
        return {}
    try:
        answer = exchange(SUBMIT_SOCKET, message, SUBMIT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        health["failures"] += 1
        if health["failures"] == 1:
            pbs.logmsg(pbs.LOG_WARNING, f"foretime: no answer on {SUBMIT_SOCKET}: {error!r}")
        if health["failures"] >= FAILURES_BEFORE_REST:
            health["rest_until"] = time.monotonic() + REST_S
        return {}
    health["failures"] = 0
    return answer


def text(value: object) -> Optional[str]:
    """A PBS value as a bounded string of valid Unicode, or None where it is unset."""
    whole = "" if value is None else str(value)
    return whole[:1024].encode(errors="replace").decode() or None


def is_opt_out(value: Optional[str]) -> bool:
    return value is not None and value.lower() in ("off", OPT_OUT)


def describe(event: Any, opted_out: bool) -> Message:
    job, resources = event.job, event.job.Resource_List
    queue = text(job.queue) or text(pbs.server().default_queue)
    # Reading a resource that the site has not created, such as ngpus, raises.
    asked = {name: text(resources[name]) for name in set(resources.keys()) & DESCRIBED}
    words = re.findall(r"<jsdl-hpcpa:Argument>(.*?)</", text(job.Submit_arguments) or "", re.DOTALL)
    return {
        "submission": {
            "user": text(event.requestor),
            "name": text(job.Job_Name),
            "partition": queue,
            "account": text(job.Account_Name) or text(job.project),
        },
        "shape": {
            "array": job.array_indices_submitted is not None,
            # PBS names a reservation's queue after it: advance, standing or maintenance.
            "reservation": re.fullmatch(r"[RSM]\d+", queue or "") is not None,
            "own_minimum": any(resources[name] is not None for name in OWN_MINIMUMS),
            "opted_out": opted_out,
        },
        "pbs": {
            "resources": {name: value for name, value in asked.items() if value},
            "folder": text((job.Variable_List or {}).get("PBS_O_WORKDIR")),
            "arguments": words,
        },
    }


def on_submit(event: Any) -> None:
    resources = event.job.Resource_List
    given = text(resources[RESOURCE])
    opted_out = is_opt_out(given)
    if given is not None:
        # Whatever else a user wrote there could pass for a tag.
        resources[RESOURCE] = OPT_OUT if opted_out else None

    ask = describe(event, opted_out)
    answer = ask_server({"submit": ask})
    tag, soft_s = answer.get("tag"), answer.get("soft_limit_s")
    if opted_out or answer.get("version") != VERSION or tag is None:
        return
    if not re.fullmatch(r"foretime:[a-z0-9:=-]{1,200}", tag):
        raise ValueError("the answer's tag is malformed")
    resources[RESOURCE] = tag

    # PBS itself refuses a job whose soft_walltime is above its walltime or beside a min_walltime,
    # so the answer is not trusted on that.
    walltime = resources["walltime"]
    is_plain = walltime is not None and not ask["shape"]["own_minimum"]
    if is_plain and isinstance(soft_s, int) and 60 <= soft_s < int(walltime):
        resources["soft_walltime"] = pbs.duration(soft_s)


def on_alter(event: Any) -> None:
    """Takes our estimate out of the way of a new limit, which PBS would refuse if it were lower."""
    asked, held = event.job.Resource_List, event.job_o.Resource_List
    tag = text(held[RESOURCE])
    given = text(asked[RESOURCE])
    if given is not None:
        asked[RESOURCE] = tag

    minutes = re.search(r":soft=(\d+)m", tag or "")
    soft = held["soft_walltime"]
    is_ours = minutes is not None and soft is not None and int(soft) == 60 * int(minutes.group(1))
    is_in_the_way = is_opt_out(given) or any(asked[name] is not None for name in LIMITS)
    if is_ours and is_in_the_way and asked["soft_walltime"] is None:
        asked["soft_walltime"] = None


def tell_agent(message: Message) -> None:
    # A node with no agent is not a fault.
    if os.path.exists(AGENT_SOCKET):
        refusal = exchange(AGENT_SOCKET, message, AGENT_TIMEOUT_S).get("error")
        if refusal:
            pbs.logmsg(pbs.LOG_WARNING, f"foretime: the agent says {refusal!r}")


def on_launch(event: Any) -> None:
    # The hook's parent leads the new session, and becomes the job's program once the hook returns.
    tell_agent({"start": {"job": event.job.id, "pid": os.getppid()}})


def on_attach(event: Any) -> None:
    tell_agent({"start": {"job": event.job.id, "pid": int(event.pid)}})


def on_end(event: Any) -> None:
    tell_agent({"end": {"job": event.job.id}})


def main() -> None:
    event = pbs.event()
    try:
        handlers: Dict[int, Callable[[Any], None]] = {
            pbs.QUEUEJOB: on_submit,
            pbs.MODIFYJOB: on_alter,
            pbs.EXECJOB_LAUNCH: on_launch,
            pbs.EXECJOB_ATTACH: on_attach,
            pbs.EXECJOB_END: on_end,
        }
        handlers[event.type](event)
    except Exception as error:
        pbs.logmsg(pbs.LOG_WARNING, f"foretime: {error!r}")
    finally:
        event.accept()


main()
