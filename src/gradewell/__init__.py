"""Find out whether your LLM agent is right, and whether a change made it better."""

# Even `typing` is left unimported: the pytest plugin loads this module in every test run.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gradewell.api.comparison import compare as compare
    from gradewell.api.diagnosis import diagnose as diagnose
    from gradewell.api.evaluate import aevaluate as aevaluate
    from gradewell.api.evaluate import evaluate as evaluate
    from gradewell.api.experiment import Experiment as Experiment
    from gradewell.api.scoring import ascore as ascore
    from gradewell.api.scoring import score as score
    from gradewell.engine.targets.endpoint import Endpoint as Endpoint
    from gradewell.evaluators.evaluator import evaluator as evaluator
    from gradewell.files.rows import Columns as Columns
    from gradewell.improve.search import improve_prompt as improve_prompt
    from gradewell.integrations.target import Conversation as Conversation
    from gradewell.integrations.target import Paused as Paused
    from gradewell.integrations.target import Target as Target
    from gradewell.models.llm.backend import JudgeBackend as JudgeBackend
    from gradewell.models.llm.backend import JudgeReply as JudgeReply
    from gradewell.models.llm.backend import JudgeRequest as JudgeRequest
    from gradewell.records.errors import BadInput as BadInput
    from gradewell.records.errors import GradewellError as GradewellError
    from gradewell.records.example import Example as Example
    from gradewell.records.score import NOT_APPLICABLE as NOT_APPLICABLE
    from gradewell.records.score import Score as Score
    from gradewell.records.span import Usage as Usage
    from gradewell.records.transcript import Transcript as Transcript
    from gradewell.records.trial import Trial as Trial
    from gradewell.synthesis.generate import agenerate_dataset as agenerate_dataset
    from gradewell.synthesis.generate import generate_dataset as generate_dataset
    from gradewell.tracing.decorator import trace as trace
    from gradewell.tracing.environment import environment as environment
    from gradewell.workspace.datasets.dataset import Dataset as Dataset
    from gradewell.workspace.insights.gates import Gate as Gate
    from gradewell.workspace.insights.gates import GateMissed as GateMissed
    from gradewell.workspace.projects.project import Project as Project
    from gradewell.workspace.projects.scales import declare_scale as declare_scale
    from gradewell.workspace.projects.threads import Thread as Thread
    from gradewell.workspace.prompts.prompt import Prompt as Prompt
    from gradewell.workspace.review.calibration import calibrate as calibrate

__version__ = "0.1.0"

_HOMES = {
    "BadInput": "records.errors",
    "Columns": "files.rows",
    "Conversation": "integrations.target",
    "Dataset": "workspace.datasets.dataset",
    "Endpoint": "engine.targets.endpoint",
    "Example": "records.example",
    "Experiment": "api.experiment",
    "Gate": "workspace.insights.gates",
    "GateMissed": "workspace.insights.gates",
    "GradewellError": "records.errors",
    "JudgeBackend": "models.llm.backend",
    "JudgeReply": "models.llm.backend",
    "JudgeRequest": "models.llm.backend",
    "NOT_APPLICABLE": "records.score",
    "Paused": "integrations.target",
    "Project": "workspace.projects.project",
    "Prompt": "workspace.prompts.prompt",
    "Score": "records.score",
    "Target": "integrations.target",
    "Thread": "workspace.projects.threads",
    "Transcript": "records.transcript",
    "Trial": "records.trial",
    "Usage": "records.span",
    "aevaluate": "api.evaluate",
    "agenerate_dataset": "synthesis.generate",
    "ascore": "api.scoring",
    "calibrate": "workspace.review.calibration",
    "compare": "api.comparison",
    "declare_scale": "workspace.projects.scales",
    "diagnose": "api.diagnosis",
    "environment": "tracing.environment",
    "evaluate": "api.evaluate",
    "evaluator": "evaluators.evaluator",
    "generate_dataset": "synthesis.generate",
    "improve_prompt": "improve.search",
    "score": "api.scoring",
    "trace": "tracing.decorator",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        from gradewell.records.garbage_collection import importing

        if name == "evaluators":
            return import_module("gradewell.evaluators")
        if name not in _HOMES:
            raise AttributeError(f"module 'gradewell' has no attribute {name!r}")
        with importing():
            found = globals()[name] = getattr(import_module(f"gradewell.{_HOMES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return [*__all__, "evaluators"]
