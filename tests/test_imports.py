import graphlib

import grimp

PACKAGES = ("regiontag", "regiontag_orchestrator", "regiontag_workers", "regiontag_core")


def test_no_module_is_in_an_import_circle():
    """`lint-imports` checks packages, and so misses a circle through a package's own `__init__`."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 200
