"""Showing, exporting and deleting a model."""

from service.messages import commands
from service.messages.errors import NotFound
from service.runtime.expiry import remove_model
from service.runtime.growth import present
from service.runtime.replies import to_json
from service.runtime.state import ModelState
from service.runtime.turn import Chore, Later, Then, Turn, handles, surveys
from service.store import records
from stream_fmm.replies import RuleList


@handles(commands.Export)
async def export_model(turn: Turn, command: commands.Export) -> Then:
    async def export(turn: Turn) -> bytes:
        return await turn.run(True, turn.state.pipeline.model.to_bytes)

    turn.state.pipeline.model.stale = True  # so that the examples have their latest counts
    return Then(Chore(export), patient=True)


@handles(commands.DeleteModel)
async def delete_model(turn: Turn, command: commands.DeleteModel) -> bytes:
    summary = to_json(turn.state.summary())
    remove_model(turn.change, turn.state)
    return summary


@handles(commands.GetModel)
async def get_model(turn: Turn, command: commands.GetModel) -> bytes:
    return to_json(turn.state.summary())


@surveys(commands.GetStatus)
def get_status(state: ModelState, command: commands.GetStatus) -> commands.ModelStatus:
    return commands.ModelStatus(state.summary(), dict(state.activity))


@handles(commands.GetRules)
async def get_rules(turn: Turn, command: commands.GetRules) -> bytes:
    model = turn.state.pipeline.model
    if command.stream is not None:
        turn.state.pipeline.stream(command.stream)
    rules = await turn.run(True, model.rules, None, command.stream)
    return to_json(RuleList(rules=rules[: command.limit], total=len(rules)))


@handles(commands.GetRule)
async def get_rule(turn: Turn, command: commands.GetRule) -> bytes:
    def find() -> bytes:
        current = (rule for rule in turn.state.pipeline.model.rules() if rule["id"] == command.id)
        if rule := next(current, None) or turn.state.history.rule(command.id):
            return to_json(rule)
        raise NotFound(f"the model has no rule {command.id}, and no stored prediction names it")

    return await turn.read(find)


@handles(commands.GetImbalance)
async def get_imbalance(turn: Turn, command: commands.GetImbalance) -> Later:
    job = turn.state.pipeline.imbalance_job()
    return Later(lambda: to_json(job()))


@handles(commands.GetScores)
async def get_scores(turn: Turn, command: commands.GetScores) -> Later:
    job = turn.state.pipeline.scores_job()
    return Later(lambda: to_json(job.run()))


@handles(commands.GetSuggestions)
async def get_suggestions(turn: Turn, command: commands.GetSuggestions) -> Later:
    job = turn.state.pipeline.suggestions_job()
    return Later(lambda: to_json({"suggestions": job.run(command.limit)}))


@handles(commands.GetHistory)
async def get_history(turn: Turn, command: commands.GetHistory) -> Later:
    now, reader = present(turn), turn.state.reader
    return Later(lambda: to_json({"points": [*records.read_history(reader), now]}))
