"""An owner's export as a download."""

from django.http import FileResponse

from memadmin.core.actors import Actor
from memadmin.privacy.export import spooled_export


def export_response(actor: Actor, external_id: str, filename: str) -> FileResponse:
    file = spooled_export(actor, external_id)
    return FileResponse(file, as_attachment=True, filename=filename, content_type="application/json")
