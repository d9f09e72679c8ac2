"""Answers the parent's requests inside a worker."""

from __future__ import annotations

import ctypes
import gc
import json
import os
import re
import sys
import traceback
from typing import IO

from . import after_calls, cold, forking, host, protocol, steady_calls, work_check
from .adapter import Adapter
from .adapters import BUILT_IN
from .adapters.common import BadOption, Refused, Unavailable
from .loaded_case import LoadedCase
from .loaded_code import LoadedCode, LoadedFile
from .native_case import NativeCase
from .protocol import FailureKind, Reply
from .tensors import Handle
from .timing import MixedTimer


class Server:
    """Answers each request with the method of that name, such as `first_call` for `FirstCall`.

    A worker has one runtime, and one case loaded at a time.
    """

    adapter: Adapter
    case: LoadedCase

    def __init__(self, code: LoadedCode) -> None:
        self.code = code

    def start(self, request: protocol.Start) -> protocol.Started:
        # Most libraries size their pools from the mask that they see at import. onnxruntime does not,
        # so its import may use any free CPU.
        host.pin([] if request.what == "onnxruntime" else request.cpus)
        if request.helper:
            ctypes.CDLL(request.helper)
        self.adapter = Adapter(request.what, request.options)
        if request.has_custom_ops:
            self.adapter.require_custom_ops()
        host.pin(request.cpus)
        self.cpus, self.primer = request.cpus, bytes.fromhex(request.primer)
        self.adapter.prime_before_forking(self.primer)
        identity = self.adapter.identity(request.package)
        gc.freeze()
        gc.disable()
        return {"identity": identity, "pid": os.getpid()}

    def fork(self, request: protocol.Fork) -> list[int]:
        if not forking.is_safe():
            return []
        pids = []
        for channel, log in zip(request.channels, request.logs):
            others = [other for other in request.channels if other != channel]
            pids.append(forking.fork(channel, log, others, self._serve_socket))
        return pids

    def prime(self, _: protocol.Prime) -> None:
        self.adapter.prime(self.primer)

    def takes_path(self, _: protocol.TakesPath) -> bool:
        return "model_path" in self.adapter.names

    def convert(self, request: protocol.Convert) -> None:
        work = request.work
        if not work["is_ort"]:
            with open(work["model"], "rb") as file:
                self.adapter.converted(file.read(), work["scratch"], work["cache"])

    def load(self, request: protocol.Load) -> float | None:
        scratch, model = (os.path.realpath(request.work[key]) for key in ("scratch", "model"))
        self.code.ignore([os.path.join(scratch, ""), model])
        host.pin(self.cpus)  # the last case's runtime may have narrowed this thread's mask
        with self.adapter.telling_unsupported():
            self.case = (NativeCase if request.work["kernel"] else LoadedCase)(self.adapter, request)
        return self.case.load_s

    def first_call(self, request: protocol.FirstCall) -> protocol.FirstCallDone:
        with self.adapter.telling_unsupported():
            return self.case.first_call(request.keep_outputs)

    def list_code(self, _: protocol.ListCode) -> list[LoadedFile]:
        return self.code.since_last_asked()

    def verify(self, request: protocol.Verify) -> protocol.Verified:
        return self.case.verify(request)

    def save(self, request: protocol.Save) -> protocol.Outputs:
        return self.case.save(request.stem, request.sets)

    def apply(self, request: protocol.Apply) -> dict[str, Handle]:
        return self.case.apply(request)

    def check_work(self, request: protocol.CheckWork) -> protocol.WorkCheck:
        return work_check.check_work(self.case, request.stem)

    def time_collect(self, _: protocol.TimeCollect) -> None:
        self.case.time_collect()

    def make_cold(self, request: protocol.MakeCold) -> None:
        self.case.cold_timer = cold.timer_for(self.case, request, self.cpus)

    def read_conditions(self, _: protocol.ReadConditions) -> protocol.TurnConditions:
        left_its_cpus = bool(self.cpus) and not set(host.cpus_in_use()) <= set(self.cpus)
        caller_group, usage = self.case.caller_group, self.case.usage
        call_cpu_s = usage.call_cpu_s()
        # A built-in runtime reports its threads. Callers, and the copies for cold calls, each bring their
        # own.
        counts_threads = self.adapter.what not in BUILT_IN and not caller_group and not self.case.cold_timer
        return {
            "left_its_cpus": left_its_cpus,
            "busy_cpus": usage.busy_cpus(),
            "call_cpu_s": call_cpu_s and call_cpu_s * self.case.timer.own_share(),
            "cpu_wait_share": usage.wait_share(len(self.cpus) or os.cpu_count() or 1),
            "has_more_threads": counts_threads and usage.has_more_threads(self.case.threads),
            "calls_per_s": caller_group.calls_per_s() if caller_group else None,
        }

    def warm(self, request: protocol.Warm) -> float:
        return self.case.timer.warm(request.calls, request.limit_s)

    def turn(self, request: protocol.Turn) -> protocol.TurnDone:
        timer = self.case.timer
        with self.case.usage.counting(lambda: timer.calls, []):
            trace, seconds = timer.turn(request.warm_up_s, request.batch, request.calls, request.samples)
        traced = trace if request.is_traced else []
        return {"seconds": seconds, "trace": traced, "total_s": timer.total_s}

    def callers_turn(self, request: protocol.CallersTurn) -> list[float]:
        caller_group = self.case.caller_group
        assert caller_group
        with self.case.usage.counting(lambda: caller_group.calls, self.cpus):
            return caller_group.turn(request)

    def idle_cpu(self, _: protocol.IdleCpu) -> float:
        return after_calls.idle_cpu_s(lambda: self.case.run(self.case.prepared[0]))

    def memory_growth(self, _: protocol.MemoryGrowth) -> int | None:
        timer = self.case.timer
        return after_calls.memory_growth(timer.one_round) if isinstance(timer, MixedTimer) else None

    def profile(self, _: protocol.Profile) -> list[protocol.Node] | None:
        return self.case.profile()

    def time_passes(self, _: protocol.TimePasses) -> dict[str, float]:
        return dict(self.case.run.passes())

    def save_native(self, request: protocol.SaveNative) -> None:
        self.case.run.save(request.path)

    def keep_calling(self, request: protocol.KeepCalling) -> protocol.Counted:
        return steady_calls.keep_calling(self.case.timer, request.seconds)

    def unload(self, _: protocol.Unload) -> None:
        if hasattr(self, "case"):
            vars(self).pop("case").close()
        gc.collect()
        host.release_memory()

    def copy_roof(self, request: protocol.CopyRoof) -> float:
        from . import roof

        return roof.copy_bandwidth(request.working_set, request.threads, self.cpus)

    def mat_mul_roof(self, request: protocol.MatMulRoof) -> float:
        from . import roof

        return roof.matmul_peak(request.dtype)

    def _serve_socket(self, channel: int) -> None:
        self.serve(os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb"))

    def serve(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        pid = os.getpid()
        for line in requests:
            name, fields = json.loads(line)
            method = getattr(self, re.sub(r"\B(?=[A-Z])", "_", name).lower())
            try:
                reply = json.dumps(Reply(answer=method(getattr(protocol, name)(**fields))), default=str)
            except BaseException as error:  # a runtime may raise anything, SystemExit included
                reply = json.dumps(_failure(error))
            if os.getpid() != pid:  # the runtime forked, and its child came back here too
                os._exit(0)
            replies.write(b"\n" + protocol.REPLY_MARK + reply.encode() + b"\n")
            replies.flush()


def _failure(error: BaseException) -> Reply:
    """Turn an error into a reply.

    Its message goes only into `full_reason`, since it may quote the user's data, unless it is benchbench's
    own or is spelled out in the code.
    """
    text = str(error).strip()[:1500]
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    file = frame.f_code.co_filename
    if isinstance(error, NotImplementedError):
        is_own = file.startswith(os.path.dirname(__file__)) and not isinstance(error, Refused)
        reason = text if text and (is_own or str(error) in frame.f_code.co_consts) else protocol.NO_SUPPORT
        return Reply(failure=FailureKind.UNSUPPORTED, reason=reason, full_reason=text or reason)
    if isinstance(error, (Unavailable, BadOption)):
        kind = FailureKind.UNAVAILABLE if isinstance(error, Unavailable) else FailureKind.BAD_OPTION
        return Reply(failure=kind, reason=text, full_reason=text)
    name = "out of memory (MemoryError)" if isinstance(error, MemoryError) else type(error).__name__
    is_in_a_library = file.startswith((os.path.dirname(__file__), "<", sys.prefix + os.sep))
    place = "" if is_in_a_library else f" ({os.path.basename(file)}, line {line})"
    return Reply(failure=FailureKind.ERROR, reason=name + place, full_reason=f"{name}: {text}{place}")


def serve(requests: IO[bytes], replies: IO[bytes], code: LoadedCode) -> None:
    host.volunteer_for_oom_kill()
    Server(code).serve(requests, replies)
