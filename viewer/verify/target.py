"""Where a replay would happen."""

import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

from viewer.model.identity import INTERPRETERS
from viewer.model.manifest import Json
from viewer.model.sections import Category, algorithm_name, drift_sections

AS_RECORDED = "as recorded; no other environment was checked"


@dataclass(frozen=True)
class Target:
    name: str = AS_RECORDED
    # Another run's manifest.
    manifest: Json | None = None
    # This machine's `environment`.
    machine: Json | None = None
    algorithm: str | None = None
    # Repeated keys and wrong types in `manifest`, which leave open what it states.
    flaws: tuple[str, ...] = ()
    # What `manifest` was read from, which is evidence too.
    places: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def here(cls, folder: Path) -> "Target":
        from viewer.capture.environment import describe_repository, describe_runtime

        return cls("here", machine={"repository": describe_repository(folder), "runtime": describe_runtime(folder)})

    def with_algorithm(self, algorithm: str) -> "Target":
        name = "as recorded" if self.is_record else self.name
        return replace(self, name=f"{name}, with the algorithm {algorithm_name(algorithm)}", algorithm=algorithm)

    @property
    def is_record(self) -> bool:
        return self.manifest is None and self.machine is None and self.algorithm is None

    def manifest_for(self, recorded: Json) -> Json:
        """What the target states. Only `here` and a changed algorithm borrow the rest from the record."""
        if self.is_record:
            return recorded
        stated = copy.deepcopy(recorded if self.manifest is None else self.manifest)
        section = stated.get("generators")
        generators = [item for item in section.values() if isinstance(item, dict)] if isinstance(section, dict) else []
        if self.machine is not None:
            from viewer.capture.generators import families_named, installed_version

            _put_machine(stated, self.machine)
            for generator in generators:
                families = families_named(str(generator.get("implementation")))
                generator["version"] = installed_version(families[0]) if families else None
        for generator in generators if self.algorithm else ():
            generator["algorithm"] = self.algorithm
        return stated


def _section(parent: Json, name: str) -> Json:
    if not isinstance(parent.get(name), dict):
        parent[name] = {}
    section: Json = parent[name]
    return section


def _put_machine(stated: Json, machine: Json) -> None:
    from viewer.capture.packages import package_name

    environment = _section(stated, "environment")
    generated = _section(environment, "repository").get("generated")
    environment["repository"] = machine["repository"] and machine["repository"] | {"generated": generated}
    runtime, installed = _section(environment, "runtime"), machine["runtime"]["packages"]
    keyed = drift_sections({"environment": {"runtime": runtime}})[Category.ENVIRONMENT]
    recorded_packages = keyed["environment"]["runtime"].get("packages")
    # Only the Python that runs trajscope is known of this machine's interpreters.
    unknown = dict.fromkeys(["lockfile_sha256", *runtime.keys() & set(INTERPRETERS)])
    runtime |= unknown | machine["runtime"] | {"packages": None}
    if isinstance(recorded_packages, dict):
        # What else is installed here does not matter to the run.
        runtime["packages"] = {name: installed.get(package_name(name), "not installed") for name in recorded_packages}
