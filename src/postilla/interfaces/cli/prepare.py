"""The commands that get the models ready: `prepare` and `try-llm`."""

from dataclasses import asdict

import typer

from postilla.errors import UsageError
from postilla.interfaces.cli.common import emit, say
from postilla.interfaces.cli.options import Family, HomeOptions, JsonOptions, Llm
from postilla.settings import Settings


def prepare(models: Family = None, *, options: HomeOptions) -> None:
    """Download and convert the models now, for a machine that will be offline."""
    from postilla.models.loading import cache_folder

    with options.open(models=models) as app:
        suite = app.models
        roles = ["embedder", "reranker", "chooser", "reader", "entailment"]
        if "multilingual" in (models, app.status()["index"].get("family")):
            roles += ["multilingual_entailment", "multilingual_embedder"]
        for role in roles:
            getattr(suite, role)
    say(f"The models are ready in {cache_folder()}.")


def try_llm(llm: Llm = None, *, options: JsonOptions) -> None:
    """Try the language model's endpoint, and say what works. None of your documents is sent."""
    from postilla.answer.generate.trial import try_endpoint

    settings = Settings.load(options.home, llm=llm)
    if not settings.llm:
        raise UsageError("No language model is named. Give one with --llm, or set POSTILLA_LLM.")
    findings = []
    for finding in try_endpoint(settings):
        findings.append(finding)
        if not options.as_json:
            state = "works" if finding.works else "FAILS" if finding.is_needed else "no"
            say(f"{finding.subject:<11} {state:<6} {finding.detail}")
    if options.as_json:
        emit({"findings": [asdict(finding) for finding in findings]})
    if any(finding.is_needed and not finding.works for finding in findings):
        raise typer.Exit(1)
