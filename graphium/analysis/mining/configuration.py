"""Arabesque's YAML files, of which the later override the earlier."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from graphium.errors import InvalidInput
from graphium.models.base import explain
from graphium.util.extras import needing

_ALGORITHMS = {
    "MotifComputation": "motifs",
    "CliqueComputation": "cliques",
    "CountingTrianglesComputation": "triangles",
    "FSMComputation": "fsm",
}
_SYNONYMS = {
    "input_graph_edgelabelled": "arabesque.graph.edge_labelled",
    "input_graph_multigraph": "arabesque.graph.multigraph",
}
_FOR_HADOOP = (
    *("giraph.", "arabesque.aggregators.", "master_computation", "optimizations", "pattern"),
    *("communication_strategy", "num_partitions", "input_graph_local"),
)

Positive = Annotated[int, Field(ge=1), BeforeValidator(str)]
"""It goes by way of text, or else `yes` would pass for 1."""


class Configuration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    algorithm: str = Field(alias="computation")
    input_graph_path: str
    output_path: str = "Output"
    output_active: bool = True
    num_workers: Positive = 1
    num_compute_threads: Positive = 1
    edge_labelled: bool = Field(False, alias="arabesque.graph.edge_labelled")
    multigraph: bool = Field(False, alias="arabesque.graph.multigraph")
    motif_size: Positive = Field(4, alias="arabesque.motif.maxsize")
    clique_size: Positive = Field(4, alias="arabesque.clique.maxsize")
    fsm_size: Positive | None = Field(None, alias="arabesque.fsm.maxsize")
    support: Positive = Field(4, alias="arabesque.fsm.support")

    @field_validator("algorithm")
    @classmethod
    def _of_class(cls, name: str) -> str:
        if algorithm := _ALGORITHMS.get(name.rpartition(".")[2]):
            return algorithm
        raise ValueError(
            f"the class must be one of {', '.join(_ALGORITHMS)}. "
            "Write others in Python, for graphium.analysis.mining.explore"
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """What the algorithm takes."""
        arguments: dict[str, dict[str, Any]] = {
            "motifs": {"size": self.motif_size},
            "cliques": {"size": self.clique_size},
            "fsm": {"size": self.fsm_size, "support": self.support},
        }
        return arguments.get(self.algorithm, {})

    @property
    def threads(self) -> int:
        """As many as the whole cluster would have, if this machine has the cores."""
        return min(self.num_workers * self.num_compute_threads, os.cpu_count() or 1)

    @property
    def unknown_keys(self) -> list[str]:
        return [key for key in self.model_extra or {} if not key.startswith(_FOR_HADOOP)]


def read_configuration(paths: Sequence[Path]) -> Configuration:
    """A graph is looked for beside the file that names it, and then from the present folder."""
    merged: dict[str, Any] = {}
    for path in paths:
        settings = {_SYNONYMS.get(str(key), str(key)): value for key, value in _load(path).items()}
        _refuse_misspelt(settings, path)
        graph = settings.get("input_graph_path")
        if isinstance(graph, str) and (path.parent / graph).is_file():
            settings["input_graph_path"] = str(path.parent / graph)
        merged |= settings
    try:
        return Configuration.model_validate(merged)
    except ValidationError as error:
        names = " and ".join(path.name for path in paths)
        raise InvalidInput(f"in {names}: {explain(error.errors())}") from None


def _refuse_misspelt(settings: dict[str, Any], path: Path) -> None:
    known = [field.alias or name for name, field in Configuration.model_fields.items()]
    for key in (key for key in settings if key not in known and not key.startswith(_FOR_HADOOP)):
        for meant in get_close_matches(key.lower(), [*known, *_SYNONYMS], 1, 0.9):
            raise InvalidInput(f"{path.name} has the unknown key {key}: did you mean {meant}?")


def _load(path: Path) -> dict[Any, Any]:
    with needing("analysis", "Reading YAML"):
        import yaml
    try:
        settings = yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" in line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InvalidInput(f"{path.name} is not valid YAML{where}: {problem}") from None
    if not isinstance(settings, dict | None):
        raise InvalidInput(f"{path.name} must have lines of the form key: value")
    return settings or {}
