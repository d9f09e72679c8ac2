"""`doctor`: how noisy this machine is. It changes no setting."""

from ..machine import advice
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure import local
from ..options.settings import Settings
from ..planning.job import plan_job
from ..reporting.diagnosis import Diagnosis
from ..results.records import Recording
from ..runtimes import spec
from ..stats import noise

_CASE = {"trees": 100, "features": 64, "batch": 1}


def doctor() -> Diagnosis:
    """Race onnxruntime against itself on a small forest, and see what the control read meanwhile."""
    settings = Settings(select=_CASE, threads=1, budget=2, precision=0)
    job = plan_job(["tree_ensemble"], spec.from_command_line(["a=onnxruntime", "b=onnxruntime"]), settings)
    recording = Recording(job.new_footer(settings))
    with machine_lock("running doctor"):
        busy_cpus = advice.busy_cpus()
        local.measure(job, settings, recording)
    found = noise.of_equal_runtimes(recording)
    return Diagnosis(**vars(found), advice=advice.remedies(Placement.find(), found.quiet_share, busy_cpus))
