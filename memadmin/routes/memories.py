from django.urls import path, register_converter
from django.urls.converters import StringConverter

from memadmin.review.sources import By
from memadmin.web.staff import find, memories, overview, owners, runs, sources, undo


class GroupingConverter(StringConverter):
    regex = "|".join(By)


register_converter(GroupingConverter, "grouping")

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("find/", find.find, name="find"),
    path("undo/<uuid:operation_id>/", undo.undo, name="undo"),
    path("owners/", owners.owners, name="owners"),
    path("owners/<uuid:owner_id>/", owners.owner, name="owner"),
    path("owners/<uuid:owner_id>/timeline/", owners.timeline, name="owner_timeline"),
    path("owners/<uuid:owner_id>/runs/", runs.owner_runs, name="owner_runs"),
    path("owners/<uuid:owner_id>/add/", memories.add, name="memory_add"),
    path("memories/<uuid:memory_id>/", memories.memory, name="memory"),
    path("memories/<uuid:memory_id>/correct/", memories.correct, name="memory_correct"),
    path("memories/<uuid:memory_id>/pin/", memories.pin, name="memory_pin"),
    path("memories/<uuid:memory_id>/retract/", memories.retract, name="memory_retract"),
    path("memories/<uuid:memory_id>/restore/", memories.restore, name="memory_restore"),
    path("runs/<uuid:run_id>/", runs.run, name="run"),
    path("sources/", sources.sources, name="sources"),
    path("sources/block/", sources.block, name="source_block"),
    path("sources/<grouping:by>/<uuid:example_id>/", sources.source, name="source"),
    path("sources/<grouping:by>/<uuid:example_id>/revoke/", sources.revoke, name="source_revoke"),
]
