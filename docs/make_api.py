"""Writes docs/api.md from the public names: python docs/make_api.py"""

import inspect
from pathlib import Path

import drmax

MODULES = (drmax, drmax.domains, drmax.objectives, drmax.online, drmax.experiments, drmax.baselines)
INTRODUCTION = """# API

Every public name, with its arguments. `help(name)` has the rest. `python docs/make_api.py` writes this page.
"""


def call_of(name, thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception class
        return name
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return name if inspect.isabstract(thing) else f"{name}{inspect.Signature(bare)}"


def summary_of(thing):
    return " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())


def entries_of(module):
    for name in sorted(module.__all__, key=str.lower):
        thing = getattr(module, name)
        if isinstance(thing, dict):
            yield f"- `{name}`: {', '.join(f'`{key}`' for key in thing)}."
        elif callable(thing) and name != thing.__name__ and thing.__name__ in module.__all__:
            yield f"- `{name}`: the paper's name for `{thing.__name__}`."
        elif callable(thing):
            yield f"- `{call_of(name, thing)}`  \n  {summary_of(thing)}"
            for method, member in vars(thing).items() if inspect.isclass(thing) else ():
                if isinstance(member, classmethod) and not method.startswith("_"):
                    bound = getattr(thing, method)
                    yield f"- `{call_of(f'{name}.{method}', bound)}`  \n  {summary_of(bound)}"


def page():
    sections = (f"\n## {module.__name__}\n\n" + "\n".join(entries_of(module)) + "\n" for module in MODULES)
    return INTRODUCTION + "".join(sections)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
