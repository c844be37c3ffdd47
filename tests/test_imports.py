"""No modules import each other in a circle, not even by an import inside a function."""

import graphlib
from fnmatch import fnmatch

import grimp


def is_plug_in(importer, imported):
    """A task's part of the report lies in the task's folder, but only a report loads it.

    Likewise `export` is a method of every model, and loads the package that does the work when it is called.
    """
    is_report = fnmatch(importer, "yanagi.tasks.*.task") and fnmatch(imported, "yanagi.tasks.*.report*")
    return is_report or (importer, imported) == ("yanagi.models.base", "yanagi.export.writing")


def test_no_modules_form_a_cycle():
    graph = grimp.build_graph("yanagi", exclude_type_checking_imports=True, cache_dir=None)
    imports = {
        module: {name for name in graph.find_modules_directly_imported_by(module) if not is_plug_in(module, name)}
        for module in graph.modules
    }
    assert "yanagi.trees.ensemble" in imports["yanagi.trees.packing"]
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        raise AssertionError("These import each other: " + " <- ".join(error.args[1])) from None
